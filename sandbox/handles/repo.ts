import {forkRepo, renameBranch, stackPulls} from '../core/admin.js'
import {addStatus, latestStatuses} from '../core/checks.js'
import {dispatch, scheduleEvent} from '../core/events.js'
import {editTree, entryAt, entryType, listFiles, resolve, subjectOf, type Commit, type Files} from '../core/git.js'
import {createLabel, openIssue} from '../core/issues.js'
import {signatureOf} from '../core/merge.js'
import {
  isPull,
  tipOf,
  type Artifact,
  type Conclusion,
  type Permissions,
  type Protection,
  type Repo,
  type Role,
  type Run,
  type Settings,
  type Status,
  type Token,
  type Workflow
} from '../core/model.js'
import {openPull} from '../core/pulls.js'
import {pushOrThrow} from '../core/push.js'
import {found} from '../core/refusal.js'
import {ACTIONS_BOT} from '../core/runs.js'
import {findWorkflow} from '../core/workflow-file.js'
import type {GitHub} from './github.js'
import {IssueHandle, PullHandle} from './issue.js'
import {OtherCiHandle, type OtherCiOptions} from './other-ci.js'
import {acting, type As} from './person.js'
import {RunHandle} from './run.js'

export interface CommitOptions extends As {
  message?: string
  /** The parent. By default the branch's tip, or the default branch's for a new branch. */
  from?: string
  /** A second parent, which is really merged in. */
  merge?: string
  force?: boolean
  signed?: boolean
  /** Authors choose the dates of their commits. */
  dateMs?: number
}

export interface PullOptions extends As {
  head: string
  /** If given, they are first committed to `head`, which a new branch starts from `from` or `base`. */
  files?: Files
  from?: string
  base?: string
  title?: string
  body?: string
  draft?: boolean
  /** The fork that holds `head`. Its owner is the author, by default. */
  fork?: RepoHandle
  maintainerCanModify?: boolean
}

export interface RunFilter {
  /** A file name. */
  workflow?: string
  event?: string
  branch?: string | RegExp
  /** `active` is anything but `completed`. */
  status?: Run['latest']['status'] | 'active'
}

/** What people do to a repository, and what a test reads from it. Actions obey roles and rules, and throw GitHub's refusal. */
export class RepoHandle {
  private readonly handles = new WeakMap<Run, RunHandle>()

  constructor(
    readonly github: GitHub,
    readonly model: Repo
  ) {}

  get fullName(): string {
    return this.model.fullName
  }

  /** Change them at any time. */
  get settings(): Settings {
    return this.model.settings
  }

  get cloneUrl(): string {
    return `${this.github.url}/${this.fullName}.git`
  }

  setRole(login: string, role: Role): void {
    this.model.roles.set(this.model.hub.account(login).login, role)
  }

  /** Returns the rule, which can be changed later. */
  protect(branches: string, rule: Omit<Protection, 'branches'> = {}): Protection {
    const protection = {branches, ...rule}
    this.model.protections.push(protection)
    return protection
  }

  /** A `GITHUB_TOKEN` that belongs to no job, and so never dies. */
  jobToken(permissions: Permissions): string {
    return this.model.hub.issueToken('job', ACTIONS_BOT, {permissions, repos: [this.fullName]}).value
  }

  fork(owner = 'outsider'): RepoHandle {
    return this.github.repo(forkRepo(this.model, owner).fullName)
  }

  /** Makes the first commit, past all rules and triggers. */
  seed(files: Files): void {
    const {git, hub} = this.model
    const author = signatureOf(this.model, hub.account('admin'))
    const sha = git.writeCommit({
      tree: editTree(git, undefined, files),
      parents: [],
      message: 'Initial commit',
      author,
      committer: author
    })
    git.setRef(`refs/heads/${this.settings.defaultBranch}`, sha)
  }

  /** Commits and pushes. Returns the commit's id. */
  commit(branch: string, files: Files, options: CommitOptions = {}): string {
    const {git, hub} = this.model
    const by = this.acting(options)
    const parent = this.sha(options.from ?? tipOf(this.model, branch))
    const other = options.merge === undefined ? undefined : this.sha(options.merge)
    const start = other
      ? found(git.merge(parent, other), `${options.merge} conflicts with ${branch}.`)
      : git.commit(parent).tree
    const author = {...signatureOf(this.model, by.account), timeMs: options.dateMs ?? hub.now()}
    const message = options.message ?? (other ? `Merge ${options.merge}` : `Change ${Object.keys(files).join(', ')}`)
    const sha = git.writeCommit({
      tree: editTree(git, start, files),
      parents: other ? [parent, other] : [parent],
      message,
      author,
      committer: author
    })
    if (options.signed) hub.signedCommits.add(sha)
    pushOrThrow(this.model, by, [{ref: `refs/heads/${branch}`, after: sha, force: options.force}])
    return sha
  }

  /** Points a branch, or a full ref, at an existing commit. `null` deletes it. */
  push(name: string, revision: string | null, options: As & {force?: boolean} = {}): void {
    const ref = name.startsWith('refs/') ? name : `refs/heads/${name}`
    pushOrThrow(this.model, this.acting(options), [
      {ref, after: revision === null ? undefined : this.sha(revision), force: options.force}
    ])
  }

  /** The pull requests into the branch, the rules that name it and the default branch's setting follow. */
  renameBranch(from: string, to: string, {as = 'admin'}: As = {}): void {
    renameBranch(this.model, this.acting({as}), from, to)
  }

  openPull(options: PullOptions): PullHandle {
    const {head, files, fork, base = this.settings.defaultBranch, title = head, body = '', draft = false} = options
    const source = fork ?? this
    const as = options.as ?? fork?.model.owner.login
    if (files)
      source.commit(head, files, {
        as,
        message: title,
        from: tipOf(source.model, head) ?? this.sha(options.from ?? base)
      })
    const fields = {
      title,
      body,
      base,
      head,
      draft,
      headRepo: source.model,
      maintainerCanModify: options.maintainerCanModify ?? false
    }
    return new PullHandle(this, openPull(this.model, this.acting({as}), fields))
  }

  openIssue(title: string, body = '', options: As = {}): IssueHandle {
    return new IssueHandle(this, openIssue(this.model, this.acting(options), title, body))
  }

  createLabel(name: string): void {
    createLabel(this.model, name)
  }

  /** Makes a native stack of pull requests, bottom first. */
  stack(...members: PullHandle[]): void {
    stackPulls(members.map(member => member.model))
  }

  setStatus(
    revision: string,
    context: string,
    state: Status['state'],
    options: As & {description?: string} = {}
  ): void {
    const fields = {sha: this.sha(revision), context, state, description: options.description ?? null, targetUrl: null}
    addStatus(this.model, this.acting(options), fields)
  }

  /** Records a deployment of a commit, for `requiredDeployments`. */
  deploy(revision: string, environment: string, passed = true): void {
    this.model.attestations.push({kind: 'deployment', sha: this.sha(revision), name: environment, passed})
  }

  /** Records an analysis of a commit, for `codeScanning`. */
  scan(revision: string, tool: string, passed = true): void {
    this.model.attestations.push({kind: 'scan', sha: this.sha(revision), name: tool, passed})
  }

  /** Installs a CI outside Actions, as the App `slug`. */
  installCi(slug: string, options: OtherCiOptions = {}): OtherCiHandle {
    return new OtherCiHandle(this, slug, options)
  }

  /** A check run from some other CI. `null` is one that still runs. */
  setCheck(revision: string, name: string, conclusion: Conclusion | null): void {
    const {hub, checks} = this.model
    this.acting({})
    checks.push({
      id: hub.nextId(),
      sha: this.sha(revision),
      name,
      conclusion,
      createdAt: hub.now(),
      completedAt: conclusion ? hub.now() : undefined
    })
  }

  /** Set its `state` to disable it. */
  workflow(file: string): Workflow {
    return found(findWorkflow(this.model, file), `The default branch has no workflow ${file}.`)
  }

  dispatch(file: string, options: As & {ref?: string; inputs?: Record<string, string>} = {}): RunHandle {
    const {ref = this.settings.defaultBranch, inputs = {}} = options
    return this.handle(dispatch(this.model, this.acting(options), this.workflow(file), ref, inputs))
  }

  /** Fires every workflow that has a schedule. */
  schedule(): RunHandle[] {
    return scheduleEvent(this.model, this.acting({as: 'admin'})).map(run => this.handle(run))
  }

  /** Oldest first. */
  runs({workflow, event, branch, status}: RunFilter = {}): RunHandle[] {
    const fits = ({workflow: {path}, headBranch, latest, ...run}: Run): boolean =>
      (workflow === undefined || path.endsWith(`/${workflow}`)) &&
      (event ?? run.event) === run.event &&
      (typeof branch === 'object' ? headBranch.search(branch) >= 0 : (branch ?? headBranch) === headBranch) &&
      (status === 'active' ? latest.status !== 'completed' : (status ?? latest.status) === latest.status)
    return this.model.runs.filter(fits).map(run => this.handle(run))
  }

  run(id: number): RunHandle {
    return this.handle(
      found(
        this.model.runs.find(run => run.id === id),
        `There is no run ${id}.`
      )
    )
  }

  nextRun(filter: RunFilter = {}): Promise<RunHandle> {
    const known = new Set(this.model.runs)
    return this.github.until(() => this.runs(filter).find(run => !known.has(run.model)))
  }

  /** Oldest first. Set `expiresAt` or `content` to expire or damage one. */
  artifacts(): Artifact[] {
    return this.model.artifacts.filter(artifact => artifact.finalized)
  }

  deleteArtifacts(which: (artifact: Artifact) => boolean = () => true): void {
    this.model.artifacts = this.model.artifacts.filter(artifact => !which(artifact))
  }

  pull(number: number): PullHandle {
    return found(
      this.pulls().find(pull => pull.number === number),
      `There is no pull request ${number}.`
    )
  }

  pulls(): PullHandle[] {
    return this.model.issues.filter(isPull).map(pull => new PullHandle(this, pull))
  }

  issues(): IssueHandle[] {
    return this.model.issues.filter(issue => !isPull(issue)).map(issue => new IssueHandle(this, issue))
  }

  sha(revision = this.settings.defaultBranch): string {
    return found(resolve(this.model.git, revision), `${this.fullName} has no revision ${revision}.`)
  }

  tree(revision?: string): string {
    return this.model.git.commit(this.sha(revision)).tree
  }

  refs(prefix = 'refs/'): Record<string, string> {
    return Object.fromEntries([...this.model.git.refs()].filter(([ref]) => ref.startsWith(prefix)))
  }

  /** A file's text, or the commit that a submodule is at. */
  file(path: string, revision?: string): string | undefined {
    const entry = entryAt(this.model.git, this.sha(revision), path)
    return entry && (entryType(entry) === 'blob' ? this.model.git.blob(entry.oid).toString() : entry.oid)
  }

  paths(revision?: string): string[] {
    return [...listFiles(this.model.git, this.tree(revision)).keys()]
  }

  /** First parents only, newest first. */
  log(revision?: string): (Commit & {sha: string; subject: string})[] {
    const entries = []
    for (let sha: string | undefined = this.sha(revision); sha; sha = this.model.git.commit(sha).parents[0]) {
      const commit = this.model.git.commit(sha)
      entries.push({...commit, sha, subject: subjectOf(commit.message)})
    }
    return entries
  }

  /** The latest state of each context. */
  statuses(revision: string): Record<string, Status> {
    return Object.fromEntries(latestStatuses(this.model, this.sha(revision)).map(status => [status.context, status]))
  }

  private acting({as}: As): Token {
    return acting(this.model.hub, as ?? (this.model.parent ? this.model.owner.login : undefined))
  }

  private handle(run: Run): RunHandle {
    const handle = this.handles.get(run) ?? new RunHandle(this, run)
    this.handles.set(run, handle)
    return handle
  }
}
