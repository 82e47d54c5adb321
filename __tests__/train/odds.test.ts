import {describe, expect, test} from '@jest/globals'
import {learnFromEjection, learnFromLanding} from '../../src/train/odds/experience.js'
import {Odds} from '../../src/train/odds/odds.js'
import {bearingOnOdds} from '../../src/train/odds/retention.js'
import {earlyReds} from '../../src/train/planning/early-reds.js'
import {entry, MINUTE, Rig, type Setting} from './rig.js'

function oddsOf(rig: Rig, line: string) {
  return new Odds(
    [...line].map(id => entry(id)),
    rig.prefixes(line),
    rig.history
  )
}

/** The entries that are likelier than not to be at fault. */
function suspects(line: string, runs: string[], setting?: Setting) {
  const odds = oddsOf(new Rig(runs, setting), line)
  return [...line].filter(id => odds.guilt(id) > 0.5).join('')
}

/** What the train learns from landing one entry after each of these lists of runs. */
function experienceFrom(landings: string[][]) {
  return landings.reduce(
    (learned, runs) => learnFromLanding(learned, new Rig(runs).history.attempts, 'A@h', new Set(['A@h'])),
    []
  )
}
const clean = (count: number) => Array.from({length: count}, () => ['A green 0-20'])
const flake = (test: string) => [`A red:${test} 0-20`, 'A green 20-40']

describe('a failure is weighed', () => {
  test.each([
    ['a new test points at the entry', 'AB', ['A red:x 0-9'], 'A'],
    ['a known flaky test does not', 'AB', ['A red:f 0-9'], ''],
    ['nor does an incomplete run', 'AB', ['A incomplete 0-9'], ''],
    ['a pass that holds the entry clears it', 'AB', ['A red:x 0-9', 'AB green 0-9'], ''],
    ['a green that left the test out does not', 'AB', ['A red:x 0-9', 'AB green:x 0-9'], 'A'],
    ['a red span points at nobody in particular', 'ABC', ['ABC red:x 0-9'], ''],
    ['until passes narrow it down', 'ABC', ['ABC red:x 0-9', 'AB green 0-9'], 'C'],
    ['the first of several red prefixes is the suspect', 'ABC', ['A green 0-9', 'AB red:x 0-9', 'ABC red:x 0-9'], 'B'],
    ['each test has its own suspect', 'ABC', ['A red:x 0-9', 'AB red:x 0-9', 'ABC red:x,y 0-9'], 'AC'],
    ['failures with and without the entry are an outage', 'AB', ['A red:x 0-9', 'AB red:x 0-9', 'B red:x 9-18'], ''],
    ['so is one that the base shows', 'A', ['A red:x 0-9', 'A red:x 9-18', '- red:x 9-18'], ''],
    ['an entry that has left still takes the blame', 'B', ['A red:x 0-9', 'AB red:x 0-9'], ''],
    ['a forgiven failure is not weighed', 'A', ['A forgiven:x 0-9'], '']
  ])('%s', (_, line, runs, expected) => {
    expect(suspects(line, runs, {flaky: ['f']})).toBe(expected)
  })

  test('a defect that fails only sometimes is suspected though it has passed', () => {
    const runs = ['A red:x 0-9', 'AB green 0-9', 'ABC red:x 1-9', 'ABCD green 1-9', 'ABCDE red:x 2-9']
    expect(suspects('ABCDE', runs)).toBe('A')
  })

  test('an entry is no suspect for a gate that reads nothing of it', () => {
    expect(suspects('AB', ['AB red:x 0-9'], {reads: {test: 'A'}})).toBe('A')
  })

  test('a job that passes clears the entries in it while its run goes on, or after it was cancelled', () => {
    for (const state of ['pending', 'dropped']) {
      const rig = new Rig(['A pending 0', `AB ${state} 0`])
      const [own, behind] = rig.history.attempts
      own.jobs = {passed: [], failed: [{job: 'unit', tests: ['x'], atMs: MINUTE}]}
      behind.jobs = {passed: [{job: 'lint', ms: MINUTE}], failed: []}
      expect(oddsOf(rig, 'AB').guilt('A')).toBeGreaterThan(0.5)
      behind.jobs = {passed: [{job: 'unit', ms: MINUTE}], failed: []}
      expect(oddsOf(rig, 'AB').guilt('A')).toBeLessThan(0.1)
      expect(bearingOnOdds(rig.history.attempts, member => member === 'A@h').size).toBe(2)
    }
  })
})

describe('the train learns', () => {
  test('that new tests often flake here, or never do', () => {
    const flaky = experienceFrom([...clean(30), ...[...'mnopqrst'].map(flake)])
    expect(suspects('A', ['A red:x 0-9'], {experience: flaky})).toBe('')
    expect(suspects('A', ['A red:x 0-9'], {experience: experienceFrom(clean(38))})).toBe('A')
  })

  test('which tests are chronic, and how often a flake recurs', () => {
    const experience = experienceFrom([...clean(100), flake('c'), ['A red:c 0-9', 'A red:c 9-18', 'A green 18-27']])
    expect(experience).toMatchObject([{gate: 'test', runs: 102, firstFlakes: 1, reruns: 3, recurrences: 1}])
    expect([suspects('A', ['A red:c 0-9'], {experience}), suspects('A', ['A red:x 0-9'], {experience})]).toEqual([
      '',
      'A'
    ])
  })

  test('nothing from a run that holds an entry which has not landed', () => {
    expect(experienceFrom([['BA red:x 0-9']])).toEqual([])
  })

  test('how defects show', () => {
    const [named, step] = new Rig(['A red:x 0-9', 'A red 0-9']).history.attempts
    step.cases = [{id: 'build: Compile', job: 'build', step: 'Compile'}]
    expect(learnFromEjection(learnFromEjection([], named), step)).toMatchObject([{culprits: 2, unnamedCulprits: 1}])
  })

  test('within bounds', () => {
    const [learned] = experienceFrom(Array.from({length: 1100}, (_, index) => flake(`t${index}`)))
    expect(learned.runs).toBeLessThan(1000)
    expect(Object.keys(learned.flakes).length).toBeLessThanOrEqual(100)
  })
})

describe('two reds beside a green control', () => {
  const reds = (count: number) => Array.from({length: count}, (_, nth) => `A red:x ${9 * nth}-${9 * nth + 9}`)
  const verdictOn = (runs: string[], setting?: Setting, line = 'A') =>
    new Rig(['- green 0-0', ...runs, '- green 9-18'], setting).plan(line).action
  const experience = experienceFrom([...clean(30), ...[...'mnopqrst'].map(flake)])

  test('eject where nothing has flaked', () => {
    expect(verdictOn(reds(2), {experience: experienceFrom(clean(40))})).toBe('eject A')
  })

  test('are weak proof where such flakes are common', () => {
    expect([2, 3].map(count => verdictOn(reds(count), {experience}))).toEqual([undefined, 'eject A'])
  })

  test('are weaker still on a chronic test, but four are always enough', () => {
    const chronic = {experience: experienceFrom([...clean(30), ...[...'xxxxxxxx'].map(flake)])}
    expect([3, 4].map(count => verdictOn(reds(count), chronic))).toEqual([undefined, 'eject A'])
  })

  test('are enough if other prefixes show the failure too', () => {
    expect(verdictOn([...reds(2), 'AB red:x 0-9', 'ABC red:x 10-19'], {experience}, 'ABC')).toBe('eject A')
  })

  test('are enough under a strict order, where more tries would hold the others up', () => {
    expect(verdictOn(reds(2), {experience, policy: {order: 'strict'}})).toBe('eject A')
  })
})

describe('a run in which a job has failed', () => {
  const jobs = [
    {job: 'unit', ms: 15 * MINUTE},
    {job: 'e2e', ms: 20 * MINUTE}
  ]
  const known = [{...experienceFrom(clean(5))[0], jobs}]

  function isCancelled(failedAt: number, now: number, setting: Setting, earlier: string[] = []) {
    const rig = new Rig([...earlier, `A pending:x 0 !${failedAt}`], {now, ...setting})
    const failed = [{job: 'unit', tests: ['x'], atMs: failedAt * MINUTE}]
    for (const run of rig.history.attempts)
      run.jobs = run.state === 'green' ? {passed: jobs, failed: []} : {passed: [], failed}
    return earlyReds(oddsOf(rig, 'A'), rig.history, rig.nowMs).length > 0
  }

  test.each([
    ['is cancelled if the job failed long before it usually ends', 2, 2, {experience: known}, true],
    ['goes on if a rerun of that job alone will be as quick', 15, 15, {experience: known}, false],
    ['is cancelled once it hangs', 15, 41, {experience: known}, true],
    ['goes on for a while if the usual times are unknown', 8, 15, {}, false],
    ['but not for longer than it took to fail', 8, 16, {}, true]
  ])('%s', (_, failedAt, now, setting, expected) => {
    expect(isCancelled(failedAt, now, setting)).toBe(expected)
  })

  test('is cancelled at once if the entry has failed so before', () => {
    expect(isCancelled(15, 15, {experience: known}, ['A red:x 0-0', 'AB red:x 0-0', 'C green 0-0'])).toBe(true)
  })
})
