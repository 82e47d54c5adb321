/** What a kind of gate must provide to run on GitHub. drivers.ts has the table of kinds. */
import type {Problem} from '../../errors.js'
import type {Gate} from '../../policy/policy.js'
import type {Context, Progress, ReusableRun, Started} from '../../ports.js'
import type {Attempt, Prefix, Run} from '../../train/model.js'
import type {Configs} from '../config/files.js'
import type {PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'
import type {Cache} from '../store/cache.js'
import type {SavedReports} from '../store/saved-reports.js'
import type {Poller} from './poller.js'

/** Reads a file of the commit or checkout that is being checked. */
export type ReadFile = (path: string) => Promise<Uint8Array | undefined>

/** A driver keeps no state of its own. Whatever lasts between its calls is in here. */
export interface DriverContext extends Context {
  session: Session
  configs: Configs
  pulls: PullReader
  poller: Poller
  cache: Cache
  reports: SavedReports
}

export interface GateAttempt<G extends Gate = Gate> {
  gate: G
  attempt: Attempt
}

/** A driver reports what it observes and never judges it: the steps do that, by the same rules for every kind. */
export interface GateDriver<G extends Gate> {
  /** The workflow files that the gate names, if any. GitHub must know them and have them enabled. */
  workflows(gate: G): string[]
  /** What in the repository's files would keep the gate from running. It makes no request, so `doctor` runs it too. */
  check(gate: G, readFile: ReadFile): Promise<Problem[]>
  /** Whether the gate can test only one prefix at a time. */
  isSerial(gate: G, context: DriverContext): Promise<boolean>
  /** The attempt's branch has been pushed already. */
  start(gate: G, attempt: Attempt, context: DriverContext): Promise<Started>
  /** Gets all pending attempts of this kind at once, so that they can share requests. One result for each. */
  poll(pending: readonly GateAttempt<G>[], context: DriverContext): Promise<Progress[]>
  /** Whether `retry` can repeat just the failed part of this attempt. */
  canRetry(failed: Attempt): boolean
  /** Returns the run to expect, or undefined if GitHub refuses. */
  retry(attempt: Attempt, context: DriverContext): Promise<Run | undefined>
  /** The pull request's own run, if the gate allows it and that run provably tested this prefix. */
  reusePullRun(gate: G, prefix: Prefix, context: DriverContext): Promise<ReusableRun | undefined>
}
