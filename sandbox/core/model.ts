import type {Delivery} from './apps.js'
import type {Git} from './git.js'
import type {Hub} from './hub.js'
import type {WorkflowFile} from './workflow-file.js'

export type Json = Record<string, unknown>
export type Role = 'none' | 'read' | 'triage' | 'write' | 'maintain' | 'admin'
export type MergeMethod = 'merge' | 'squash' | 'rebase'
/** Keyed as in a workflow's `permissions` block. Only an App can hold `workflows`. */
export type Permissions = Record<string, 'read' | 'write' | 'none'>

export interface Account {
  id: number
  /** A bot's login ends in `[bot]`. */
  login: string
  type: 'User' | 'Bot' | 'Organization'
}

/** Whoever acts, acts through a token. A person's rights come from their role, all others' from `permissions`. */
export interface Token {
  value: string
  kind: 'job' | 'app' | 'user'
  account: Account
  permissions: Permissions
  /** Full names. Without a list, every repository. */
  repos?: string[]
  bypass: boolean
  alive: boolean
}

export interface Protection {
  /** A pattern of branch names. `*` stops at a slash, `**` does not. */
  branches: string
  /** Of a ruleset that was made through the API. */
  id?: number
  name?: string
  /** Classic protection is absent from the rules endpoint. */
  classic?: boolean
  requiredChecks?: string[]
  /** By required check: the slug of the only App whose report counts. */
  checkApps?: Record<string, string>
  strict?: boolean
  /** Any number, zero too, also requires a pull request. */
  requiredReviews?: number
  dismissStaleReviews?: boolean
  /** Every review thread must be resolved. It also requires a pull request. */
  resolvedConversations?: boolean
  /** Environments to which the head must have been deployed. */
  requiredDeployments?: string[]
  /** Files in `.github/workflows` whose run on the head must have passed. */
  requiredWorkflows?: string[]
  /** Tools that must have analysed the head, and found nothing. */
  codeScanning?: string[]
  requirePullRequest?: boolean
  linearHistory?: boolean
  allowedMethods?: MergeMethod[]
  signatures?: boolean
  mergeQueue?: boolean
  restrictCreations?: boolean
  restrictUpdates?: boolean
  allowDeletions?: boolean
  allowForcePushes?: boolean
}

export interface Settings {
  defaultBranch: string
  private: boolean
  hasIssues: boolean
  /** A private repository on the Free plan may have no draft pull requests. */
  hasDrafts: boolean
  mergeMethods: MergeMethod[]
  squashTitle: 'PR_TITLE' | 'COMMIT_OR_PR_TITLE'
  squashMessage: 'PR_BODY' | 'COMMIT_MESSAGES' | 'BLANK'
  deleteBranchOnMerge: boolean
  /** Public repositories run `pull_request_target` only if an Actions policy allows it. */
  allowPullRequestTarget: boolean
  /** What a job holds when its workflow has no `permissions` block. */
  defaultPermissions: Permissions
  retentionDays: number
  secrets: Record<string, string>
  vars: Record<string, string>
}

export interface Repo {
  hub: Hub
  id: number
  owner: Account
  name: string
  fullName: string
  createdAt: number
  parent?: Repo
  git: Git
  settings: Settings
  roles: Map<string, Role>
  protections: Protection[]
  labels: Label[]
  /** Issues and pull requests, which share their numbers. */
  issues: Issue[]
  /** A number is never given again, even if its issue is gone. */
  lastNumber: number
  statuses: Status[]
  checks: Check[]
  attestations: Attestation[]
  activity: Activity[]
  workflows: Map<string, Workflow>
  runs: Run[]
  artifacts: Artifact[]
  groups: Map<string, GroupMember[]>
  asyncMerges: AsyncMerge[]
  hooks: Hook[]
  /** The Apps that are told of pushes and pull requests. */
  listeners: ((delivery: Delivery) => void)[]
}

/** A webhook for pushes. */
export interface Hook {
  id: number
  url: string
  createdAt: number
}

export interface Label {
  id: number
  name: string
  color: string
  description: string | null
}

export interface Comment {
  id: number
  author: Account
  body: string
  createdAt: number
  editedAt?: number
  editor?: Account
  reactions: {id: number; user: Account; content: string; createdAt: number}[]
}

export interface IssueEvent {
  id: number
  event:
    | 'labeled'
    | 'unlabeled'
    | 'closed'
    | 'reopened'
    | 'merged'
    | 'base_ref_changed'
    | 'head_ref_force_pushed'
    | 'ready_for_review'
    | 'convert_to_draft'
  actor: Account
  createdAt: number
  /** Unlike `createdAt`, not rounded to the second. */
  writtenAtMs: number
  label?: Label
  /** Branch names for a change of base, commits for a force push. */
  from?: string
  to?: string
}

export interface Issue {
  repo: Repo
  id: number
  number: number
  title: string
  body: string
  author: Account
  state: 'open' | 'closed'
  createdAt: number
  updatedAt: number
  closedAt?: number
  editedAt?: number
  editor?: Account
  labels: Label[]
  comments: Comment[]
  events: IssueEvent[]
}

export interface Review {
  id: number
  author: Account
  state: 'APPROVED' | 'CHANGES_REQUESTED' | 'COMMENTED' | 'DISMISSED'
  sha: string
  createdAt: number
}

export interface Thread {
  id: number
  isResolved: boolean
}

/** A deployment of a commit to an environment, or its analysis by a code scanning tool. */
export interface Attestation {
  kind: 'deployment' | 'scan'
  sha: string
  name: string
  passed: boolean
}

export interface Pull extends Issue {
  base: string
  headRepo: Repo
  head: string
  headSha: string
  draft: boolean
  maintainerCanModify: boolean
  reviews: Review[]
  threads: Thread[]
  autoMerge?: {by: Account; at: number}
  merged?: {sha: string; by: Account; at: number; baseSha: string}
  /** The base and head for which `mergeable` has been worked out. */
  mergeabilityOf?: string
  stack?: {id: number; number: number; base: string; pulls: Pull[]}
}

export interface AsyncMerge {
  uuid: string
  pull: Pull
  status: 'pending' | 'merged' | 'failed'
  details: Json
}

export interface Status {
  id: number
  sha: string
  context: string
  state: 'error' | 'failure' | 'pending' | 'success'
  description: string | null
  targetUrl: string | null
  creator: Account
  createdAt: number
  /** Unlike `createdAt`, not rounded to the second. */
  writtenAtMs: number
}

export interface Check {
  id: number
  sha: string
  name: string
  /** `null` while it runs. */
  conclusion: Conclusion | null
  createdAt: number
  completedAt?: number
  run?: Run
  /** Set for a job that has yet to start. */
  waits?: 'queued' | 'waiting'
  startedAt?: number
  /** The slug of its App, if it is no job. */
  app?: string
  url?: string
}

export interface Activity {
  id: number
  ref: string
  before: string
  after: string
  type: 'push' | 'force_push' | 'branch_creation' | 'branch_deletion' | 'pr_merge'
  actor: Account
  at: number
}

export interface Workflow {
  id: number
  path: string
  state: 'active' | 'disabled_manually' | 'disabled_inactivity'
}

export type Conclusion =
  | 'success'
  | 'failure'
  | 'cancelled'
  | 'skipped'
  | 'neutral'
  | 'timed_out'
  | 'action_required'
  | 'stale'
  | 'startup_failure'

export interface Run {
  repo: Repo
  id: number
  number: number
  workflow: Workflow
  file: WorkflowFile
  title: string
  event: string
  payload: Json
  inputs: Json
  /** What the jobs see as `GITHUB_REF` and `GITHUB_SHA`. For pull request events that is not the head. */
  ref: string
  sha: string
  headRepo: Repo
  headBranch: string
  headSha: string
  actor: Account
  createdAt: number
  /** How many `workflow_run` events led here. */
  depth: number
  /** The last of `attempts`. */
  latest: Attempt
  attempts: Attempt[]
  stuck: boolean
  /** How many more reads show the attempt before the latest. */
  staleReads: number
}

export interface Attempt {
  number: number
  by: Token
  status: 'pending' | 'waiting' | 'queued' | 'in_progress' | 'completed'
  conclusion: Conclusion | null
  startedAt: number
  updatedAt: number
  jobs: Job[]
  leaveGroup?: () => void
  /** Set while a runner executes the attempt. The runner then ends it. */
  onCancel?: (force: boolean) => void
}

export interface Step {
  name: string
  conclusion: Conclusion
}

export interface Job {
  id: number
  run: Run
  attempt: number
  /** Its key in the workflow file, if it has one. */
  key?: string
  name: string
  status: 'waiting' | 'queued' | 'in_progress' | 'completed'
  conclusion: Conclusion | null
  createdAt: number
  startedAt: number
  completedAt?: number
  steps: Step[]
  continueOnError: boolean
  outputs: Record<string, string>
  log: string
  /** Served as its log, in place of one that is made from `log`. */
  rawLog?: Buffer
  token?: Token
  /** Called when the job ends, for whatever reason. */
  cleanups: (() => void)[]
}

export interface Artifact {
  id: number
  job: Job
  name: string
  content: Buffer
  mimeType: string
  digest: string
  createdAt: number
  expiresAt: number
  /** Until then, only its name is taken. */
  finalized: boolean
  blocks: Map<string, Buffer>
}

export interface GroupMember {
  admit(): void
  cancel(): void
}

export function isPull(issue: Issue): issue is Pull {
  return 'headSha' in issue
}

export function pullsOf(repo: Repo): Pull[] {
  return repo.issues.filter(isPull)
}

export function tipOf(repo: Repo, branch = repo.settings.defaultBranch): string | undefined {
  return repo.git.refs().get(`refs/heads/${branch}`)
}
