import {describe, expect, test} from '@jest/globals'
import {policyFrom} from '../../src/policy/parse.js'
import {noResult} from '../../src/train/evidence.js'
import {jobResultsOf, JOBS_MAX, withPasses} from '../../src/train/job-results.js'
import {hasDecisiveJobs} from '../../src/train/planning/partial-results.js'

const MINUTE = 60_000
const gateOf = gate => policyFrom({gates: {ci: gate}}).gates[0]
const WORKFLOW = gateOf({workflow: 'ci.yml', 'may-fail': ['canary'], quarantine: ['old'], artifacts: 'junit'})
const facts = (more = {}) => ({gate: WORKFLOW, attempt: {requestedAtMs: 100}, attempts: [], atMs: 900, ...more})
const job = (name, outcome, more = {}) => ({name, outcome, startedAtMs: 200, endedAtMs: 500, ...more})
const red = (tests, jobs?) => ({file: 'r.xml', verdict: 'red', cases: tests.map(id => ({id, status: 'failed'})), jobs})
const resultsOf = (jobs, reports = [], more = {}) => jobResultsOf({kind: 'jobs', jobs, reports}, facts(more))
const testsByJob = ({failed}) => Object.fromEntries(failed.map(({job, tests}) => [job, tests]))

describe('the results of jobs', () => {
  test('leave out jobs that are skipped, cut short, allowed to fail, or that only follow a failure', () => {
    const jobs = [
      job('lint', 'success'),
      job('unit', 'failure', {failedStep: 'Test'}),
      job('docs', 'skipped'),
      job('e2e', 'aborted'),
      job('canary', 'failure'),
      job('ok', 'failure', {followsFailure: true})
    ]
    expect(resultsOf(jobs, [red(['sums', 'old'])])).toEqual({
      passed: [{job: 'lint', ms: 300}],
      failed: [{job: 'unit', step: 'Test', tests: ['sums'], atMs: 500}]
    })
  })

  test('give a report only to the one job that can have written it', () => {
    const jobs = ['a', 'b', 'c'].map(name => job(name, 'failure'))
    expect(testsByJob(resultsOf(jobs, [red(['x'], ['a']), red(['y'], ['b', 'c']), red(['z'])]))).toEqual({
      a: ['x'],
      b: [],
      c: []
    })
  })

  test('count no job as passed that may have swallowed a failure, or whose namesake failed', () => {
    const jobs = [...['a', 'b', 'c', 'd', 'e'].map(name => job(name, 'success')), job('e', 'failure')]
    const results = resultsOf(jobs, [red(['x'], ['a']), red(['y'], ['b', 'c'])])
    expect([testsByJob(results), results.passed]).toEqual([{a: ['x'], e: []}, [{job: 'd', ms: 300}]])
  })

  test('are bounded, and keep the passes of jobs that failed elsewhere before the longest', () => {
    const passes = Array.from({length: 200}, (_, index) => job(`p${index}`, 'success', {endedAtMs: 200 + index}))
    const failures = Array.from({length: 30}, (_, index) => job(`f${index}`, 'failure', {endedAtMs: 400 - index}))
    const attempts = [
      {gate: 'ci', jobs: {failed: [{job: 'p3'}]}},
      {gate: 'other', jobs: {failed: [{job: 'p4'}]}}
    ]
    const tests = Array.from({length: 40}, (_, index) => `t${index}`)
    const {passed, failed} = resultsOf([...passes, ...failures], [red(tests, ['f29'])], {attempts})
    expect([passed.length, passed[0].job, passed[1].job]).toEqual([JOBS_MAX.passed, 'p3', 'p199'])
    expect([failed.length, failed[0].job, failed[0].tests.length]).toEqual([JOBS_MAX.failed, 'f29', JOBS_MAX.testsEach])
  })

  test('take from a log only what no report says, and keep it when the log is not read again', () => {
    const log = {tests: ['logged'], signature: 'abc'}
    const first = resultsOf([job('unit', 'failure', {log})])
    expect(first.failed).toEqual([{job: 'unit', atMs: 500, isFromLog: true, ...log}])
    const again = {attempt: {requestedAtMs: 100, jobs: first}}
    expect(resultsOf([job('unit', 'failure')], [], again)).toEqual(first)
    expect(resultsOf([job('unit', 'failure', {log})], [red(['x'])], again).failed).toEqual([
      {job: 'unit', atMs: 500, tests: ['x']}
    ])
  })

  test('survive a run that is cut off, and a later pass overturns no failure', () => {
    const jobs = resultsOf([job('unit', 'failure')])
    const known = facts({attempt: {requestedAtMs: 100, jobs}})
    expect(jobResultsOf(noResult('timeout'), known)).toEqual(jobs)
    const passes = ['unit', 'lint', 'canary'].map(name => job(name, 'success'))
    expect(withPasses(passes, known)).toEqual({...jobs, passed: [{job: 'lint', ms: 300}]})
  })

  test.each([
    [0, [], {passed: [{job: 'ci', ms: 800}], failed: []}],
    [1, [red(['x'])], {passed: [], failed: [{job: 'ci', tests: ['x'], atMs: 900}]}],
    [0, [red(['x'])], {passed: [], failed: [{job: 'ci', tests: ['x'], atMs: 900}]}],
    [75, [], {passed: [], failed: []}]
  ])('of a command that exits with %i are those of one job, named as the gate', (exitCode, reports, expected) => {
    const gate = gateOf({command: 'make', 'incomplete-exit-codes': [75]})
    expect(jobResultsOf({kind: 'exit', exitCode, reports}, facts({gate}))).toEqual(expected)
  })
})

/** Capitals are queued, `l` has landed and `x` has left. A run without an end goes on. */
const run = (members, {passed = [], failed = []}, from = 0, to?) => ({
  gate: 'ci',
  key: members,
  members: [...members],
  state: to === undefined ? 'pending' : 'red',
  requestedAtMs: from * MINUTE,
  endedAtMs: to && to * MINUTE,
  jobs: {passed: passed.map(job => ({job, ms: 1})), failed: failed.map(job => ({job, tests: [], atMs: 0}))}
})
const standingOf = member => ({l: 'landed', x: 'left'})[member] ?? 'queued'
const fails = {failed: ['unit']}
const passes = {passed: ['unit']}

describe('a job that has ended calls for a decision', () => {
  test.each([
    ['if it has failed', run('A', fails), [], true],
    ['not if it has only ever passed', run('A', passes), [run('AB', {failed: ['lint']})], false],
    ['if it passes and failed with a shared entry', run('A', passes, 60), [run('AB', fails, 0, 10)], true],
    ['if it passes and failed at that time', run('A', passes, 12), [run('B', fails, 0, 10)], true],
    ['if it passes and failed on the base at that time', run('A', passes, 5), [run('', fails)], true],
    ['not if it failed long before, for others', run('A', passes, 60), [run('B', fails, 0, 10)], false],
    ['not if the shared entry has landed', run('lA', passes, 60), [run('lB', fails, 0, 10)], false],
    ['not if all entries of the failure have landed', run('A', passes, 5), [run('l', fails, 0, 10)], false],
    ['not if an entry of the failure has left', run('A', passes, 5), [run('Ax', fails, 0, 10)], false],
    ['not if it has passed there since', run('AB', passes), [run('A', fails, 0, 5), run('A', passes, 6)], false],
    ['not for a second pass of that time', run('A', passes, 8), [run('B', fails, 0, 10), run('C', passes, 5)], false],
    ['not if it failed on another gate', run('A', passes), [{...run('A', fails), gate: 'other'}], false]
  ])('%s', (_, attempt, others, expected) => {
    expect(hasDecisiveJobs(attempt, undefined, [...others, attempt], standingOf)).toBe(expected)
    expect(hasDecisiveJobs(attempt, attempt.jobs, [...others, attempt], standingOf)).toBe(false)
  })
})
