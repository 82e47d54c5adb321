import {expect, test} from '@jest/globals'
import {mergeToWaitFor, nextMergeStep, stepAfterUnknownOutcome} from '../../src/train/landing/background-merge.js'
import {MINUTE} from './rig.js'

const pending = {id: 'A', requestedAtMs: 10 * MINUTE}

test.each([
  ['not-merged', 10, 'wait'],
  ['not-merged', 129, 'wait'],
  ['not-merged', 130, 'forget'],
  ['as-tested', 10, 'record'],
  ['as-tested', 999, 'record'],
  ['untested', 10, 'freeze'],
  ['untested', 999, 'freeze']
] as const)('a merge asked for at minute 10, and seen %s at minute %i: %s', (observed, minute, step) => {
  expect(nextMergeStep(pending, observed, minute * MINUTE)).toBe(step)
})

test.each([
  ['B', 10, {id: 'A', untilMs: 15 * MINUTE}],
  ['B', 14, {id: 'A', untilMs: 15 * MINUTE}],
  ['B', 15, undefined],
  ['A', 10, undefined]
])('with the merge of A pending since minute 10, %s at minute %i waits for %j', (id, minute, wait) => {
  expect(mergeToWaitFor([{id: 'C', requestedAtMs: 0}, pending], id, minute * MINUTE)).toEqual(wait)
})

test.each([
  [1, true, 'retry-now'],
  [3, false, 'retry-now'],
  [4, true, 'retry-later'],
  [5, true, 'hold'],
  [4, false, 'hold']
])('after %i unknown outcomes, in the background %s: %s', (count, isInBackground, step) => {
  expect(stepAfterUnknownOutcome(count, isInBackground)).toBe(step)
})
