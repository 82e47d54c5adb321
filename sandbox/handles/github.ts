import {Api} from '../api/api.js'
import type {Interception, Interceptor, LoggedRequest, Match} from '../api/traffic.js'
import type {Files} from '../core/git.js'
import {allPermissions, Hub, type Clock, type HubOptions, type Quirks} from '../core/hub.js'
import type {Job, Permissions, Role, Settings} from '../core/model.js'
import type {Machine} from '../runner/machine.js'
import {RepoHandle} from './repo.js'

/** The people whom every repository has. `outsider` exists too, and has no access. */
const CAST: Record<string, Role> = {
  admin: 'admin',
  writer: 'write',
  reviewer: 'write',
  triager: 'triage',
  reader: 'read'
}

export interface RepoOptions extends Partial<Settings> {
  /** The first commit of the default branch. It starts no workflow. With `null` the repository is empty. */
  files?: Files | null
  roles?: Record<string, Role>
}

export interface AppOptions {
  /** Write access to everything but workflow files, by default. */
  permissions?: Permissions
  repos?: string[]
  bypass?: boolean
}

/** A GitHub in this process, with no socket and no child processes of its own. */
export class GitHub {
  readonly hub: Hub
  readonly api: Api
  readonly clock: Clock
  readonly quirks: Quirks
  readonly requests: LoggedRequest[]
  /** For Octokit's `request.fetch`. */
  readonly fetch: Api['fetch']
  private readonly repos = new Map<string, RepoHandle>()

  constructor(options: HubOptions) {
    this.hub = new Hub(options)
    this.api = new Api(this.hub)
    this.clock = this.hub.clock
    this.quirks = this.hub.quirks
    this.requests = this.api.traffic.requests
    this.fetch = this.api.fetch
    for (const login of [...Object.keys(CAST), 'outsider']) this.hub.account(login)
  }

  get url(): string {
    return this.hub.url
  }

  createRepo(
    fullName: string,
    {files = {'README.md': `# ${fullName}\n`}, roles, ...settings}: RepoOptions = {}
  ): RepoHandle {
    const repo = new RepoHandle(this, this.hub.addRepo(fullName, settings))
    for (const [login, role] of Object.entries({...CAST, ...roles})) repo.setRole(login, role)
    if (files) repo.seed(files)
    this.repos.set(fullName, repo)
    return repo
  }

  repo(fullName: string): RepoHandle {
    const model = this.hub.findRepo(fullName)
    if (!model) throw new Error(`There is no repository ${fullName}.`)
    const repo = this.repos.get(fullName) ?? new RepoHandle(this, model)
    this.repos.set(fullName, repo)
    return repo
  }

  userToken(login: string): string {
    return this.hub.person(login).value
  }

  /** Installs an App, which acts as `SLUG[bot]`. In a workflow, its `app-id` is the slug. */
  appToken(slug: string, {permissions = allPermissions('write'), repos, bypass}: AppOptions = {}): string {
    const token = this.hub.issueToken('app', `${slug}[bot]`, {permissions, repos, bypass})
    this.hub.apps.set(slug, token)
    return token.value
  }

  intercept(match: Match, interception: Interception): Interceptor {
    return this.api.traffic.intercept(match, interception)
  }

  /** Resolves once the next matching request has had its effect. */
  nextRequest(match: Match): Promise<LoggedRequest> {
    return new Promise(resolve => this.intercept(match, {after: resolve}))
  }

  /** Resolves with the first truthy answer. It asks now, and whenever a run or a job changes. */
  until<T>(probe: () => T | undefined | false): Promise<T> {
    return new Promise(resolve => {
      const ask = (): void => {
        const answer = probe()
        if (!answer) return
        this.hub.watchers.delete(ask)
        resolve(answer)
      }
      this.hub.watchers.add(ask)
      ask()
    })
  }

  machineFor(job: Job): Machine {
    throw new Error(`The job "${job.name}" cannot run steps without a server. Use startSandbox().`)
  }

  /** Throws if anything was asked that the stand-in does not model. */
  verify(): void {
    const {problems} = this.hub
    if (problems.length > 0)
      throw new Error(`The stand-in could not answer:\n${[...new Set(problems.splice(0))].join('\n')}`)
  }
}
