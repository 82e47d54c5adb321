import {expect, test} from '@jest/globals'
import {measure, POLICIES, type Row} from '../../bench/measure.js'
import {reportOf} from '../../bench/report.js'
import {WORKLOADS, type Change} from '../../bench/workloads.js'
import {World} from '../../bench/world.js'

const [TEAM] = WORKLOADS
const SMALL = {firstSeed: 1, seeds: 1, changes: 100}

/** What a policy runs when A, B and C arrive together, A is defective, and runs end in the order of their starts. */
function runsOf(policy: string) {
  const runs: string[] = []
  class Recording extends World {
    start(changes: readonly Change[], _gate: number, _delayMs: number, onEnd: (failed: string[]) => void) {
      let live = true
      const name = changes.map(({id}) => id).join('')
      runs.push(name)
      this.after(1000, () => live && onEnd(name.includes('A') ? ['a'] : []))
      return {cancel: () => void (live = false)}
    }
  }
  const world = new Recording(TEAM, 1)
  const changes = [...'ABC'].map((id, at) => ({id, arrivesAtMs: at, mark: 2 ** at, touches: [0]}))
  world.play([{...changes[0], breaks: 0}, ...changes.slice(1)], POLICIES[policy](world))
  return runs.join(' ')
}

test.each([
  ['oracle', 'B BC'],
  ['github', 'A AB ABC B BC'],
  ['zuul', 'A AB ABC B BC'],
  ['bors-ng', 'A BC'],
  ['vendor', 'A AB ABC A AB ABC B BC']
])('the model of %s follows its rule', (policy, expected) => {
  expect(runsOf(policy)).toBe(expected)
})

test('the oracle pays one run for each change', () => {
  expect(measure(TEAM, 'oracle', SMALL)).toMatchObject({runsPerLanded: 1, wronglyEjectedPer1000: 0})
})

test('a seed replays exactly, and another differs', () => {
  expect(measure(TEAM, 'batch', SMALL)).toEqual(measure(TEAM, 'batch', SMALL))
  expect(measure(TEAM, 'batch', {...SMALL, firstSeed: 2})).not.toEqual(measure(TEAM, 'batch', SMALL))
})

test('the report says when a target is missed', () => {
  const same = {meanMin: 30, p95Min: 60, runsPerLanded: 1, wronglyEjectedPer1000: 0}
  const rows: Row[] = WORKLOADS.flatMap(({name}) =>
    Object.keys(POLICIES).map(policy => ({workload: name, policy, ...same}))
  )
  expect(reportOf(rows)).toContain('| 1.000 (≤ 1) | 1.000 (≤ 0.65, **missed**) |')
})
