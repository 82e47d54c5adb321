import {execFileSync} from 'node:child_process'
import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {describeEvent, plainQuote} from '../../src/messages/events.js'
import {explainLocally} from '../../src/messages/local.js'
import {explain} from '../../src/messages/reasons.js'
import {branchName, code, codeBlock, logLine, shellWord, table} from '../../src/messages/text.js'
import {REASON_CODES} from '../../src/train/model.js'

const pieces = [
  '`',
  '```',
  '\n',
  '\r',
  ' ',
  '|',
  '\\',
  '::',
  '##',
  '[',
  '<!--',
  '@a',
  '\u001b[31m',
  '\u2028',
  "'",
  '$(x)',
  '-'
]
const hostile = fc.array(fc.constantFrom(...pieces), {maxLength: 12}).map(parts => parts.join(''))
const holds = check => fc.assert(fc.property(hostile, check), {seed: 1, numRuns: 1000})

test('no log line is a workflow command', () => {
  holds(text => void expect(logLine(text)).not.toMatch(/^\s*::|##\[|[\r\n]/))
})

test('nothing ends a code span or block early', () => {
  holds(text => {
    for (const quoted of [code(text), codeBlock(text)]) {
      const [fence] = /^`+/.exec(quoted)
      expect(quoted.slice(fence.length, -fence.length)).not.toContain(fence)
    }
  })
})

test('nothing adds a cell to a table', () => {
  holds(
    text =>
      void expect(
        table(['a'], [[code(text)]])
          .split('\n')[2]
          .match(/(?<!\\)(\\\\)*\|/g)
      ).toHaveLength(2)
  )
})

test('a shell reads a quoted word back as it was', () => {
  const words = fc.sample(hostile, {seed: 1, numRuns: 200})
  const output = execFileSync('sh', ['-c', `printf '%s\\0' ${words.map(shellWord).join(' ')}`], {encoding: 'utf8'})
  expect(output.split('\0').slice(0, -1)).toEqual(words)
})

test.each(REASON_CODES)('%s says why and what comes next, and quotes its detail', reasonCode => {
  const {why, next} = explain({code: reasonCode, detail: '@all', ids: ['7'], files: ['@file']}, code)
  expect([why, next]).toEqual([expect.stringMatching(/\S/), expect.stringMatching(/\S/)])
  expect(`${why} ${next}`.replace(/```[^]*?```|`[^`]*`/g, '')).not.toContain('@')
})

test('a branch named by a number gets no "#", and a test name keeps its own', () => {
  const event = {
    atMs: 0,
    type: 'finished',
    gate: 'test',
    prefix: ['7', '12'],
    outcome: 'red',
    cases: ['bug #12']
  } as const
  expect(describeEvent(event)).toBe('Gate "test" failed on #7 + #12: bug #12.')
  expect(describeEvent(event, plainQuote, branchName)).toBe('Gate "test" failed on 7 + 12: bug #12.')
  expect(explainLocally({code: 'contains-other', ids: ['12']}).why).toContain('commits of 12.')
})
