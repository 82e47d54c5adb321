import {TrainError, type Problem} from '../errors.js'
import {createGitHubPorts} from '../github/ports.js'
import type {Session} from '../github/session.js'
import {GitHubStore} from '../github/store/store.js'

/** Failures that the next try may well not meet. */
const TRANSIENT = ['github-unavailable', 'git-failed', 'state-save-failed']
const FAILURES_MAX = 3

/**
 * A step that fails skips `land`, which would have asked for the next tick, so it asks itself. The failure is counted in
 * the state first, and so a lasting one cannot start ticks without end.
 */
export async function tickAfterFailure(session: Session, problems: readonly Problem[]): Promise<boolean> {
  if (!problems.every(({code}) => TRANSIENT.includes(code))) return false
  try {
    if ((await new GitHubStore(session).abandon()) > FAILURES_MAX) return false
    await createGitHubPorts(session).host.requestTick()
    session.log.info('Another tick has been dispatched to try again.')
    return true
  } catch (error) {
    // The hourly tick remains, and the step's own failure is the one to report.
    if (error instanceof TrainError) return false
    throw error
  }
}
