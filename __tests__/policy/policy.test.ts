import {describe, expect, test} from '@jest/globals'
import {parseDuration} from '../../src/policy/duration.js'
import {parsePolicy, readPolicy} from '../../src/policy/parse.js'
import {matchesJob, matchesName, pathMatcher} from '../../src/policy/patterns.js'

const MINIMAL = 'gates:\n  test:\n    workflow: ci.yml\n'
const problemsOf = text => readPolicy(text).problems.map(({message, hint}) => `${message} ${hint}`)

test('only gates is required', () => {
  expect(parsePolicy(MINIMAL)).toMatchObject({
    gates: [{name: 'test', workflow: 'ci.yml', timeoutMs: 3_600_000, reuseMs: 86_400_000, byCommit: false}],
    mergeMethod: 'merge',
    landVia: 'api',
    verify: 'each',
    maxPrefixes: 5,
    reruns: 1,
    forks: false
  })
})

test.each([
  ['a byte-order mark', Buffer.from(`\uFEFF${MINIMAL}`)],
  ['CRLF', Buffer.from(MINIMAL.replaceAll('\n', '\r\n'))],
  ['UTF-16', Buffer.from(`\uFEFF${MINIMAL}`, 'utf16le')],
  ['big-endian UTF-16 with no mark', Buffer.from(MINIMAL, 'utf16le').swap16()],
  ['Latin-1', Buffer.from(`# größe\n${MINIMAL}`, 'latin1')],
  ["the workflow's whole path", MINIMAL.replace('ci.yml', '.github/workflows/ci.yml')]
])('a file with %s reads like a clean one', (_, source) => {
  expect(parsePolicy(source)).toEqual(parsePolicy(MINIMAL))
})

test.each([
  [`${MINIMAL}    may_skip: [a]\n`, /line 4: "gates.test.may_skip" is not a known key. Did you mean "may-skip"/],
  [`${MINIMAL}merge-method: fast\n`, /line 4: "merge-method" .*"squash"/],
  [`${MINIMAL}    timeout: 60\n`, /line 4: .* with its unit/],
  [`${MINIMAL}    command: make\n`, /line 2: .* either "workflow" or "command"/],
  [`${MINIMAL}    pass-env: [KEY]\n`, /line 4: .* does not apply to a workflow gate/],
  [`${MINIMAL}    must-run: [a]\n`, /line 4: .* no test reports/],
  [`${MINIMAL}    needs: test\n`, /line 4: .* forms a cycle/],
  [`${MINIMAL}    paths: [**/*.md]\n`, /line 4: .* needs quotes/],
  [`${MINIMAL}land-via: push\nmerge-method: squash\n`, /line 4: "land-via" cannot be "push"/],
  [`${MINIMAL}freeze-windows: [{time-zone: Mars}]\n`, /line 4: .* must be a time zone/],
  [`${MINIMAL}gates: {}\n`, /line 4: .*unique/],
  ['gates: {test: {command: " "}}', /"gates.test.command" must not be empty/],
  ['', /"gates" is missing/],
  ['gates: {}', /"gates" is empty/]
])('a mistake is named with its line: %j', (text, expected) => {
  expect(problemsOf(text)).toEqual([expect.stringMatching(expected)])
})

test('all mistakes are reported together', () => {
  expect(problemsOf(`${MINIMAL}    needs: lint\nreruns: -1\nverfy: each\n`)).toHaveLength(3)
})

test('durations', () => {
  expect(['0', '90s', '1h 30m', '1.5d', '10', 'soon'].map(parseDuration)).toEqual([
    0,
    90_000,
    5_400_000,
    129_600_000,
    undefined,
    undefined
  ])
})

describe('patterns', () => {
  test.each([
    ['*billing*', 'a/b.billing (x)', true],
    ['a*a', 'a', false],
    ['a.c', 'abc', false],
    ['[x]', '[x]', true]
  ])('name %s on %s', (pattern, name, expected) => expect(matchesName(pattern, name)).toBe(expected))

  test("a job's name covers its legs and callees, and no other job", () => {
    expect(['unit', 'unit (20, linux)', 'unit / run', 'unit tests'].map(name => matchesJob('unit', name))).toEqual([
      true,
      true,
      true,
      false
    ])
  })

  test('paths follow the filters of workflows', () => {
    const fits = pathMatcher(['api/', '**.md', '!docs/**'])
    expect(['api/.env', 'web/a/b.md', 'docs/a.md', 'web/a.ts'].map(fits)).toEqual([true, true, false, false])
  })
})
