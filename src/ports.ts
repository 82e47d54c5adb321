/**
 * What the steps need from the world, by role. src/github and src/local each implement all of it. Ports return facts,
 * and never change the state.
 */
import type {Problem} from './errors.js'
import type {Gate, MergeMethod, Policy} from './policy/policy.js'
import type {Board, Checkpoint, Cursor, Landed, PartialSpan, TickReason, TrainEvent} from './state/schema.js'
import type {DeepReadonly, ReadonlyState, State} from './state/state.js'
import type {Candidate} from './train/admission/admit.js'
import type {Change, Graph, OpenChange} from './train/admission/shared-commits.js'
import type {Observation, SoFar} from './train/evidence.js'
import type {TreeChange, TreeFile} from './train/file-tree.js'
import type {Attempt, Entry, Prefix, Proof, Reason, Run, RunWait} from './train/model.js'

export interface Ports {
  clock: Clock
  log: Log
  host: Host
  repo: Repo
  store: Store
  changes: Changes
  gates: Gates
  lander: Lander
  notifier: Notifier
  /** Absent where there are no pull requests. */
  stacks?: Stacks
  /** Without it, each step parses anew the files that `packages` and `reach` need. */
  importCache?: ImportCache
}

export interface Clock {
  nowMs(): number
  sleep(ms: number): Promise<void>
  /** Twelve hexadecimal digits that have not been given before. */
  nonce(): string
}

/** Lines may hold untrusted text. The implementation keeps it text. */
export interface Log {
  info(line: string): void
  warn(line: string): void
  /** What the log calls a change. Without this, an id of digits is shown as a pull request's number. */
  naming?: (id: string) => string
}

/** What most ports need to know of the tick that calls them. */
export interface Context {
  policy: Policy
  state: ReadonlyState
  /** The tip of the base. */
  baseCommit: string
}

/** The place where the train runs. */
export interface Host {
  readonly base: string
  /** Never cached. */
  baseTip(): Promise<string>
  /** The policy at a commit of the base. Throws with every problem of the policy. */
  policyAt(commit: string): Promise<Policy>
  /**
   * Finds every problem of the setup, the policy's included, and changes nothing. Without `state` the train is idle,
   * and the check must be cheap.
   */
  check(baseCommit: string, state?: ReadonlyState): Promise<Problem[]>
  /**
   * What a commit that is not on the base yet would break, given that its own `policy` is valid. `underTest` keeps
   * today's gates from starting on it, and `afterLanding` would stop the train. Absent where neither can happen.
   */
  checkChange?(
    commit: string,
    policy: Policy,
    context: Context
  ): Promise<Record<'underTest' | 'afterLanding', Problem[]>>
  /** Why the train should do no optional work for now. */
  throttle(): Reason | undefined
  /** Whether an `after-land` workflow is meant for another base, from whose policy this one's was copied. */
  isForOtherBase?(workflow: string, baseCommit: string): Promise<boolean>
  dispatchAfterLand(workflow: string): Promise<void>
  /** Arranges for another tick. False if that is left to someone else. */
  requestTick(reasons: readonly TickReason[]): Promise<boolean>
}

export interface Commit {
  id: string
  tree: string
  parents: string[]
}

export interface Built {
  commit: string
  tree: string
}

export type Combined = Built | {conflicts: string[]}

export interface FileEdit {
  path: string
  /** Undefined deletes the file. */
  content: Uint8Array | {submodule: string} | undefined
}

/** Git objects. Nothing here moves a branch. */
export interface Repo {
  /** Makes these commits readable, and returns those that cannot be had. */
  fetch(commits: readonly string[]): Promise<string[]>
  commit(id: string): Promise<Commit>
  /** Newest first, from `tip` back to just after `stop`. Undefined if `stop` is not among its recent first parents. */
  firstParents(tip: string, stop: string): Promise<Commit[] | undefined>
  /** The commits that lead to `heads` and are not on `base`. */
  graph(base: string, heads: readonly string[]): Promise<Graph>
  readFile(commit: string, path: string): Promise<Uint8Array | undefined>
  files(tree: string): Promise<TreeFile[]>
  changedFiles(from: string, to: string, folder?: string): Promise<string[]>
  /** As `changedFiles`, with both versions of each file. */
  diff(from: string, to: string): Promise<TreeChange[]>
  /** Reads these blobs in bulk, in any order. One that is larger than `bytesMax` comes without its content. */
  readBlobs(oids: readonly string[], bytesMax: number): AsyncIterable<{oid: string; content?: Uint8Array}>
  /** Readies `combine` for these heads on this base. With `union`, the base's `merge=union` attributes are obeyed. */
  prepare(base: string, heads: readonly string[], options: {union: boolean}): Promise<void>
  /** Puts an entry on top of a commit in the shape of a merge method. Equal arguments give the same commit. */
  combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined>
  /** A commit of the train's own, which never lands. Equal arguments give the same commit. */
  commitTree(tree: string, parents: readonly string[], details: {message: string; atMs: number}): Promise<string>
  /** A copy of a commit with other files, and perhaps other parents. Equal arguments give the same commit. */
  amend(commit: string, edits: readonly FileEdit[], parents?: readonly string[]): Promise<Built>
}

/** Keeps what was parsed from blobs. A small part is rewritten often, so that the large one seldom has to be. */
export interface ImportCache {
  /** Undefined if the part is lost, which costs only time. */
  read(part: 'main' | 'recent'): Promise<string | undefined>
  write(part: 'main' | 'recent', text: string): Promise<void>
}

export interface OpenedState {
  state: State
  /** The stored document was gone, so the state has only what the checkpoint kept. */
  rebuilt: boolean
}

/** Keeps the state, and lets one tick at a time work on it. */
export interface Store {
  /** The checkpoint alone, cheaply. Undefined before the first save. */
  peek(): Promise<Checkpoint | undefined>
  /** Changes nothing. Throws `busy` while another tick has the train.  */
  open(): Promise<OpenedState>
  /** Takes the train, before any effect. Throws `busy` if another tick got in first. */
  claim(): Promise<void>
  /** Saves what has changed. Throws `busy` if another tick has taken the train. */
  save(state: ReadonlyState): Promise<void>
  /** Saves, and lets the next tick in at once. */
  release(state: ReadonlyState): Promise<void>
  /** Whether this very tick has released the train already. */
  isReleased(): boolean
}

/** A candidate as its host sees it. The steps add what git and the state know. */
export type RequestedChange = Omit<Candidate, 'contains' | 'alreadyApplied' | 'reorders'> & {
  /** The head that was asked for, if the host may have rebased it since. */
  rebasedFrom?: string
}

export interface ChangeList {
  asked: RequestedChange[]
  /** Every open change for this base, asked for or not, oldest first. */
  open: OpenChange[]
  /** Why changes that the state tracks are asked for no longer. */
  departed: {id: string; reason: Reason}[]
  /** A freeze that a person can see and lift. */
  freeze?: Reason
  /** Not even a fixer may pass that freeze. */
  stopsFixers?: boolean
  /** A change may be able to ride behind a fixer, but no run says what the base fails on. */
  lacksBaseCases?: boolean
}

export interface CommandResults {
  /** How far commands have now been read. */
  cursor: Cursor | undefined
  /** A writer has ended the freeze. A comment that ends one in the state stays unread until the state has none. */
  unfreeze: boolean
  /** There were too many for one step. */
  hasMore: boolean
}

/** The changes that people have asked to land. */
export interface Changes {
  /** Whether anything is asked of a train that has been idle. Cheap. */
  hasRequests(checkpoint: DeepReadonly<Checkpoint> | undefined): Promise<boolean>
  /** Carries out and acknowledges the requests and commands that have arrived. */
  processCommands(context: Context): Promise<CommandResults>
  read(context: Context): Promise<ChangeList>
  /** As `read` would be once this run's own request had been recorded. It is for a dry run, which records none. */
  preview(context: Context): Promise<ChangeList>
  /** Looks afresh, just before a landing. Returns why one of these entries may not land now. */
  confirm(entries: readonly Entry[], context: Context): Promise<{id: string; reason: Reason} | undefined>
  /** Returns whether someone has asked for something since the state was saved. Cheap, as it is called repeatedly. */
  pollActivity(context: Context): Promise<boolean>
}

/** The next execution of a run, which someone other than the train has started. */
export interface Rerun {
  run: Run
  startedAtMs: number
}

/**
 * `waitedUntilMs` is for a run that the port itself kept waiting. Its timeout, and blame, count from then. `ranMs` is
 * for how long at least one job has been executing, if the host has just looked.
 */
export type Progress =
  | {
      kind: 'running'
      run?: Run
      failedAtMs?: number
      waitedUntilMs?: number
      ranMs?: number
      waitsFor?: RunWait
      soFar?: SoFar
    }
  | {
      kind: 'ended'
      run?: Run
      observation: Observation
      endedAtMs: number
      failedAtMs?: number
      minutes: number
      stillRunning?: boolean
      waitedUntilMs?: number
      /** As `Attempt.isShared`. */
      isShared?: boolean
      ranMs?: number
      /** For a rerun: when it began. That is before the train asked for it, if someone else was first. */
      rerunBeganAtMs?: number
      rerun?: Rerun
      /** It was cancelled, and no run of another prefix can have done that. */
      isUngrouped?: boolean
    }
  /** The run does not exist and never will. It is started again, and counts against nobody. */
  | {kind: 'lost'}
  /** The host has put off reading the run, to save its quota. It may have ended, so it cannot be called overdue. */
  | {kind: 'unread'}
  /** The run has ended, and the host fails to give its result. */
  | {kind: 'unreadable'}

export type Started =
  /** Without a run, the outcome is unknown and `poll` finds it by its nonce. */
  | {kind: 'started'; run?: Run}
  | {kind: 'failed'; detail: string}
  /** The host will not take this content, because of an entry's workflow files. */
  | {kind: 'forbidden'; detail: string}
  /** The host will not take it for some other reason, such as a rule. That says nothing of the content. */
  | {kind: 'refused'; detail: string; reason?: Reason}

export interface ReusableRun {
  run: Run
  endedAtMs: number
  observation: Observation
}

/** Runs the gates. */
export interface Gates {
  /** The gates that can run only one prefix at a time. */
  serialGates(context: Context): Promise<Set<string>>
  /** Warns if the host's quota cannot keep up with the runs that the policy asks for. */
  checkQuota?(context: Context): Promise<Problem[]>
  /** The branch on which an attempt will run, if the host needs one. */
  refFor(attempt: Readonly<Attempt>, context: Context): string | undefined
  /** Starts attempts that are saved as pending, in order. One result for each. Those with one `ref` share a start. */
  start(attempts: readonly Readonly<Attempt>[], context: Context): Promise<Started[]>
  /** Whether `retry` can repeat just the failed part of this attempt's run. */
  canRetry(failed: Readonly<Attempt>, context: Context): boolean
  /** Starts the execution that `attempt.run` numbers. Returns the run to expect, or undefined if the host refuses. */
  retry(attempt: Readonly<Attempt>, context: Context): Promise<Run | undefined>
  /** Whether someone has repeated the run of an attempt that had ended. Absent where nobody can. */
  findRerun?(failed: Readonly<Attempt>): Promise<Rerun | undefined>
  /** A finished run from outside the train that provably tested this prefix with this gate, if the gate allows one. */
  reusePullRun(gate: Gate, prefix: Prefix, context: Context): Promise<ReusableRun | undefined>
  /** Looks at pending attempts. One result for each. */
  poll(attempts: readonly Readonly<Attempt>[], context: Context): Promise<Progress[]>
  /** Waits until a poll is worthwhile, for `maxMs` at most. */
  pause(maxMs: number): Promise<void>
  cancel(attempt: Readonly<Attempt>, context: Context): Promise<void>
  /** Removes what the train made for any attempt but these. */
  prune(keep: readonly Readonly<Attempt>[], context: Context): Promise<void>
}

export type Merged =
  | {kind: 'merged'; commit: string}
  /** Nothing happened, and it is worth trying again at once. */
  | {kind: 'raced'}
  /** Nothing happened. `reason` becomes the entries' hold. `awaitsStatus`: the train's own status may not count yet. */
  | {kind: 'refused'; reason: Reason; awaitsStatus?: boolean}
  /** It may or may not have happened. */
  | {kind: 'unknown'; detail: string}

export interface Unmergeable {
  entry: Entry
  /** The host's word for its state. */
  detail: string
}

/** Puts entries on the base. */
export interface Lander {
  /** `move`: the base is moved to the prefix's commit. `merge`: the host makes its own commit for each entry. */
  mode(policy: Policy): 'move' | 'merge'
  /** The entries that the host does not expect to merge. It may pass them, as `land` does, and if it finds none they stay passed. */
  findUnmergeable?(entries: readonly Entry[]): Promise<Unmergeable[]>
  /** Lands `entries`, which take the base from `from` to the content of `prefix`. In `merge` mode there is one. */
  land(entries: readonly Entry[], prefix: Prefix, from: string, context: Context): Promise<Merged>
  /** The commit as which the host says that a change was merged. */
  mergedAs(change: Change): Promise<string | undefined>
  /** Takes back whatever would let a change land, after a landing that did not happen. */
  retract(change: Change): Promise<void>
  /** Tidies up after a landing: dependent changes, the branch. It may be called again. */
  finish(landed: Landed, context: Context): Promise<void>
}

export type Moved =
  | {kind: 'moved'}
  /** Perhaps nothing happened, and it is worth trying again later. */
  | {kind: 'delayed'; detail: string}
  /** The train may not push there, so a person has to. */
  | {kind: 'refused'; detail: string}

/** What stacks and pins need of a host. */
export interface Stacks {
  /** Why the train may not push to the entry's branch, or would leave the entry worse off by it. */
  pushBlocker(entry: Entry): Promise<string | undefined>
  /** Pushes a commit to the entry's branch under a lease, having noted that its request covers that commit too. */
  moveHead(entry: Entry, to: string, why: 'restack' | 'pin'): Promise<Moved>
  /** Notes that the entry's request covers the head to which the host has rebased `from`. */
  followHead(entry: Pick<Entry, 'id' | 'head' | 'request'>, from: string): Promise<void>
  /** Whether the host merges this change in the background, and so may do it long after the request. */
  mergesLate(change: Change): Promise<boolean>
  /** The heads that this one has replaced under one request. */
  formerHeads(head: string): string[]
  /** Whether a commit of another repository contains `ancestor`. Undefined if the host will not say. */
  upstreamContains(repository: string, commit: string, ancestor: string): Promise<boolean | undefined>
}

/** An entry's way out of the train, other than by landing. */
export interface Removal {
  entry: Entry
  reason: Reason
  /** For an ejection by a gate. */
  blame?: {gate: string; prefix: Prefix; proof: Proof}
}

export interface Publication {
  board: Board
  /** The events by which entries landed or left, of which their changes have not been told. */
  outbox: readonly TrainEvent[]
  /** The events of this step. */
  events: readonly TrainEvent[]
}

export interface Published {
  /** The ids in the outbox that are dealt with. */
  delivered: readonly string[]
  /** When to show what was left over: at once, or `later` because the host's quota is low. */
  rest?: 'next-tick' | 'later'
}

/** Tells people what the train does. */
export interface Notifier {
  /** Ends the entry's request and says why. Once this returns, `read` no longer lists that request. */
  remove(removal: Removal, context: Context): Promise<void>
  /** Makes a freeze visible. Returns a handle for `isLifted`. */
  freeze(reason: Reason): Promise<string | undefined>
  isLifted(handle: string): Promise<boolean>
  /** Tells the changes of a span that was cut short that `gate` fails on the base. It may be called again. */
  reportPartialSpan?(span: PartialSpan, gate: string): Promise<void>
  /** Shows the train, and tells the changes in the outbox. */
  publish(publication: Publication, context: Context): Promise<Published>
}
