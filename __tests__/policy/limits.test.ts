/** The limits on the size of the policy and of workflows. */
import {expect, test} from '@jest/globals'
import {readPolicy} from '../../src/policy/parse.js'
import {parseWorkflow} from '../../src/workflow/parse.js'
import {startTrain} from '../support/train.js'

const lines = (count: number, line: (index: number) => string) =>
  Array.from({length: count}, (_, index) => `${line(index)}\n`).join('')
const gates = (count: number) => `gates:\n${lines(count, index => `  g${index}: {command: make}`)}`

test.each([
  ['levels of nesting', `a: ${'['.repeat(101)}${']'.repeat(101)}`],
  ['1,000 aliases', `a: &a 1\nb:\n${lines(1001, () => '- *a')}`],
  ['200,000 values', `a0: &a0 []\n${lines(40, index => `a${index + 1}: &a${index + 1} [*a${index}, *a${index}]`)}`],
  ['200,000 values', 'gates: &a {<<: *a}'],
  ['keys must be unique', 'a:\n  b: 1\n  b: 2']
])('both refuse: %s', (said, text) => {
  expect(readPolicy(text).problems).toMatchObject([{code: 'policy-invalid', message: expect.stringContaining(said)}])
  expect(parseWorkflow('ci.yml', text).yamlError.message).toContain(said)
})

test('a file may have just as many bytes as its limit', () => {
  expect(readPolicy(gates(1).padEnd(256_000, '#')).problems).toEqual([])
  expect(readPolicy(gates(1).padEnd(256_001, '#')).problems).toHaveLength(1)
  expect(parseWorkflow('ci.yml', '#'.repeat(512_000)).yamlError).toBeUndefined()
  expect(parseWorkflow('ci.yml', `#${'é'.repeat(256_000)}`).yamlError.isLimit).toBe(true)
})

test('gates are limited, and so are the mistakes that are reported', () => {
  expect(readPolicy(gates(256)).problems).toEqual([])
  expect(readPolicy(gates(257)).problems).toMatchObject([{message: expect.stringContaining('more than 256 gates')}])
  expect(readPolicy(lines(500, index => `key${index}: 1`)).problems).toHaveLength(100)
})

test('an idle train names the size of a policy that the API does not serve', async () => {
  const train = await startTrain({files: {'.github/merge-train.yml': gates(1).padEnd(2_000_000, '#')}})
  expect((await train.only('build-train')).result.problems).toMatchObject([
    {message: expect.stringContaining('2,000,000 bytes')}
  ])
})
