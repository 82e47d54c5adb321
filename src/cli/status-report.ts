/** Collects the data for `merge-train status` from a train's saved state. */
import {readTrain, type SavedTrain} from '../github/maintenance.js'
import {readText} from '../local/files.js'
import {localStatus} from '../local/maintenance.js'
import {openLocalRepo} from '../local/preflight.js'
import type {NotLanded} from '../local/result.js'
import {FileStore} from '../local/store.js'
import {plainQuote} from '../messages/events.js'
import {explainLocally} from '../messages/local.js'
import {explain, type Explanation} from '../messages/reasons.js'
import type {Document, EntryStatus, Landed, TrainEvent} from '../state/schema.js'
import type {Flake, Reason} from '../train/model.js'
import {findGitHubTarget, requireBase, withTempClone, type TargetFlags} from './find-train.js'

const FREEZES = ['frozen', 'freeze-window', 'tree-mismatch']

export type Explained = Reason & Explanation
export type ExplainedEntry = Omit<EntryStatus, 'reason'> & {reason?: Explained}

/** What `status --json` prints. */
export interface StatusReport {
  train: 'github' | 'local'
  repository?: string
  base: string
  /** `none`: nothing has been saved yet. `gone`: the artifact has expired or was deleted. */
  state: 'saved' | 'none' | 'gone'
  savedAtMs?: number
  status: 'idle' | 'running' | 'held' | 'frozen' | 'interrupted' | 'unknown'
  /** The workflow run or process that is running a tick now. */
  tick?: {run: number; url: string} | {pid: number}
  hold?: Explained
  line: ExplainedEntry[]
  waiting: ExplainedEntry[]
  /** Newest first. */
  landed: Landed[]
  /** Worst first. */
  flakes: Flake[]
  /** The branches that `add` has asked a local train for, and that have no outcome yet. */
  queued?: string[]
  /** The ejections of a local train's latest run. On GitHub, they are reported on the pull requests. */
  ejected?: NotLanded[]
  /** Oldest first. */
  events: TrainEvent[]
}

type Contents = Pick<StatusReport, 'hold' | 'line' | 'waiting' | 'landed' | 'flakes'>

function contentsOf(
  {board, landed, flakes}: Pick<Document, 'board' | 'landed' | 'flakes'>,
  wording: (reason: Reason) => Explanation
): Contents {
  const explained = (reason?: Reason): Explained | undefined => reason && {...reason, ...wording(reason)}
  const placeOf = (entryStatus: EntryStatus): ExplainedEntry => ({
    ...entryStatus,
    reason: explained(entryStatus.reason)
  })
  return {
    hold: explained(board.hold),
    line: board.line.map(placeOf),
    waiting: board.waiting.map(placeOf),
    landed: landed.toReversed(),
    flakes
  }
}

function statusOf({hold, line, waiting}: Contents, {tick}: SavedTrain, isGone: boolean): StatusReport['status'] {
  if (hold) return FREEZES.includes(hold.code) ? 'frozen' : 'held'
  if (isGone) return 'unknown'
  if (line.length > 0 || tick) return 'running'
  return waiting.length > 0 ? 'held' : 'idle'
}

function githubReport(repository: string, base: string, snapshot: SavedTrain): StatusReport {
  const {stateRef, document, tick} = snapshot
  const state = document ? 'saved' : stateRef?.artifact ? 'gone' : 'none'
  const {board = {line: [], waiting: []}, landed = [], flakes = [], events = []} = document ?? {}
  // The train's own freeze is kept in the ref, so it is known even when the artifact is gone.
  const hold = stateRef?.checkpoint.freeze?.reason ?? board.hold
  const contents = contentsOf({board: {...board, hold}, landed, flakes}, reason => explain(reason, plainQuote))
  const status = statusOf(contents, snapshot, state === 'gone')
  const savedAtMs = stateRef?.artifact?.savedAtMs
  return {train: 'github', repository, base, state, savedAtMs, status, tick, ...contents, events}
}

async function readLocalReport(flags: TargetFlags): Promise<StatusReport> {
  const local = await localStatus(flags)
  const {base, status, pid, queued, ejected} = local
  const {paths} = await openLocalRepo(flags)
  const state = (await readText(paths.state)) === undefined ? 'none' : 'saved'
  const {events} = (await FileStore.load(paths.state, base)).read()
  const tick = pid === undefined ? undefined : {pid}
  return {train: 'local', base, state, status, tick, ...contentsOf(local, explainLocally), queued, ejected, events}
}

/** Reads the train's saved state, and changes nothing. */
export async function fetchStatusReport(flags: TargetFlags): Promise<StatusReport> {
  const target = await findGitHubTarget(flags)
  if (!target) return readLocalReport(flags)
  return withTempClone(target, 'read', async train => {
    const snapshot = await readTrain(train)
    if (!snapshot.stateRef) await requireBase(train)
    return githubReport(target.repository, train.base, snapshot)
  })
}
