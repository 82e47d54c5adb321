import {describe, expect, test} from '@jest/globals'
import {order, protectNearlyDoneRuns} from '../../src/train/admission/order.js'
import {without} from '../../src/train/planning/propose.js'
import {entry, MINUTE, Rig, type Setting} from './rig.js'

const plan = (line: string, runs: string[], setting?: Setting) => new Rig(['- green 0-0', ...runs], setting).plan(line)
const runners = (count: number, more = {}): Setting => ({policy: {'max-prefixes': count, ...more}})
const FLAKY = ['f0', 'f1', 'f2', 'f3', 'f4']
const LONG_LINE = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ'

describe('a healthy line', () => {
  test('runs its first prefixes', () => {
    expect(plan('ABCD', [], runners(3))).toMatchObject({start: ['A', 'AB', 'ABC'], cancel: [], lands: []})
  })

  test('refills a runner as soon as it is free, and lands in order', () => {
    const runs = ['A pending 0', 'AB green 0-9', 'ABC pending 0']
    expect(plan('ABCDE', runs, runners(3))).toMatchObject({start: ['ABCD'], cancel: [], lands: []})
    expect(plan('ABC', ['A green 0-9', 'AB green 0-9', 'ABC pending 0']).lands).toEqual(['A', 'AB'])
  })

  test('cancels the runs of an entry that left', () => {
    expect(plan('B', ['A pending 0', 'AB pending 0'])).toMatchObject({start: ['B'], cancel: ['A', 'AB']})
  })

  test('tests the base only when told to', () => {
    expect(new Rig([]).plan('A').start).toEqual(['A'])
    expect(new Rig([], {gateBase: true}).plan('').start).toEqual(['-'])
  })

  test('gives a serial gate one prefix at a time', () => {
    expect(plan('ABC', [], {serial: ['test']}).start).toEqual(['A'])
  })

  test('builds a long line only as far as the next runs can reach', () => {
    expect(plan(LONG_LINE, [], runners(5)).built).toHaveLength(21)
    expect(plan(LONG_LINE, ['ABCDEFGHIJKLMNOPQR pending 0'], runners(5)).built).toHaveLength(24)
  })
})

describe('after a red', () => {
  const followers = ['AB pending 0', 'ABC pending 0']

  test('the chain without the suspect runs beside its rerun, and is its control', () => {
    const {start, cancel} = plan('ABC', ['A red:x 0-9', ...followers], {flaky: FLAKY})
    expect(start).toEqual(['B', 'A', 'BC'])
    expect(cancel).toEqual([])
  })

  test('the same test failing behind gives the followers’ runs to that chain', () => {
    const {start, cancel} = plan('ABC', ['A red:x 0-9', 'AB red:x 0-9', 'ABC pending 0'], {flaky: FLAKY})
    expect(start).toEqual(['B', 'A', 'BC'])
    expect(cancel).toEqual(['ABC'])
  })

  test('a known flaky test gets a rerun and disturbs nothing', () => {
    expect(plan('ABC', ['A red:f0 0-9', ...followers], {flaky: FLAKY})).toMatchObject({start: ['A'], cancel: []})
  })

  test('so does a red with a green behind it', () => {
    expect(plan('AB', ['A red:x 0-9', 'AB green 0-9']).start).toEqual(['A'])
  })

  test('with no follower, the prefix before is the control', () => {
    expect(plan('A', ['A red:x 0-9']).start).toEqual(['-', 'A'])
  })

  test('an incomplete run is sent again alone, and then beside a control', () => {
    expect(plan('A', ['A incomplete 0-9']).start).toEqual(['A'])
    expect(plan('A', ['A incomplete 0-9', 'A incomplete 9-18']).start).toEqual(['-', 'A'])
  })

  test('a prefix that holds a near certain suspect is not rerun for a flake of its own', () => {
    expect(plan('ABCD', ['A green 0-9', 'AB red:x 0-9', 'ABC red:x 0-9', 'ABCD red:x,y 0-9']).start).not.toContain(
      'ABCD'
    )
  })

  test('a failed job starts the detour before its run ends', () => {
    expect(plan('ABC', ['A pending 0 !2', ...followers])).toMatchObject({start: ['B', 'BC'], cancel: []})
  })

  test('a second suspect is left out too, even once the first has gone', () => {
    const runs = ['A red:x 0-9', 'AB red:x 0-9', 'ABC red:x,y 0-9']
    expect(plan('ABCD', runs, {flaky: FLAKY}).start).toContain('BD')
    expect(plan('BCD', runs, {flaky: FLAKY}).start).toEqual(['BC', 'B', 'BD', 'BCD'])
  })

  test('one runner serves the control, then the rerun', () => {
    const runs = ['A red:x 0-9']
    expect(plan('A', runs, runners(1)).start).toEqual(['-'])
    expect(plan('A', [...runs, '- pending 9'], runners(1))).toMatchObject({start: [], cancel: []})
    expect(plan('A', [...runs, '- green 9-18'], runners(1)).start).toEqual(['A'])
  })

  test('on a red base, the line is searched for a fix', () => {
    const runs = ['- red:x 1-5', '- red:x 5-9', 'A red:x 1-5', 'A red:x 5-9', 'AB red:x 1-9']
    expect(plan('ABC', runs, runners(1)).start).toEqual(['ABC'])
  })

  test('a detour leaves out the entries that need the suspect', () => {
    const chain = [entry('A'), entry('B', {}, ['A']), entry('C'), entry('D', {}, ['B'])]
    expect(without(chain, 'A').map(({id}) => id)).toEqual(['C'])
  })
})

describe('needs', () => {
  const gates = {lint: {workflow: 'lint.yml'}, test: {workflow: 'ci.yml', needs: ['lint']}}
  const starts = (runs: string[]) => plan('A', ['-/lint green 0-0', ...runs], {policy: {gates}}).start

  test('the costly gate waits for its prerequisite', () => {
    expect(starts([])).toEqual(['A/lint'])
    expect(starts(['A/lint pending 0'])).toEqual([])
    expect(starts(['A/lint green 0-1'])).toEqual(['A'])
  })

  test('a red prerequisite spares it', () => {
    expect(starts(['A/lint red:x 0-1'])).toEqual(['-/lint', 'A/lint'])
  })
})

describe('a fixer that has been moved down the line', () => {
  const moved = {why: 'unattributed', behind: 'A', atMs: 20}

  test.each([
    ['stays there', [moved], [], 'XAF'],
    ['stays there if the other fixer gave way before that', [moved], [{why: 'failed-fix', atMs: 10}], 'XAF'],
    ['returns when the other fixer gives way', [moved], [{why: 'failed-fix', atMs: 30}], 'FXA'],
    ['returns when it turns the base green', [moved, {why: 'fixer', atMs: 30}], [], 'XFA']
  ])('%s', (_, own, others, expected) => {
    const line = order([
      {...entry('X', {fixesBase: true, atMs: 1}), reorders: others},
      {...entry('F', {fixesBase: true, atMs: 2}), reorders: own},
      {...entry('A'), reorders: []}
    ])
    expect(line.map(({id}) => id).join('')).toBe(expected)
  })
})

describe('a priority entry', () => {
  function lineWith(runs: string[], request: object = {priority: true}, after: string[] = []) {
    const {history} = new Rig(['- green 0-20', ...runs])
    const entries = [entry('A', {}, after), entry('B'), entry('P', {atMs: 40 * MINUTE, ...request})]
    const line = protectNearlyDoneRuns(order(entries.map(each => ({...each, reorders: []}))), history)
    return line.map(({id}) => id).join('')
  }

  test.each([
    ['goes first when nothing runs', [], 'PAB'],
    ['passes runs that have just begun', ['A pending 35', 'AB pending 36'], 'PAB'],
    ['spares a run that is about to end', ['A pending 25', 'AB pending 36'], 'APB'],
    ['keeps that place as time goes on', ['A green 25-45', 'AB dropped 36', 'AP pending 40'], 'APB'],
    ['spares a whole span', ['AB pending 25'], 'ABP'],
    ['does not wait for a red', ['A red:x 25-45', 'AB pending 25'], 'PAB'],
    ['does not give way once it is running', ['A green 15-35', 'P pending 40'], 'PAB']
  ])('%s', (_, runs, expected) => {
    expect(lineWith(runs)).toBe(expected)
  })

  test('stays ahead of an entry that needs it', () => {
    expect(lineWith(['A pending 25'], {priority: true}, ['P'])).toBe('PAB')
  })

  test('spares nothing if it fixes the base', () => {
    expect(lineWith(['A pending 25'], {priority: true, fixesBase: true})).toBe('PAB')
  })
})
