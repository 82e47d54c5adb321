export const POLICY_PATH = '.github/merge-train.yml'
export const WORKFLOWS_FOLDER = '.github/workflows'
/** The workflow that runs `command` gates on GitHub. */
export const RUNNER_WORKFLOW = 'merge-train-gate.yml'

export type MergeMethod = 'merge' | 'squash' | 'rebase'
export type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun'

/** Exactly one of `workflow` and `command` is set. */
export interface Gate {
  name: string
  workflow?: string
  command?: string
  inputs: Record<string, string>
  jobs: string[]
  maySkip: string[]
  mayFail: string[]
  artifacts: string[]
  records: string[]
  mustRun: string[]
  paths: string[]
  pathsIgnore: string[]
  passEnv: string[]
  incompleteExitCodes: number[]
  needs: string[]
  timeoutMs: number
  /** How long evidence counts. */
  reuseMs: number
  /** Evidence belongs to a commit instead of its tree. */
  byCommit: boolean
  reusePrRun: boolean
}

export interface FreezeWindow {
  days: Weekday[]
  /** Minutes after midnight. A window whose end is not after its start ends on the next day. */
  fromMinute: number
  toMinute: number
  timeZone: string
  reason?: string
}

/** A value in a file. `pattern` is the text around it, with `{version}` or `{commit}` in its place. */
export interface Field {
  path: string
  /** Absent for a submodule, whose value is its commit. */
  pattern?: string
  /** How many places hold it, from the top of the file. */
  matches: number
}

export type Bump = 'major' | 'minor' | 'patch'

export interface Stamp {
  /** The first one's value is the version. */
  versions: Field[]
  bump: Bump
  changelog?: {path: string; fragments: string; heading: string}
}

/** How this repository consumes another. */
export interface UpstreamConfig {
  /** `owner/name`, in lower case. */
  repository: string
  /** Absent where only the order matters. */
  pin?: Field
  /** By default, that repository's default branch. */
  branch?: string
  preview: boolean
  needsGoAhead: boolean
}

export interface Policy {
  gates: Gate[]
  mergeMethod: MergeMethod
  landVia: 'api' | 'push'
  verify: 'each' | 'batch'
  maxPrefixes: number
  reruns: number
  afterLand: string[]
  bots: string[]
  forks: boolean
  readmit: boolean
  freezeWindows: FreezeWindow[]
  squashMessage: 'repository' | 'title' | 'title-and-description'
  deleteBranches: boolean
  dashboard: boolean
  budget: {entryMinutes?: number; dayMinutes?: number}
  /** For how long after a fixer is asked for others may ride behind it. */
  rideBehindFixerMs?: number
  upstreams: UpstreamConfig[]
  stamp?: Stamp
}

/** The file in `.github/workflows` that runs a gate on GitHub. */
export function workflowOf(gate: Gate): string {
  return gate.workflow ?? RUNNER_WORKFLOW
}

export function declaresReports(gate: Gate): boolean {
  return gate.records.length > 0 || gate.artifacts.length > 0
}
