import type {GitFactory} from './git.js'
import type {Account, Permissions, Repo, Settings, Token} from './model.js'

export interface Clock {
  now(): number
  advance(ms: number): void
}

/** Real time, plus whatever a test has skipped. */
export function offsetClock(): Clock {
  let offsetMs = 0
  return {now: () => Date.now() + offsetMs, advance: ms => void (offsetMs += ms)}
}

/** Moves only when told to. */
export function virtualClock(startMs = Date.UTC(2030, 0, 1)): Clock {
  let nowMs = startMs
  return {now: () => nowMs, advance: ms => void (nowMs += ms)}
}

export function timestamp(ms: number): string
export function timestamp(ms: number | undefined): string | null
export function timestamp(ms: number | undefined): string | null {
  return ms === undefined ? null : new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z')
}

/** What GitHub does only sometimes, or what nobody has confirmed either way. */
export class Quirks {
  /** Requests an hour, for REST and GraphQL each. All job tokens of a repository share it. */
  rateLimit = 1000
  /** How far each action of a person moves the clock. */
  personStepMs = 2000
  /** Filtered run lists leave out runs younger than this. */
  runIndexLagMs = 0
  /** A run younger than this answers 404 by id, and is in no list. */
  newRunLagMs = 0
  /** How many reads of a run after a rerun still show the old attempt. */
  staleReadsAfterRerun = 0
  /** A run that is cancelled goes on for this long, and refuses a rerun meanwhile. */
  cancelLagMs = 0
  artifactListLagMs = 0
  artifactQuotaFull = false
  /** For this long after a job has ended, the storage still lacks its log. */
  jobLogLagMs = 0
  /** Whether the storage of logs obeys a `Range` header with both bounds. */
  logRanges = true
  /** Whether a rerun may reuse the name of an earlier attempt's artifact. */
  artifactNamesPerAttempt = true
  /** How many of the next API merges answer "Base branch was modified". */
  baseModifiedRaces = 0
  /** How many of the next workflow-file checks time out. */
  workflowCheckTimeouts = 0
  /** Whether a changed workflow file passes when some branch already has that very file. */
  knownWorkflowFilesPass = true
  pullRefLagMs = 0
  markMergedLagMs = 0
  activityLagMs = 0
  /** A list that is filtered by label chooses by the labels and the state of this long ago. */
  labelFilterLagMs = 0
  /** The event of a label that is added or removed is missing from the timeline for this long. */
  labelEventLagMs = 0
  /** A status counts for a rule only after this long. */
  statusLagMs = 0
  /** Whether a test merge is remade only after a push, a change of the merge base, or 12 hours. */
  staleTestMerges = false
  /** Whether a comment that was never edited shows as updated a second after it was created. */
  commentTimesDiffer = false
  /** How many timelines and mutations one GraphQL request gets. The rest are null, with `RESOURCE_LIMITS_EXCEEDED`. */
  graphqlWorkMax = Infinity
  /** Every so many git pushes, one fails inside GitHub. */
  pushFailsEvery = Infinity
  /** Whether a job on `ubuntu-slim` is cancelled after 15 minutes. */
  slimJobsAreKilled = false
  /** Whether a CI outside Actions hears of what a job token pushes. */
  tokenPushesReachApps = true
  asyncMergeMs = 0
  autoDeleteAfterTokenMerge = true
  /** `reviewDecision` stays null even while a review is owed. */
  nullReviewDecision = false
  /** Whether a failed check still blocks after a later run of its workflow has passed. */
  everySuiteCounts = false
  /** The numbers of pull requests that read as `blocked`, as under a rule that the merging token may bypass. */
  shownAsBlocked: number[] = []
  /** Leaves the links to related resources out of users and repositories. They are most of a reply's bytes. */
  terse = false
}

export interface HubOptions {
  git: GitFactory
  clock?: Clock
  seed?: number
}

export const SERVER_URL = 'http://github.localhost'

/** All the state of one GitHub. */
export class Hub {
  readonly clock: Clock
  readonly quirks = new Quirks()
  readonly repos = new Map<string, Repo>()
  readonly tokens = new Map<string, Token>()
  /** Apps by id, for workflows that mint a token. */
  readonly apps = new Map<string, Token>()
  /** By slug. */
  readonly appIds = new Map<string, number>()
  readonly privateApps = new Set<string>()
  readonly signedCommits = new Set<string>()
  /** What the stand-in was asked and could not answer. */
  readonly problems: string[] = []
  /** Called whenever a run or an attempt appears or changes its status. */
  readonly watchers = new Set<() => void>()
  /** How many git pushes have arrived. */
  pushes = 0
  url = 'http://api.github.localhost'
  private readonly accounts = new Map<string, Account>()
  private readonly people = new Map<string, Token>()
  private tasks: {dueAt: number; run: () => void}[] = []
  private lastId = 1_000_000
  private randomState: number

  constructor(private readonly options: HubOptions) {
    this.clock = options.clock ?? offsetClock()
    this.randomState = options.seed ?? 1
  }

  /** GitHub keeps its times to the second. */
  now(): number {
    return Math.floor(this.clock.now() / 1000) * 1000
  }

  /** A seeded whole number below `bound`. */
  random(bound: number): number {
    this.randomState = (Math.imul(this.randomState, 1_664_525) + 1_013_904_223) >>> 0
    return Math.floor((this.randomState / 2 ** 32) * bound)
  }

  hex(length: number): string {
    return Array.from({length}, () => this.random(16).toString(16)).join('')
  }

  /** Ids rise, with gaps. */
  nextId(): number {
    return (this.lastId += 1 + this.random(40))
  }

  /** Background work. It is done before the first request, or action of a person, at or after its time. */
  later(delayMs: number, run: () => void): void {
    this.tasks.push({dueAt: this.clock.now() + delayMs, run})
  }

  afterLag(lagMs: number, run: () => void): void {
    if (lagMs > 0) this.later(lagMs, run)
    else run()
  }

  catchUp(): void {
    const now = this.clock.now()
    const due = this.tasks.filter(task => task.dueAt <= now)
    this.tasks = this.tasks.filter(task => task.dueAt > now)
    for (const task of due) task.run()
  }

  changed(): void {
    for (const watcher of [...this.watchers]) watcher()
  }

  findAccount(login: string): Account | undefined {
    return this.accounts.get(login.toLowerCase())
  }

  account(login: string, type: Account['type'] = login.endsWith('[bot]') ? 'Bot' : 'User'): Account {
    const account = this.findAccount(login) ?? {id: this.nextId(), login, type}
    this.accounts.set(login.toLowerCase(), account)
    return account
  }

  issueToken(
    kind: Token['kind'],
    login: string,
    grant: {permissions?: Permissions; repos?: string[]; bypass?: boolean}
  ): Token {
    const value = `${kind === 'user' ? 'ghp' : 'ghs'}_${this.hex(36)}`
    const {permissions = {}, repos, bypass = false} = grant
    const token = {value, kind, account: this.account(login), permissions, repos, bypass, alive: true}
    this.tokens.set(value, token)
    return token
  }

  /** The one token of a person. A login that ends in `[bot]` acts as an installed App. */
  person(login: string): Token {
    const token =
      this.people.get(login) ??
      (login.endsWith('[bot]')
        ? this.issueToken('app', login, {permissions: {...allPermissions('write'), workflows: 'write'}})
        : this.issueToken('user', login, {}))
    this.people.set(login, token)
    return token
  }

  findRepo(fullName: string): Repo | undefined {
    return this.repos.get(fullName.toLowerCase())
  }

  addRepo(fullName: string, chosen: Partial<Settings>, parent?: Repo): Repo {
    const [owner, name] = fullName.split('/')
    if (!owner || !name || this.findRepo(fullName)) throw new Error(`"${fullName}" is not a free OWNER/NAME.`)
    const settings = {...defaultSettings(), ...chosen}
    const repo: Repo = {
      hub: this,
      id: this.nextId(),
      owner: this.account(owner, parent ? 'User' : 'Organization'),
      name,
      fullName,
      createdAt: this.now(),
      parent,
      git: this.options.git({fullName, defaultBranch: settings.defaultBranch, parent: parent?.git}),
      settings,
      roles: new Map(),
      protections: [],
      labels: [],
      issues: [],
      lastNumber: 0,
      statuses: [],
      checks: [],
      attestations: [],
      activity: [],
      workflows: new Map(),
      runs: [],
      artifacts: [],
      groups: new Map(),
      asyncMerges: [],
      hooks: [],
      listeners: []
    }
    this.repos.set(fullName.toLowerCase(), repo)
    return repo
  }
}

export function allPermissions(level: 'read' | 'write'): Permissions {
  return Object.fromEntries(
    ['actions', 'checks', 'contents', 'issues', 'pull-requests', 'statuses'].map(scope => [scope, level])
  )
}

function defaultSettings(): Settings {
  return {
    defaultBranch: 'main',
    private: true,
    hasIssues: true,
    hasDrafts: true,
    mergeMethods: ['merge', 'squash', 'rebase'],
    squashTitle: 'COMMIT_OR_PR_TITLE',
    squashMessage: 'COMMIT_MESSAGES',
    deleteBranchOnMerge: false,
    allowPullRequestTarget: false,
    defaultPermissions: {contents: 'read'},
    retentionDays: 90,
    secrets: {},
    vars: {}
  }
}
