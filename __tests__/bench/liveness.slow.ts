import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {product} from '../../bench/product.js'
import {arrivals, MINUTE_MS} from '../../bench/workloads.js'
import {World} from '../../bench/world.js'

/** Twenty changes. Every start of the first job between two times fails on the same test. */
function play(workload, setup, [from, minutes], seed) {
  const changes = arrivals(workload, seed, 20)
  const world = new World(workload, seed, changes)
  const fault = {kind: 'new', name: 'outage', isLogged: true}
  world.luck.outages = [{fromMs: from * MINUTE_MS, untilMs: (from + minutes) * MINUTE_MS, gate: 0, job: 0, fault}]
  return {...world.play(product(setup)(world)), sometimes: changes.filter(({defect}) => defect?.kind === 'sometimes')}
}

const workloads = fc.record({
  name: fc.constant('random'),
  perHour: fc.constantFrom(3, 20, 600),
  ciMinutes: fc.constantFrom([10], [10], [2, 10], [5, 10, 20]),
  atOnce: fc.constantFrom(1, 1, 2, 3, 6),
  defective: fc.constantFrom(0, 0.1, 0.5),
  flaky: fc.constantFrom(0, 0.1, 0.3),
  jobs: fc.constantFrom([1], [0.25, 0.5, 1])
})
const setups = fc.record({
  verify: fc.constantFrom('each' as const, 'batch' as const),
  paths: fc.boolean(),
  names: fc.constantFrom('reports', 'logs', 'jobs'),
  strict: fc.constantFrom(false, false, true),
  reruns: fc.constantFrom(0, 1, 1, 2),
  prerequisite: fc.boolean(),
  serial: fc.constantFrom(false, false, true)
})
const outages = fc.tuple(fc.nat(200), fc.constantFrom(0, 0, 5, 25, 200))
const seeded = {seed: 1, numRuns: 200, endOnFailure: true}

// The world throws if an untested tree lands, or if a good change never does.
test('every good change lands under any setting, and no defect that always fails', () => {
  const property = fc.property(workloads, setups, outages, fc.nat(), (workload, setup, outage, seed) => {
    const {waitsMs, defects, escaped, sometimes} = play(workload, setup, outage, seed)
    expect(waitsMs).toHaveLength(20 - defects)
    expect(escaped).toBeLessThanOrEqual(sometimes.length)
  })
  fc.assert(property, seeded)
})

// A defect that fails only sometimes is a flake to the changes behind it.
test('without flakes, no outage ejects a good change', () => {
  const property = fc.property(workloads, setups, outages, fc.nat(), (workload, setup, outage, seed) => {
    const played = play({...workload, flaky: 0}, {...setup, reruns: Math.max(1, setup.reruns)}, outage, seed)
    fc.pre(played.sometimes.length === 0)
    expect(played.wronglyEjected).toBe(0)
  })
  fc.assert(property, seeded)
})
