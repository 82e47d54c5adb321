/** What the GitHub ports of one step are given. */
import type {Remote} from '../git/remote.js'
import type {Log, Repo} from '../ports.js'
import type {Api} from './api/client.js'

/** Keeps state documents: as artifacts of the current run, and for the later steps of the same job on its disk. */
export interface StateStorage {
  /** Returns the artifact's id. */
  upload(name: string, text: string, retentionDays: number): Promise<number>
  cachePut(digest: string, text: string): Promise<void>
  cacheGet(digest: string): Promise<string | undefined>
}

/** The workflow run that the step is part of. */
export interface ControllerRun {
  id: number
  attempt: number
  /** The workflow's file name. */
  workflow: string
  actor: string
  url: string
}

/** What a manual run asks for. */
export interface ManualInput {
  prs: string
  command: string
}

/** The trains that one workflow runs under the policy's `bases`. Their sessions in one step share it. */
export interface TrainGroup {
  /** The first is the lead, which is the default branch if that is among them. */
  bases: string[]
  /** The policy's globs. */
  patterns: string[]
  /** One tick serves them all, so it is dispatched once. */
  hasRequestedTick: boolean
}

/** What the GitHub ports of one step share. */
export interface Session {
  api: Api
  remote: Remote
  repo: Repo
  storage: StateStorage
  log: Log
  base: string
  defaultBranch: string
  run: ControllerRun
  manual?: ManualInput
  webhookUrl?: string
  group?: TrainGroup
  /** No earlier command is for this train, as the lead has found. So one that was long idle need not read them all. */
  commandsSinceMs?: number
}
