/** Takes over the reruns that people and other workflows start, so that they are judged like the train's own. */
import type {Rerun} from '../../ports.js'
import {isFailure} from '../../train/attempts.js'
import {parseEntryRef, type Attempt} from '../../train/model.js'
import type {Tick} from '../tick.js'

/** Each look costs a request, so only this many failures are looked at, from the front of the line. */
const LOOKS_MAX = 5

/** Adds a pending attempt for the rerun, which takes over the branch. */
export function adoptRerun(tick: Tick, earlier: Attempt, {run, startedAtMs}: Rerun): Attempt {
  const {nonce, gate, key, parentKey, base, commit, tree, parent, isControl, revertOf, members, ref, limitMs} = earlier
  const attempt: Attempt = {
    ...{nonce, gate, key, parentKey, base, commit, tree, parent, isControl, revertOf, members, ref, limitMs},
    state: 'pending',
    cases: [],
    flaky: [],
    run,
    requestedAtMs: Math.max(startedAtMs, earlier.requestedAtMs)
  }
  earlier.ref = undefined
  tick.state.attempts.push(attempt)
  tick.emit({
    type: 'started',
    prefix: members.map(each => parseEntryRef(each).id),
    gate,
    url: run.url,
    outcome: 'rerun'
  })
  return attempt
}

/** Looks for reruns of those of `attempts` that failed, and that the train has not followed with a run of its own. */
export async function followReruns(tick: Tick, attempts: readonly Attempt[] = tick.state.attempts): Promise<void> {
  const {gates, host} = tick.ports
  const isStanding = (attempt: Attempt): boolean =>
    isFailure(attempt) &&
    attempt.ref !== undefined &&
    !attempt.owesCancel &&
    attempt.members.every(member => tick.tracked(parseEntryRef(member).id)) &&
    tick.state.attempts.findLast(({key}) => key === attempt.key) === attempt
  const standing = attempts.filter(isStanding).sort((a, b) => a.members.length - b.members.length)
  for (const failed of host.throttle() ? [] : standing.slice(0, LOOKS_MAX)) {
    const rerun = await gates.findRerun?.(failed)
    if (rerun) adoptRerun(tick, failed, rerun)
  }
}
