import {expect, test} from '@jest/globals'
import {jobCountOf} from '../../src/workflow/matrix.js'
import {parseWorkflow} from '../../src/workflow/parse.js'

const parse = (text: string) => parseWorkflow('.github/workflows/ci.yml', text)

test.each([
  ['{required: true}', true],
  ["{required: true, default: ''}", false],
  ['{required: true, default: false}', false],
  ['{required: true, default: }', false],
  ['{required: false}', false],
  ['', false]
])('a dispatch must send the input %j: %s', (input, expected) => {
  const {on} = parse(`on:\n  workflow_dispatch:\n    inputs:\n      suite: ${input}\n`)
  expect(on.workflow_dispatch.inputs.suite.isMandatory).toBe(expected)
})

test.each([
  ['{a: {}}', 1],
  ['{a: {}, b: {}}', 2],
  ['{a: {strategy: {matrix: {os: [x, y]}}}, b: {}}', 3],
  ['{a: {strategy: {matrix: {os: "${{ fromJSON(vars.OS) }}"}}}}', Infinity],
  ['{a: {uses: ./.github/workflows/other.yml}}', Infinity]
])('the jobs %s number %s', (jobs, expected) => {
  expect(jobCountOf(parse(`on: push\njobs: ${jobs}`))).toBe(expected)
})

test('a file that is not a workflow reads as an empty one, and says why', () => {
  const empty = {on: {}, jobs: {}, hasRequiredKeys: false}
  expect(parse('on: push\non: push\n')).toMatchObject({...empty, yamlError: {position: {line: 2, col: 1}}})
  expect(parse('on: *events\n')).toMatchObject({...empty, yamlError: {message: expect.stringContaining('events')}})
  expect(parse('name: CI\n')).toMatchObject({...empty, yamlError: undefined})
})
