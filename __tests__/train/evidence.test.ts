import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {policyFrom} from '../../src/policy/parse.js'
import {evidenceOf} from '../../src/train/evidence.js'

const gateWith = keys => policyFrom({gates: {test: keys}}).gates[0]
const record = (verdict, ...cases) => ({file: 'r.xml', verdict, cases})
const evidenceOfCommand = (gate, exitCode, reports) => evidenceOf(gate, {kind: 'exit', exitCode, reports})
const passed = {id: 'ok', status: 'passed'}

test('green needs every job to succeed and every record to be sound', () => {
  const gate = gateWith({workflow: 'ci.yml', records: '*'})
  const jobs = fc.array(fc.constantFrom('success', 'success', 'failure', 'skipped', 'aborted'), {maxLength: 3})
  const records = fc.array(fc.constantFrom('green', 'green', 'red', 'empty', 'unreadable'), {maxLength: 3})
  const property = fc.property(jobs, records, (outcomes, verdicts) => {
    const {state} = evidenceOf(gate, {
      kind: 'jobs',
      jobs: outcomes.map(outcome => ({name: 'job', outcome})),
      reports: verdicts.map(each => record(each))
    })
    const isRed = outcomes.includes('failure') || verdicts.includes('red')
    const isProved =
      outcomes.length > 0 &&
      outcomes.every(each => each === 'success') &&
      verdicts.includes('green') &&
      !verdicts.includes('unreadable')
    expect(state).toBe(isRed ? 'red' : isProved ? 'green' : 'incomplete')
  })
  fc.assert(property, {seed: 1, numRuns: 500})
})

test('allowances for every job do not add up to green', () => {
  const gate = gateWith({workflow: 'ci.yml', 'may-skip': '*', 'may-fail': 'audit'})
  const jobs = [
    {name: 'unit', outcome: 'skipped'},
    {name: 'audit', outcome: 'failure'}
  ]
  expect(evidenceOf(gate, {kind: 'jobs', jobs, reports: []}).state).toBe('incomplete')
})

test('thousands of failures are kept as a bounded list, the same in every run', () => {
  const gate = gateWith({command: 'make', records: '*'})
  const cases = Array.from({length: 5000}, (_, index) => ({
    id: `test ${index}`,
    status: 'failed',
    message: 'x'.repeat(1000)
  }))
  const evidence = evidenceOfCommand(gate, 1, [record('red', ...cases)])
  expect(JSON.stringify(evidence).length).toBeLessThan(10_000)
  expect(evidenceOfCommand(gate, 1, [record('red', ...cases.toReversed())])).toEqual(evidence)
})

test.each([
  [0, 'green'],
  [1, 'red'],
  [75, 'incomplete']
])('a command that exits with %i is %s', (code, state) => {
  const gate = gateWith({command: 'make', records: '*', 'incomplete-exit-codes': 75})
  expect(evidenceOfCommand(gate, code, [record('green', passed)]).state).toBe(state)
})
