/** Finds a test that fails for two unrelated entries while no control runs it. The base may well be what is broken. */
import {coversFailure, failingStreak, groupBy, isGreen, isRed} from '../attempts.js'
import {isNamedTest, ranCase} from '../coverage.js'
import {parseEntryRef, type Attempt, type History, type Proof, type UndecidedTest} from '../model.js'
import type {AttemptIndex} from './attempt-index.js'

/** Whether each gate that failed the test has passed it since, which shows that it is not broken for everyone. */
export function isDecided(test: string, attempts: readonly Attempt[]): boolean {
  const reds = attempts.filter(({cases}) => cases.some(({id}) => id === test))
  const passes = attempts.filter(run => isGreen(run) && ranCase(run, {id: test}) === true)
  return (
    passes.length > 0 &&
    [...groupBy(reds, ({gate}) => gate)].every(([gate, [first]]) =>
      passes.some(run => run.gate === gate && run.requestedAtMs >= (first?.requestedAtMs ?? 0))
    )
  )
}

/** For an unconfirmed proof: one of its tests that also fails for another entry in the train, without this one. */
export function undecidedTest(
  {failures, cases}: Proof,
  attemptIndex: AttemptIndex,
  {reorders: inTrain, attempts: stored}: History
): UndecidedTest | undefined {
  const last = failures.at(-1) as Attempt
  const {gate} = last
  // Entries are compared by id, as the train itself can move an entry's head.
  const idsIn = ({members}: Attempt): string[] => members.map(member => parseEntryRef(member).id)
  const ids = idsIn(last)

  const attempts = attemptIndex.attempts.filter(attempt => attempt.gate === gate)
  // A hold is lifted on the stored attempts, expired ones included, so it must not begin on fewer.
  const ofGate = stored.filter(attempt => attempt.gate === gate)
  const tests = cases.filter(failed => isNamedTest(failed) && !isDecided(failed.id, ofGate))
  for (const red of attempts.filter(isRed)) {
    const other = idsIn(red).at(-1)
    const test = tests.find(({id}) => red.cases.some(failed => failed.id === id))
    if (!test || !other || ids.includes(other) || idsIn(red).includes(ids.at(-1) ?? '')) continue
    const before = attemptIndex.ofKey(red.parentKey)
    const isOwn = (red.members.length === 1 || before.some(isGreen)) && !before.some(run => coversFailure(run, red))

    if (isOwn && inTrain.has(other) && failingStreak(attemptIndex.ofKey(red.key)).includes(red))
      return {test: test.id, other}
  }
  return undefined
}
