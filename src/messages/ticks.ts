/** Says in the log why a tick asks for another. */
import type {TickReason} from '../state/schema.js'

const WORDING: Record<TickReason, string> = {
  'commands-left': 'more commands are waiting',
  'requests-unchecked': 'some requests are yet to be checked',
  'new-activity': 'a request or a command has arrived',
  'base-moved': 'the base has moved',
  'run-ended': 'a run has ended',
  'run-failing': 'a job has failed',
  'job-passed': 'a job that failed in another run has passed',
  'run-lost': 'a run was lost',
  'runs-pending': 'runs are under way',
  'line-changed': 'an entry was held, moved or removed',
  'hold-ending': 'a hold is ending',
  landed: 'an entry has landed',
  'landing-called-off': 'a landing was called off',
  'landing-raced': 'a landing lost a race for the base',
  'landing-unconfirmed': 'the outcome of a landing is unknown',
  'notices-left': 'more pull requests are to be told',
  'quota-low': 'the rate limit is being waited out',
  'step-failed': 'this step failed, and may succeed next time',
  'job-ending': 'this job may be stopped at its time limit',
  upgraded: 'the previous release had work left'
}

export function describeNextTick(reasons: readonly TickReason[]): string {
  return `Another tick has been dispatched: ${reasons.map(reason => WORDING[reason]).join('; ')}.`
}
