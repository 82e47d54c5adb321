import {describe, expect, test} from '@jest/globals'
import {backOffMs} from '../../src/train/attempts.js'
import {blame} from '../../src/train/blame/blame.js'
import {flakesSeenIn, knownFlaky, withOccurrences} from '../../src/train/blame/flakes.js'
import type {Verdict} from '../../src/train/model.js'
import {nextAction} from '../../src/train/blame/next-action.js'
import {MINUTE, Rig, type Setting} from './rig.js'

function inWords(verdict: Verdict) {
  const words: string[] = [verdict.kind]
  if (verdict.kind === 'pending' && verdict.failing) words.push('failing')
  if (verdict.kind === 'reorder') words.push(verdict.why, ...(verdict.behind ? ['behind', verdict.behind] : []))
  if (verdict.kind === 'at-fault') words.push(verdict.reason, ...verdict.proof.cases.map(({id}) => id))
  if (verdict.kind === 'at-fault' && !verdict.final) words.push('not final')
  if ('rerun' in verdict && verdict.rerun) words.push('rerun')
  if ('control' in verdict && verdict.control) words.push('control')
  return words.join(' ')
}

/** `chains` holds the line, then any alternative chains. The verdicts are by prefix. */
function judge(chains: string, runs: string[], setting?: Setting) {
  const rig = new Rig(runs, setting)
  const [line, ...alternatives] = chains.split(' ')
  const all = blame(rig.prefixes(line, ...alternatives), rig.history, rig.nowMs, rig.policy)
  const action = nextAction(rig.prefixes(line).slice(1), all)
  const onTest = all.filter(({gate}) => gate === 'test')
  const verdicts = Object.fromEntries(onTest.map(({prefix, verdict}) => [prefix.tree || '-', inWords(verdict)]))
  return {verdicts, action, ejects: action?.kind === 'eject' ? action.entry.id : undefined}
}

type Row = [name: string, chains: string, runs: string[], verdicts: Record<string, string>, setting?: Setting]

function table(title: string, rows: Row[]) {
  describe(title, () => {
    for (const [name, chains, runs, expected, setting] of rows) {
      test(name, () => {
        const {verdicts, ejects} = judge(chains, runs, setting)
        expect(verdicts).toMatchObject(expected)
        const atFault = Object.entries(expected).find(([, words]) => /^at-fault(?!.*not final)/.test(words))
        expect(ejects).toBe(atFault?.[0].slice(-1))
      })
    }
  })
}

const BASE = '- green 0-1'
const ONCE = [BASE, 'A red:x 1-10']
const TWICE = [...ONCE, 'A red:x 10-20']
const CONTROL = '- green 10-20'
const MIXED = [...ONCE, 'A red:y 10-20', CONTROL]
const GAPS = [BASE, 'A incomplete 1-10', 'A incomplete 10-20', 'A incomplete 20-30']
const RED_BASE = ['- red:x 0-10', '- red:x 10-20']
const reruns = (count: number): Setting => ({policy: {reruns: count}})
const reorder = (why: 'unattributed' | 'unstable' | 'fixer', id = 'A', at = 30): Setting => ({
  reorders: {[id]: [{why, atMs: at * MINUTE}]}
})

// prettier-ignore
table('the table', [
  ['nothing has run', 'A', [], {'-': 'untested', A: 'untested'}],
  ['a cancelled run says nothing', 'A', ['A dropped 0-5'], {A: 'untested'}],
  ['a run is under way', 'AB', ['A pending 0', 'AB pending 0 !3'], {A: 'pending', AB: 'pending failing'}],
  ['green', 'A', ['A green 0-10'], {A: 'green'}],
  ['green after a red', 'A', [...ONCE, 'A green 10-20'], {A: 'green'}],
  ['a green expires', 'A', ['A green 0-10'], {A: 'untested'}, {now: 11 + 24 * 60}],
  ['an entry that the gate does not read', 'AB', ONCE, {AB: 'unaffected'}, {reads: {test: 'A'}}],
  ['red as the prefix before is', 'AB', [...ONCE, 'AB red:x 1-10'], {A: 'suspect rerun control', AB: 'inherited'}],
  ['red on one more case than the prefix before', 'AB', [...ONCE, 'AB red:x,y 1-10'], {AB: 'suspect rerun'}],
  ['red for the first time', 'A', ONCE, {A: 'suspect rerun control'}],
  ['the rerun and the control are under way', 'A', [...ONCE, '- pending 10', 'A pending 10'], {A: 'suspect'}],
  ['red twice, and so is the base', 'A', [...TWICE, '- red:x 10-20'], {'-': 'suspect rerun', A: 'inherited'}],
  ['red twice, and so is the prefix before', 'AB', ['A green 0-9', 'AB red:x 1-10', 'AB red:x 10-20', 'A red:x 10-20'],
    {A: 'green', AB: 'inherited control'}],
  ['red twice, and so is the chain without it', 'AB B', [...TWICE, 'B red:x 10-20'], {A: 'suspect rerun control'}],
  ['red twice, yet a later prefix is green', 'ABC', [...TWICE, CONTROL, 'ABC green 1-10'],
    {A: 'reorder unattributed behind C'}],
  ['red once, and a later prefix is green', 'AB', [...ONCE, 'AB green 1-10'], {A: 'suspect rerun control'}],
  ['an entry is unattributed only once', 'AB', [...TWICE, CONTROL, 'AB green 1-10'], {A: 'at-fault culprit x'},
    reorder('unattributed')],
  ['red twice with no case in common', 'A', MIXED, {A: 'suspect rerun'}],
  ['red twice on a known flaky test', 'A', [...TWICE, CONTROL], {A: 'suspect rerun'}, {flaky: ['x']}],
  ['a known flaky test is red three times', 'A', [...TWICE, CONTROL, 'A red:x 20-30'], {A: 'at-fault culprit x'},
    {flaky: ['x']}],
  ['a flaky test does not hide a real one', 'A', [BASE, 'A red:x,y 1-10', 'A red:x,y 10-20', CONTROL],
    {A: 'at-fault culprit x y'}, {flaky: ['x']}],
  ['three unlike reds', 'AB', [...MIXED, 'A red:z 20-30'], {A: 'reorder unstable behind B'}],
  ['an unstable entry starts afresh', 'A', [...MIXED, 'A red:z 20-30'], {A: 'suspect rerun'}, reorder('unstable')],
  ['three more unlike reds', 'A', [BASE, 'A red:x 30-40', '- green 40-50', 'A red:y 40-50', 'A red:z 50-60'],
    {A: 'at-fault unstable x y z'}, reorder('unstable')],
  ['red twice, control green', 'A', [...TWICE, CONTROL], {A: 'at-fault culprit x'}],
  ['the chain without it is a control', 'AB B', [...TWICE, 'B green 10-20'], {A: 'at-fault culprit x'}],
  ['incomplete once', 'A', GAPS.slice(0, 2), {A: 'suspect rerun'}],
  ['incomplete twice', 'A', GAPS.slice(0, 3), {A: 'suspect rerun control'}],
  ['incomplete three times, control green', 'A', [...GAPS, '- green 20-30'], {A: 'at-fault incomplete'}],
  ['incomplete three times, and so is the base', 'A', [...GAPS, '- incomplete 20-30'], {A: 'inherited'}],
  ['red outranks incomplete', 'A', [...GAPS, '- green 20-30', 'A red:x 30-40', 'A red:x 40-50'], {A: 'at-fault culprit x'}]
])

// prettier-ignore
table('controls', [
  ['a green from before the failure is none', 'A', TWICE, {A: 'suspect rerun control'}],
  ['nor is one that began before it', 'AB B', [...TWICE, 'B green 9-19'], {A: 'suspect rerun control'}],
  ['one may begin at the first failed job', 'A', [BASE, 'A red:x 1-10 !3', '- green 3-12', 'A red:x 10-20'],
    {A: 'at-fault culprit x'}],
  ['a pending one is waited for', 'A', [...TWICE, '- pending 10'], {A: 'suspect'}],
  ['so is a run that may clear the entry', 'A', [...TWICE, CONTROL, 'A pending 20'], {A: 'suspect'}],
  ['one that lacks an earlier slot is none', 'ABC C', ['A green 0-9', 'AB red:x 1-10', 'AB red:x 10-20', 'C green 10-20'],
    {AB: 'suspect rerun control'}],
  ['followers count only on a green parent', 'AB B', ['A red:x 1-10', 'A red:x 10-20', 'B green 10-20'],
    {A: 'suspect rerun control'}],
  ['followers do not count on a parent that failed since', 'AB B', [...TWICE, 'B green 10-20', '- red:y 10-20'],
    {A: 'suspect rerun control'}],
  ['a parent that flaked after a green control is run again', 'AB',
    ['A green 0-9', 'AB red:x 1-10', 'A green 10-15', 'AB red:x 10-20', 'A red:y 15-20'], {AB: 'suspect control'}],
  ['one that the same tick began a moment later counts', 'A', [...TWICE, '- green 10.2-20'], {A: 'at-fault culprit x'}],
  ['an entry ahead that is red on another gate may take the failure with it', 'AB',
    ['A green 0-9', 'AB red:x 1-10', 'A green 10-20', 'AB red:x 10-20', 'A/lint red:y 0-9'],
    {AB: 'at-fault culprit x not final'},
    {policy: {gates: {test: {workflow: 'ci.yml'}, lint: {workflow: 'lint.yml'}}}}]
])

// prettier-ignore
table('an outage that ends', [
  ['between the rerun and the control', 'A', [...TWICE, '- green 21-30'], {A: 'suspect rerun'}],
  ['after the rerun failed a job, and before it ended', 'A', [...ONCE, 'A red:x 10-20 !10.2', '- green 10.5-25'],
    {A: 'suspect rerun'}],
  ['after the rerun began, and before it failed', 'A', [...TWICE, '- green 15-25'], {A: 'suspect rerun'}],
  ['does not save an entry that fails once more', 'A', [...TWICE, '- green 21-30', 'A red:x 30-40'],
    {A: 'at-fault culprit x'}],
  ['excuses the failures that the base shared', 'A', [...TWICE, '- red:x 10-20', '- green 20-30'], {A: 'suspect rerun'}],
  ['excuses a run that began before the base recovered', 'A',
    [...TWICE, '- red:x 10-20', '- green 20-30', 'A red:x 25-35'], {A: 'suspect rerun'}],
  ['excuses the whole line', 'ABC', [...ONCE, 'AB red:x 1-10', 'ABC red:x 1-10', '- red:x 10-20', '- green 20-30'],
    {A: 'suspect rerun', AB: 'suspect rerun', ABC: 'suspect rerun'}],
  ['leaves later failures to count', 'A',
    [...ONCE, '- red:x 10-20', '- green 20-30', 'A red:x 30-40', '- green 40-50', 'A red:x 40-50'], {A: 'at-fault culprit x'}],
  ['after three incomplete runs', 'A', [...GAPS, '- green 31-40'], {A: 'suspect rerun'}],
  ['after three incomplete runs, with no reruns', 'A', [...GAPS, '- green 31-40'], {A: 'suspect rerun'}, reruns(0)]
])

// prettier-ignore
table('failures are counted for a head', [
  ['across a move of the base', 'A', ['o green 0-1', 'oA red:x 1-10', '- green 10-20', 'A red:x 10-20'],
    {A: 'at-fault culprit x'}],
  ['but not on other cases', 'A', ['o green 0-1', 'oA red:y 1-10', '- green 10-20', 'A red:x 10-20'],
    {A: 'suspect rerun control'}],
  ['nor where the old base failed alike', 'A', ['o green 0-1', 'oA red:x 1-10', 'o red:x 5-9', CONTROL, 'A red:x 10-20'],
    {A: 'suspect rerun control'}],
  ['nor where the old base was untested', 'A', ['oA red:x 1-10', CONTROL, 'A red:x 10-20'], {A: 'suspect rerun control'}],
  ['nor before a green that held it', 'A', ['o green 0-1', 'oA red:x 1-5', 'oAB green 5-9', CONTROL, 'A red:x 10-20'],
    {A: 'suspect rerun control'}],
  ['and new content is always run', 'A', ['o green 0-1', 'oA red:x 1-10', 'oA red:x 10-20', CONTROL], {A: 'untested'}]
])

// prettier-ignore
table('a red base', [
  ['holds, and backs off', 'A', [...RED_BASE, 'A red:x 0-10', 'A red:x 10-20'], {'-': 'broken', A: 'inherited'}, {now: 24}],
  ['is tried again, and so is slot 1', 'AB', [...RED_BASE, 'A red:x 0-10', 'A red:x 10-20', 'AB red:x 0-10'],
    {'-': 'broken rerun', A: 'inherited rerun', AB: 'inherited'}, {now: 25}],
  ['backs off for longer each time', 'A', [...RED_BASE, '- red:x 25-30'], {'-': 'broken'}, {now: 39}],
  ['is green again after one green', 'A', [...RED_BASE, '- green 25-30'], {'-': 'green'}],
  ['ejects nobody for a failure of its own', 'A', [...RED_BASE, 'A red:x,y 0-10', 'A red:x,y 10-20'], {A: 'suspect'}],
  ['moves the entry that turns green to slot 1', 'ABC', [...RED_BASE, 'A red:x 0-10', 'AB green 0-10', 'ABC green 0-10'],
    {AB: 'reorder fixer', ABC: 'green'}],
  ['moves it only once', 'AB', [...RED_BASE, 'A red:x 0-10', 'AB green 0-10'], {AB: 'green'}, reorder('fixer', 'B')],
  ['lets slot 1 land on its own green', 'A', [...RED_BASE, 'A green 0-10'], {A: 'green'}],
  ['takes no green from before it broke for a fix', 'AB',
    ['AB green 0-5', '- green 1-6', 'A red:x 7-10', '- red:x 10-20', '- red:x 20-30'], {AB: 'green'}],
  ['is also one that keeps measuring nothing', 'A', ['- incomplete 0-1', '- incomplete 1-2', '- incomplete 2-3'],
    {'-': 'broken'}]
])

describe('a fixer that is first again after giving way', () => {
  const turns = (at: number) => [
    {why: 'fixer' as const, atMs: 0},
    {why: 'failed-fix' as const, atMs: at * MINUTE}
  ]
  const reorders = {A: turns(21), B: turns(22)}
  const runs = [...RED_BASE, 'A red:y 0-10', 'A red:y 10-20']

  test.each([
    ['23-24', 'reorder failed-fix'],
    ['15-20', 'suspect']
  ])('gives way to a green of another fixer at %s only if it is new', (times, verdict) => {
    expect(judge('AB B', [...runs, `B green ${times}`], {reorders, now: 24}).verdicts.A).toBe(verdict)
  })

  test.each([
    [24, 'suspect'],
    [25, 'suspect rerun control']
  ])('is run again when due, though a control without its test has passed: minute %i', (now, verdict) => {
    const rig = new Rig(['- green:y 10-11', ...runs], {reorders, now})
    rig.history.attempts[0].revertOf = 'A@h'
    expect(inWords(blame(rig.prefixes('AB'), rig.history, rig.nowMs, rig.policy)[1].verdict)).toBe(verdict)
  })
})

// prettier-ignore
table('the reruns setting', [
  ['0 still wants a control', 'A', ONCE, {A: 'suspect control'}, reruns(0)],
  ['0 ejects on one red beside it', 'A', [...ONCE, CONTROL], {A: 'at-fault culprit x'}, {...reruns(0), flaky: ['x']}],
  ['0 takes one red base for broken', 'A', [...ONCE, '- red:x 10-20'], {'-': 'broken'}, reruns(0)],
  ['2 runs a third time', 'A', [...TWICE, CONTROL], {A: 'suspect rerun'}, reruns(2)],
  ['2 ejects on the third red', 'A', [...TWICE, CONTROL, 'A red:x 20-30'], {A: 'at-fault culprit x'}, reruns(2)],
  ['2 gives a known flaky test a fourth run', 'A', [...TWICE, CONTROL, 'A red:x 20-30'], {A: 'suspect rerun'},
    {...reruns(2), flaky: ['x']}]
])

describe('rulings', () => {
  test('the proof names the failures and the control', () => {
    const proof = {failures: [{nonce: 'A red:x 1-10'}, {nonce: 'A red:x 10-20'}], control: {nonce: CONTROL}}
    expect(judge('A', [...TWICE, CONTROL]).action).toMatchObject({kind: 'eject', proof})
  })

  test('a detour condemns nobody', () => {
    const {verdicts, action} = judge('AB B', [BASE, 'B red:x 1-10', 'B red:x 10-20', CONTROL])
    expect(verdicts.B).toBe('at-fault culprit x')
    expect(action).toBeUndefined()
  })

  test('nobody is ejected while the base is broken', () => {
    const {verdicts, action} = judge('AB', [...RED_BASE, 'AB red:y 1-10', 'A green 10-20', 'AB red:y 10-20'])
    expect(verdicts.AB).toBe('at-fault culprit y')
    expect(action).toBeUndefined()
  })

  test('back-off doubles, and stays under an hour', () => {
    expect([0, 1, 2, 3, 4, 2000].map(holds => backOffMs(holds) / MINUTE)).toEqual([5, 10, 20, 40, 55, 55])
  })
})

describe('flake history', () => {
  const seen = (runs: string[]) => {
    const {attempts} = new Rig(runs).history
    return flakesSeenIn(attempts[attempts.length - 1], attempts).map(({id}) => id)
  }

  test.each([
    ['reds before a green on the same content', ['A red:x 0-1', 'A red:y 1-2', 'A green 2-3'], ['x', 'y']],
    ['no red on other content', ['AB red:x 0-1', 'A green 2-3'], []],
    ['no red twice', ['A red:x 0-1', 'A green 1-2', 'A green 2-3'], []],
    ['nothing while it stays red', ['A red:x 0-1', 'A red:y 1-2'], []],
    ['no outage', ['A red:x 0-1', 'A red:x 1-2', '- red:x 1-2', 'A green 2-3'], []],
    ['no run in which everything failed', ['A red:a,b,c,d,e,f,g,h,i,j,k 0-1', 'A green 2-3'], []]
  ])('records %s', (_, runs, expected) => {
    expect(seen(runs)).toEqual(expected)
  })

  test('counts sightings, worst first, and forgives after 30 days', () => {
    const day = 24 * 60 * MINUTE
    const early = withOccurrences([], [{id: 'x'}, {id: 'y'}], 'test', 0)
    const history = withOccurrences(early, [{id: 'y'}], 'test', 2 * day)
    expect(history.map(({id, count}) => `${id}${count}`)).toEqual(['y2', 'x1'])
    expect([...knownFlaky(history, 31 * day)]).toEqual(['y'])
  })

  test('forgets the flakes seen longest ago when it is full', () => {
    const many = Array.from({length: 200}, (_, index) => ({id: `t${index}`}))
    const history = withOccurrences(withOccurrences([], [{id: 'old'}], 'test', 0), many, 'test', 1)
    expect(history.map(({id}) => id)).toEqual(many.map(({id}) => id))
  })
})
