/** The policy as the rest of the code sees it: validated, with defaults filled in and durations in milliseconds. */

export const POLICY_PATH = '.github/merge-train.yml'
/** The label that asks for a landing. */
export const LABEL = 'merge-train'
export const WORKFLOWS_FOLDER = '.github/workflows'
/** The workflow that runs `command` gates on GitHub. */
export const RUNNER_WORKFLOW = 'merge-train-gate.yml'

export type MergeMethod = 'merge' | 'squash' | 'rebase'
export type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun'

/** What every kind of gate has. docs/policy.md describes the keys that these fields come from. */
export interface GateBase {
  name: string
  /** Globs of the test reports. */
  records: string[]
  mustRun: string[]
  /** Undefined unless the policy sets it, as is `retriesInReport`, so that older evidence keeps its keys. */
  quarantine?: string[]
  retriesInReport?: true
  paths: string[]
  pathsIgnore: string[]
  /** Unlike `paths`, it leaves out the files that no gate claims. Undefined unless the policy sets it. */
  onlyPaths?: string[]
  /** Workspace packages, and globs of source files. The gate reads them and what they depend on. Undefined unless set. */
  packages?: string[]
  reach?: string[]
  needs: string[]
  timeoutMs: number
  /** The policy sets no `timeout`, so time-limits.ts decides when a run has taken too long. */
  hasDefaultTimeout?: true
  /** How long a result stays valid. */
  reuseMs: number
  /** A result is valid only for the commit that was tested, not for others with the same tree. */
  byCommit: boolean
}

/** Dispatches one of the repository's own workflows, and is judged by its jobs. */
export interface WorkflowGate extends GateBase {
  kind: 'workflow'
  /** A file name in `.github/workflows`. */
  workflow: string
  inputs: Record<string, string>
  jobs: string[]
  maySkip: string[]
  mayFail: string[]
  artifacts: string[]
  reusePrRun: boolean
  /** A skipped job is excused if it did not run for the entries' own heads either. */
  skips?: 'as-on-pull-requests'
}

/** Runs a shell command, and is judged by its exit code. */
export interface CommandGate extends GateBase {
  kind: 'command'
  command: string
  /** Runs before `command`, in a shell of its own. */
  setup?: string
  passEnv: string[]
  incompleteExitCodes: number[]
}

/** A check that the base's rules require. With `appId`, only that App's report counts. */
export interface RequiredCheck {
  name: string
  appId?: number
}

/** Lets the repository's CI start by itself, and is judged by the statuses and check runs that it reports. */
export interface ChecksGate extends GateBase {
  kind: 'checks'
  /** Patterns of names, or the base's required checks. */
  checks: string[] | 'required'
  /** What `required` stands for. The host fills it in, so a change of the rules makes older results void. */
  required?: RequiredCheck[]
  /** What starts the CI: the push of a branch, or a draft pull request from that branch. */
  via: 'branch' | 'pull-request'
  maySkip: string[]
  mayFail: string[]
  artifacts: string[]
}

export type Gate = WorkflowGate | CommandGate | ChecksGate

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
  /** How many occurrences are the value, counted from the top of the file. */
  matches: number
}

export type Bump = 'major' | 'minor' | 'patch'

export interface Stamp {
  /** The current version is read from the first. The next one is written to all. */
  versions: Field[]
  bump: Bump
  changelog?: {path: string; fragments: string; heading: string}
}

/** How this repository consumes another. */
export interface UpstreamConfig {
  /** `owner/name`, in lower case. */
  repository: string
  /** Where this repository records the upstream's commit. Absent if the upstream only has to land first. */
  pin?: Field
  /** Further places that name the same commit, such as a lock file. */
  otherPins?: Field[]
  /** The branch that the upstream's pull requests must be merged into. By default, its default branch. */
  branch?: string
  preview: boolean
  needsGoAhead: boolean
}

/** The conditions under which a pull request is added unasked. All must hold, and at least one is given. */
export interface AutoAdd {
  approved: boolean
  labels: string[]
  authors: string[]
}

export interface Policy {
  gates: Gate[]
  /** Globs of branches. Undefined unless the policy sets it. */
  bases?: string[]
  mergeMethod: MergeMethod
  landVia: 'api' | 'push'
  verify: 'each' | 'batch'
  maxPrefixes: number
  /** Undefined unless the policy says `order: strict`. */
  isStrictOrder?: boolean
  reruns: number
  afterLand: string[]
  bots: string[]
  /** Undefined unless the policy sets it, as is `blockLabels`. */
  autoAdd?: AutoAdd
  blockLabels?: string[]
  forks: boolean
  readmit: boolean
  freezeWindows: FreezeWindow[]
  /** Unless this is false, a declared fixer lands during a person's freeze. */
  fixersPassFreeze?: boolean
  squashMessage: 'repository' | 'title' | 'title-and-description'
  deleteBranches: boolean
  dashboard: boolean
  budget: {entryMinutes?: number; dayMinutes?: number}
  /** For how long after the request of a fix for a red base an entry whose checks fail as the base's do may follow it. */
  rideBehindFixerMs?: number
  upstreams: UpstreamConfig[]
  stamp?: Stamp
}

export function gatesOfKind<K extends Gate['kind']>(gates: readonly Gate[], kind: K): Extract<Gate, {kind: K}>[] {
  return gates.filter((gate): gate is Extract<Gate, {kind: K}> => gate.kind === kind)
}

/** Every place that names an upstream's commit. */
export function pinFieldsOf({pin, otherPins = []}: UpstreamConfig): Field[] {
  return pin ? [pin, ...otherPins] : []
}

/** The patterns that say where a gate's test reports are: artifact names, then file globs. */
export function reportPatterns(gate: Gate): string[] {
  return [...('artifacts' in gate ? gate.artifacts : []), ...gate.records]
}

export function declaresReports(gate: Gate): boolean {
  return reportPatterns(gate).length > 0
}
