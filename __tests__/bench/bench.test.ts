import {expect, test} from '@jest/globals'
import {hasFailed, Luck} from '../../bench/luck.js'
import {measure, POLICIES} from '../../bench/measure.js'
import {PEERS} from '../../bench/peers.js'
import {reportOf} from '../../bench/report.js'
import {arrivals, MINUTE_MS, WORKLOADS} from '../../bench/workloads.js'
import {World} from '../../bench/world.js'

const [TEAM, FLAKY] = WORKLOADS
const SMALL = {firstSeed: 1, seeds: 1, changes: 100}

/** What a policy runs when A, B and C arrive together and A is defective. A run with more changes takes longer. */
function runsOf(policy: string) {
  const runs: string[] = []
  const defect = {gate: 0, job: 0, kind: 'plain', fault: {kind: 'new', name: 'a', isLogged: true}}
  const changes = [...'ABC'].map((id, at) => ({id, arrivesAtMs: at, mark: 2 ** at, touches: [0]}))
  const world = new World({...TEAM, jobs: [1]}, 1, [{...changes[0], defect}, ...changes.slice(1)])
  const start = world.start.bind(world)
  world.start = (order, onEnd) => {
    const name = order.changes.map(({id}) => id).join('')
    runs.push(name)
    const tests = name.includes('A') ? [defect.fault] : []
    world.luck.draw = () => ({lengthMs: MINUTE_MS + 10 * name.length, failsSetup: false, tests})
    return start(order, onEnd)
  }
  world.play(PEERS[policy](world))
  return runs.join(' ')
}

test.each([
  ['oracle', 'B BC'],
  ['github', 'A AB ABC B BC'],
  ['fast', 'A AB ABC B BC'],
  ['careful', 'A AB ABC A AB ABC B BC']
])('the model of %s follows its rule', (policy, expected) => {
  expect(runsOf(policy)).toBe(expected)
})

test('changes arrive in working hours, at the rate of the workload', () => {
  const hours = arrivals(TEAM, 1, 4000).map(({arrivesAtMs}) => arrivesAtMs / (60 * MINUTE_MS))
  expect(hours.filter(hour => hour % 24 > 10.1)).toEqual([])
  expect(4000 / ((hours.at(-1) / 24) * 10) / TEAM.perHour).toBeCloseTo(1, 1)
})

test('runs flake at the rate of the workload, and a try has the same luck whatever ran before', () => {
  const changes = arrivals(FLAKY, 1, 4000)
  const flakesOf = (order, luck = new Luck(FLAKY, 1, 0)) =>
    order.flatMap(last =>
      [0, 1, 2, 3]
        .filter(job => hasFailed(luck.draw({changes: [], last, tree: last.id, gate: 0, job, startsAtMs: 0})))
        .map(job => `${last.id} ${job}`)
    )
  // Three standard deviations.
  expect(Math.abs(flakesOf(changes).length - 4000 * FLAKY.flaky)).toBeLessThan(3 * Math.sqrt(4000 * FLAKY.flaky))
  expect(flakesOf(changes.toReversed()).sort()).toEqual(flakesOf(changes).sort())
})

test('the oracle makes no mistake, and a quarantine lets defects escape', () => {
  const sample = {...SMALL, changes: 1000}
  expect(measure(TEAM, 'oracle', sample)).toMatchObject({wronglyEjectedPer1000: 0, escapedPercent: 0})
  expect(measure(TEAM, 'fast+tools', sample).escapedPercent).toBeGreaterThan(
    measure(TEAM, 'fast', sample).escapedPercent
  )
})

test('a seed replays exactly, and another differs', () => {
  expect(measure(TEAM, 'batch', SMALL)).toEqual(measure(TEAM, 'batch', SMALL))
  expect(measure(TEAM, 'batch', {...SMALL, firstSeed: 2})).not.toEqual(measure(TEAM, 'batch', SMALL))
})

test('the report says when a target is missed', () => {
  const same = {meanMin: 30, p95Min: 60, runsPerLanded: 1, wronglyEjectedPer1000: 2, escapedPercent: 0}
  const report = reportOf(WORKLOADS.flatMap(({name}) => POLICIES.map(policy => ({workload: name, policy, ...same}))))
  expect(report).toContain('| 1.000 (≤ 1) | 1.000 (≤ 0.85, **missed**) |')
  expect(report).toContain('| 2.00 (≤ 1, **missed**) | 0.0 (≤ 7) |')
})
