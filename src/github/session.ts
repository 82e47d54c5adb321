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
}
