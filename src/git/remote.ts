/** The interface for reading and updating a remote repository's refs. */

/** A change to a ref on the remote. It is a compare-and-swap. */
export interface RefUpdate {
  ref: string
  /** Undefined deletes the ref. */
  to: string | undefined
  /** What the ref must be now. Undefined: it must not exist. */
  expect: string | undefined
}

export type PushOutcome =
  | {kind: 'done'}
  /** The ref was not what was expected. */
  | {kind: 'stale'}
  /** With `mayPass`, the server could not decide, and the same push may be taken later. */
  | {kind: 'refused'; detail: string; mayPass?: true}
  /** The credentials may not push at all. */
  | {kind: 'denied'; detail: string}
  /** The connection failed, so the ref may or may not have moved. */
  | {kind: 'unknown'; detail: string}

export interface PushOptions {
  /** All are updated or none. */
  atomic?: boolean
  dryRun?: boolean
  /** It is not repeated if the server fails, since the caller must first check that it is still wanted. */
  once?: boolean
}

/** The refs of the repository that the train serves. */
export interface Remote {
  defaultBranch(): Promise<string>
  /** Full names to commit ids. A pattern is a full name, or ends in `/*`. */
  list(pattern: string): Promise<Map<string, string>>
  /** Returns one outcome for each update. */
  push(updates: readonly RefUpdate[], options?: PushOptions): Promise<PushOutcome[]>
  /** Makes a commit that has no files and no parents, only this message. */
  writeMessageCommit(message: string): Promise<string>
  /** The message of such a commit. */
  readCommitMessage(commit: string): Promise<string>
}
