import {expect, test} from '@jest/globals'
import {isSerial} from '../../src/workflow/concurrency.js'
import {parseWorkflow} from '../../src/workflow/parse.js'

test.each([
  ['ci', true],
  ['${{ github.workflow }}-${{ github.event.pull_request.number }}', true],
  ["${{ github.event_name == 'pull_request' && github.ref || 'main' }}", true],
  ['${{ github.workflow }}-${{ github.ref }}', false],
  ['${{ github.head_ref || github.run_id }}', false],
  ['${{ vars.GROUP || github.ref }}', false],
  ["${{ format('{0}-{1}', matrix.os, github.ref) }}", false],
  ['${{ fromJSON(needs.plan.outputs.all).name }}-${{ github.ref }}', true]
])('the concurrency group %s is shared by all prefixes: %s', (group, expected) => {
  const text = JSON.stringify({on: 'workflow_dispatch', jobs: {test: {concurrency: {group}}}})
  expect(isSerial(parseWorkflow('ci.yml', text))).toBe(expected)
})

test.each([
  ["github.ref == 'refs/heads/main'", false],
  ["${{ github.event_name == 'push' }}", false],
  ["github.event_name != 'pull_request'", true],
  ["github.repository == 'acme/app'", true],
  ["needs.changes.outputs.api == 'true'", true],
  ["always() && github.event_name == 'push'", true],
  [false, false]
])('the constant group of a job under %s counts: %s', (condition, expected) => {
  const text = JSON.stringify({on: 'workflow_dispatch', jobs: {deploy: {if: condition, concurrency: 'production'}}})
  expect(isSerial(parseWorkflow('ci.yml', text))).toBe(expected)
})
