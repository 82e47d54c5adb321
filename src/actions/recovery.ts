/** After a step has failed for a cause that may pass: keeps what it has found out, and asks for another tick. */
import {hasCode, TrainError, type Problem} from '../errors.js'
import {createGitHubPorts} from '../github/ports.js'
import type {Session} from '../github/session.js'
import type {GitHubStore} from '../github/store/store.js'

/** Failures that may be gone by the next tick. */
const TRANSIENT = ['github-unavailable', 'git-failed', 'state-save-failed']
const FAILURES_MAX = 3

const isTransient = (problems: readonly Problem[]): boolean => problems.every(({code}) => TRANSIENT.includes(code))

/**
 * A step that fails skips `land`, which would have asked for the next tick, so it asks itself. The failure is counted in
 * the state first, and so a lasting one cannot start ticks without end.
 */
export async function tickAfterFailure(session: Session, problems: readonly Problem[]): Promise<boolean> {
  if (!isTransient(problems)) return false
  const {store, host} = createGitHubPorts(session)
  try {
    if ((await store.abandon()) > FAILURES_MAX) return false
    await host.requestTick(['step-failed'])

    return true
  } catch (error) {
    // The hourly tick remains, and the step's own failure is the one to report.
    if (error instanceof TrainError) return false
    throw error
  }
}

/**
 * For a train whose failure does not end the job. Counts the failure in its state, by which the later steps pass it
 * over, and tells its pull requests what someone must put right.
 */
export async function setAside(session: Session, problems: readonly Problem[]): Promise<void> {
  // `tickAfterFailure` has counted those.
  if (isTransient(problems)) return
  const {store, notifier} = createGitHubPorts(session)
  for (const effect of [
    () => store.abandon(),
    () => problems.some(({code}) => code === 'rate-limited') || notifier.showFailure(problems)
  ]) {
    try {
      await effect()
    } catch (error) {
      // The step's own failure is the one to report.
      if (!(error instanceof TrainError)) throw error
    }
  }
}

/** Runs a step. If a rate limit ends it, what its requests have bought is saved, which needs no quota. */
export async function keepingFindings<T>(store: GitHubStore, dryRun: boolean, step: () => Promise<T>): Promise<T> {
  try {
    return await step()
  } catch (error) {
    if (dryRun || !hasCode(error, 'rate-limited')) throw error
    await store.saveFindings().catch((failure: unknown) => {
      // The rate limit is the failure to report.
      if (!(failure instanceof TrainError)) throw failure
    })
    throw error
  }
}
