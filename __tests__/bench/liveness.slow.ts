import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {product} from '../../bench/product.js'
import {arrivals, MINUTE_MS, type Change} from '../../bench/workloads.js'
import {World} from '../../bench/world.js'

/** Every run that begins between two times fails on the same test. */
class WorldWithOutage extends World {
  outage = {fromMs: 0, untilMs: 0}

  start(changes: readonly Change[], gate: number, delayMs: number, onEnd: (failed: string[]) => void) {
    const isHit = this.nowMs >= this.outage.fromMs && this.nowMs < this.outage.untilMs
    return super.start(changes, gate, delayMs, failed => onEnd(isHit ? ['outage'] : failed))
  }
}

const workloads = fc.record({
  name: fc.constant('random'),
  perHour: fc.constantFrom(3, 20, 600),
  ciMinutes: fc.constantFrom([10], [10], [2, 10], [5, 10, 20]),
  atOnce: fc.constantFrom(1, 1, 2, 3, 6),
  defective: fc.constantFrom(0, 0.1, 0.5),
  flaky: fc.constantFrom(0, 0.1, 0.3),
  anonymous: fc.boolean()
})
const setups = fc.record({
  verify: fc.constantFrom('each' as const, 'batch' as const),
  paths: fc.boolean(),
  reruns: fc.constantFrom(0, 1, 1, 2),
  prerequisite: fc.boolean(),
  serial: fc.constantFrom(false, false, true)
})
const outages = fc.tuple(fc.nat(200), fc.constantFrom(0, 0, 5, 25, 200))
const seeded = {seed: 1, numRuns: 40, endOnFailure: true}

// The world throws if a defective change or an untested tree lands, or if a good change never does.
test('every good change lands, under any setting', () => {
  const property = fc.property(workloads, setups, outages, fc.nat(), (workload, setup, [from, minutes], seed) => {
    const world = new WorldWithOutage(workload, seed)
    world.outage = {fromMs: from * MINUTE_MS, untilMs: (from + minutes) * MINUTE_MS}
    const {waitsMs, good} = world.play(arrivals(workload, seed, 20), product(setup)(world))
    expect(waitsMs).toHaveLength(good)
  })
  fc.assert(property, seeded)
})

test('without flakes, no outage ejects a good change', () => {
  const property = fc.property(workloads, setups, outages, fc.nat(), (drawn, setup, [from, minutes], seed) => {
    const workload = {...drawn, flaky: 0}
    const world = new WorldWithOutage(workload, seed)
    world.outage = {fromMs: from * MINUTE_MS, untilMs: (from + minutes) * MINUTE_MS}
    const queue = product({...setup, reruns: Math.max(1, setup.reruns)})(world)
    expect(world.play(arrivals(workload, seed, 20), queue).wronglyEjected).toBe(0)
  })
  fc.assert(property, seeded)
})
