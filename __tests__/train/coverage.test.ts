import {describe, expect, test} from '@jest/globals'
import {blame} from '../../src/train/blame/blame.js'
import {ranCase, withCoverage} from '../../src/train/coverage.js'
import {evidenceOf} from '../../src/train/evidence.js'
import {isRemovedBy} from '../../src/train/removed-tests.js'
import {failureHandlersOf} from '../../src/workflow/failure-handlers.js'
import {parseWorkflow} from '../../src/workflow/parse.js'
import {workflow} from '../support/train.js'
import {Rig} from './rig.js'

/** What the last of these runs records, if it ends green with these tests. */
function recorded(runs, passed) {
  const {policy, history} = new Rig(runs)
  const [gate] = policy.gates
  const cases = passed.map(id => ({id, status: 'passed'}))
  const observation = {kind: 'exit', exitCode: 0, reports: [{file: 'r.xml', verdict: 'green', cases}]}
  return withCoverage(evidenceOf(gate, observation), {gate, observation}, history.attempts.at(-1), history.attempts)
}

describe('what a green records', () => {
  const many = Array.from({length: 5000}, (_, index) => `t${index}`)

  test('of a large suite, it is bounded, and exact for the cases that are failing elsewhere', () => {
    const green = recorded(['A red:t4999,gone 0-1', 'B pending 0'], many)
    expect(['t4999', 'gone', 't4998'].map(id => ranCase(green, {id}))).toEqual([true, false, undefined])
    expect(JSON.stringify(green).length).toBeLessThan(4000)
  })

  test('of a small suite, it is whole', () => {
    const green = recorded(['B pending 0'], ['x'])
    expect(['x', 'y'].map(id => ranCase(green, {id}))).toEqual([true, false])
  })

  test('a failure that no report lists when it passes counts as run', () => {
    const rig = new Rig(['A red:x 0-1', 'B pending 0'])
    const failed = (rig.history.attempts[0].cases = [{id: 'cart.test.js (outside any test)'}])[0]
    const [gate] = rig.policy.gates
    const observation = {kind: 'exit', exitCode: 0, reports: []}
    const green = withCoverage(
      evidenceOf(gate, observation),
      {gate, observation},
      rig.history.attempts[1],
      rig.history.attempts
    )
    expect(ranCase(green, failed)).toBe(true)
  })
})

test('a later green that may have passed the failed test earns one more run, and no reorder', () => {
  const verdictAfter = (...runs) => {
    const rig = new Rig(['AB green 0-5', 'A red:x 0-10', '- green 10-20', 'A red:x 10-20', ...runs])
    rig.history.attempts[0].ran = {passed: [], missed: [], isWhole: false}
    return blame(rig.prefixes('AB'), rig.history, rig.nowMs, rig.policy)[1].verdict
  }
  expect(verdictAfter()).toMatchObject({kind: 'suspect', rerun: true})
  expect(verdictAfter('A red:x 20-30')).toMatchObject({kind: 'at-fault', reason: 'culprit'})
})

test('a control with a later entry is no proof while the parent has not run the case, since that entry may be the fix', () => {
  const verdictAfter = parent => {
    const rig = new Rig([parent, 'A red:x 10-20', 'B green 20-30', 'A red:x 20-30'])
    return blame(rig.prefixes('A', 'B'), rig.history, rig.nowMs, rig.policy)[1].verdict
  }
  expect(verdictAfter('- green 0-5')).toMatchObject({kind: 'at-fault'})
  expect(verdictAfter('- green:x 0-5')).toMatchObject({kind: 'suspect', control: true, revert: true})
})

test.each([
  ['another entry', 'B@h', {test: 'x', other: 'B'}],
  ['an earlier head of the same entry', 'A@moved', undefined]
])('a test that no control runs, and that also fails for %s', (_, member, undecided) => {
  const runs = ['B red:x 0-10', 'A red:x 0-10', '- green:x 10-20', 'A red:x 10-20']
  const rig = new Rig(runs, {reorders: {A: [], B: []}})
  rig.history.attempts[0].members = [member]
  rig.history.attempts[2].revertOf = 'A@h'

  const {verdict} = blame(rig.prefixes('A'), rig.history, rig.nowMs, rig.policy)[1]
  expect(verdict).toMatchObject({kind: 'at-fault', proof: {isUnconfirmed: true}, undecided})
})

test.each([
  ['cart.test.js › cart › adds up', {path: 'cart.test.js', before: "it('adds up')", after: ''}, true],
  ['tests/test_cart.py::test_total[2-3]', {path: 'tests/test_cart.py', before: 'def test_total(a):', after: ''}, true],
  ['com.shop.CartTest.addsUp', {path: 'CartTest.java', before: 'void addsUp() {}'}, true],
  ['shop.TestTotal/empty_cart', {path: 'cart_test.go', before: 'func TestTotal(t *testing.T)', after: ''}, true],
  ['cart.test.js › adds 1 and 2', {path: 'cart.test.js', before: "it.each(rows)('adds %d and %d')"}, true],
  ['cart.test.js › adds up', {path: 'cart.test.js', before: "it('adds up')", after: "it('adds up', more)"}, false],
  ['cart.test.js › adds up', {path: 'README.md', before: 'Old.', after: 'New.'}, false]
])('whether %s is removed by %j', (id, change, isRemoved) => {
  expect(isRemovedBy([change], id)).toBe(isRemoved)
})

test.each([
  ['failure()', true],
  ['failure() || cancelled()', true],
  ['(success() || failure()) && env.CHANGED', false],
  ['!(failure() || cancelled()) && env.CHANGED', false],
  ["(needs.build.result == 'failure' || needs.build.result == 'success') && env.CHANGED", false],
  ["contains(needs.*.result, 'failure')", true],
  ["needs.unit.result != 'success'", true],
  ["!cancelled() && steps.changes.outputs.src == 'true'", false],
  ["needs.changes.result == 'success' && needs.changes.outputs.src", false],
  ["needs.build.result != 'failure' && needs.changes.outputs.src", false],
  ["!contains(needs.*.result, 'failure') && needs.changes.outputs.src", false]
])('whether a step with the condition %s runs only on a failure', (condition, isHandler) => {
  const text = workflow({test: {steps: [{if: condition, run: 'exit 1'}]}})
  expect(failureHandlersOf(parseWorkflow('ci.yml', text)).steps).toEqual(
    isHandler ? [{job: 'test', step: 'Run exit 1'}] : []
  )
})
