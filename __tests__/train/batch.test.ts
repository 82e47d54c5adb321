import {describe, expect, test} from '@jest/globals'
import {POLICY_PATH} from '../../src/policy/policy.js'
import {entry, Rig, type Setting} from './rig.js'

function rig(runs: string[], runners = 5, setting: Setting = {}) {
  return new Rig(['- green 0-0', ...runs], {policy: {verify: 'batch', 'max-prefixes': runners}, ...setting})
}
const slots = (keys: string[]) => keys.map(key => key.length).sort((a, b) => a - b)
const history = (ejected: number) => ({recent: {landed: 100 - ejected, ejected}})
const LINE = 'ABCDEFGHIJKLMNOPQRST'

describe('a later green', () => {
  test('lands entries that are untested, pending or red once, and ends their runs', () => {
    const runs = ['AB pending 0', 'ABC red:x 0-9', 'ABCD green 0-9']
    expect(rig(runs).plan('ABCD')).toMatchObject({lands: ['ABCD'], start: [], cancel: ['AB']})
  })

  test('lands none of them with verify: each', () => {
    expect(new Rig(['A pending 0', 'AB green 0-9']).plan('AB').lands).toEqual([])
  })

  test('does not carry an entry that is red twice', () => {
    expect(rig(['A red:x 0-9', 'A red:x 9-18', 'AB green 0-19']).plan('AB').lands).toEqual([])
  })

  test('does not reach past a new policy, which gets a run of its own', () => {
    const {lands, start} = rig(['AB green 0-9'], 5, {edits: {A: [POLICY_PATH]}}).plan('AB')
    expect({lands, start}).toEqual({lands: [], start: ['A']})
  })

  test('does not carry a declared fixer', () => {
    const {lands, start} = rig(['AB green 0-9']).plan([entry('A', {fixesBase: true}), entry('B')])
    expect({lands, start}).toEqual({lands: [], start: ['A']})
  })

  test('lands nothing from a detour', () => {
    expect(rig(['A red:x 0-9', 'B green 9-18', 'A pending 9']).plan('AB').lands).toEqual([])
  })
})

describe('spans', () => {
  test.each([
    [4, [1, 2, 3, 4]],
    [8, [2, 4, 6, 8]],
    [12, [3, 6, 9, 12]],
    [20, [5, 10, 15, 20]]
  ])('grow with a backlog of %i', (length, expected) => {
    expect(slots(rig([], 5, history(2)).plan(LINE.slice(0, length)).start)).toEqual(expected)
  })

  test('shrink as more entries are ejected', () => {
    expect(slots(rig([], 5, history(20)).plan(LINE).start)).toEqual([2, 4, 6, 8, 10])
    expect(slots(rig([], 5, history(40)).plan(LINE).start)).toEqual([2, 4, 6, 7])
  })

  test('are not filled in while their run is under way', () => {
    expect(rig(['ABCD pending 0']).plan('ABCDE')).toMatchObject({start: ['ABCDE'], cancel: []})
  })
})

describe('a red span', () => {
  const flaky = ['f0', 'f1', 'f2', 'f3', 'f4']

  test('is searched in parallel', () => {
    expect(rig(['ABCD red:x 0-9'], 5, {flaky}).plan('ABCD').start).toEqual(expect.arrayContaining(['A', 'AB', 'ABC']))
  })

  test('is only rerun if a known flaky test failed', () => {
    expect(rig(['ABCD red:f0 0-9'], 2, {flaky}).plan('ABCD').start).toContain('ABCD')
  })

  test('lands its green part, and goes round the first red', () => {
    const runs = ['ABCD red:x 0-9', 'A green 9-18', 'AB red:x 9-18', 'ABC pending 9']
    const {lands, start, cancel} = rig(runs, 5, {flaky}).plan('ABCD')
    expect({lands, cancel}).toEqual({lands: ['A'], cancel: ['ABC']})
    expect(start).toEqual(['AC', 'AB', 'ACD'])
  })

  test('gets the run that blame is waiting for', () => {
    expect(rig(['ABC red:x 0-9', 'ABC red:x 9-18'], 5).plan('ABC').start).toContain('AB')
  })
})
