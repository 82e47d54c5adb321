import {expect, test} from '@jest/globals'
import {gateStatusOf} from '../../src/steps/board/gates.js'
import {VerdictIndex} from '../../src/train/blame/verdicts.js'

const failing = (job, ...tests) => ({failed: [{job, tests, atMs: 1}], passed: []})
const passing = job => ({failed: [], passed: [{job, ms: 1}]})

/** The cause shown for the last of a line of runs, of which the first is the base's. Each has its jobs so far, or a word. */
function causeFor(...runs) {
  const ids = runs.map((_, slot) => Array.from({length: slot}, (_, index) => String(index + 1)))
  const attempts = runs.flatMap((jobs, slot) =>
    typeof jobs === 'object' ? {key: `k${slot}`, state: 'pending', cases: [], jobs} : []
  )
  const verdicts = runs.map((run, slot) => ({
    prefix: {id: ids[slot].join(' '), parent: ids[slot - 1]?.join(' '), entries: ids[slot].map(id => ({id}))},
    gate: 'test',
    key: `k${slot}`,
    verdict: typeof run === 'object' ? {kind: 'pending'} : {kind: run}
  }))
  const facts = {attempts, verdicts: new VerdictIndex(verdicts), batchEnds: new Set()}
  const {cause, ids: named} = gateStatusOf(verdicts.at(-1), facts).failure
  return [cause, ...named].join(' ')
}

test.each([
  ['it is alone in the run', ['untested', failing('unit')], 'own'],
  ['the entry ahead is green', ['untested', 'untested', 'green', failing('unit')], 'own'],
  ['the run ahead has passed that job', ['untested', passing('unit'), failing('unit')], 'own'],
  ['the gate does not read the entry ahead', ['untested', 'unaffected', failing('unit')], 'own'],
  ['the run ahead has passed only another job', ['untested', passing('lint'), failing('unit')], 'shared 1'],
  ['those ahead have no run', ['untested', 'green', 'untested', 'untested', failing('unit')], 'shared 2 3'],
  ['the run ahead fails another test', ['untested', failing('unit', 'x'), failing('unit', 'y')], 'shared 1'],
  [
    'the runs ahead fail that test',
    ['green', failing('unit', 'x'), failing('unit', 'x'), failing('unit', 'x')],
    'ahead 1'
  ],
  ['a run far ahead fails that job', ['green', failing('unit'), 'untested', failing('unit', 'x')], 'ahead 1'],
  ['a green lies between the two failures', ['green', failing('unit'), 'green', failing('unit')], 'own'],
  ['the base fails that job', [failing('unit'), failing('unit')], 'base']
])('a job has failed, and %s', (_, runs, cause) => {
  expect(causeFor(...runs)).toBe(cause)
})
