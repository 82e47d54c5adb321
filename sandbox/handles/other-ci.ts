/** A CI outside Actions, such as Buildkite: it hears of pushes or pull requests, and reports on their commits. */
import picomatch from 'picomatch'
import type {Delivery} from '../core/apps.js'
import {addStatus} from '../core/checks.js'
import type {Conclusion, Status} from '../core/model.js'
import {acting} from './person.js'
import type {RepoHandle} from './repo.js'

export interface OtherCiOptions {
  /** The checks of a build, which it reports as pending as soon as it hears of the commit. */
  checks?: string[]
  reports?: 'statuses' | 'check-runs'
  /** A pattern of the branches whose pushes it builds, or false for none. */
  branches?: string | false
  pullRequests?: boolean
  /** GitHub shows a private App only to itself. */
  isPrivate?: boolean
}

/** `error` is for statuses only, and the conclusions other than `success` and `failure` for check runs only. */
export type CheckResult = Status['state'] | Conclusion

export class BuildHandle {
  /** The last report of each check. */
  readonly results = new Map<string, CheckResult>()

  constructor(
    private readonly ci: OtherCiHandle,
    readonly sha: string,
    readonly branch: string,
    readonly url: string
  ) {}

  get isActive(): boolean {
    return this.results.size === 0 || [...this.results.values()].includes('pending')
  }

  report(name: string, result: CheckResult): void {
    const {repo, slug, options} = this.ci
    const {hub, checks} = repo.model
    const {sha, url} = this
    this.results.set(name, result)
    if (options.reports === 'statuses') {
      const by = hub.person(`${slug}[bot]`)
      addStatus(repo.model, by, {
        sha,
        context: name,
        state: result as Status['state'],
        description: null,
        targetUrl: url
      })
    } else {
      const open = checks.find(check => check.url === url && check.name === name && !check.conclusion)
      const check = open ?? {id: hub.nextId(), sha, name, conclusion: null, createdAt: hub.now(), app: slug, url}
      if (result !== 'pending') Object.assign(check, {conclusion: result, completedAt: hub.now()})
      if (!open) checks.push(check)
    }
    hub.changed()
  }

  /** Ends every pending check, and those that are named. One result goes to all; in a map, what is left out succeeds. */
  finish(results: CheckResult | Record<string, CheckResult> = 'success'): void {
    acting(this.ci.repo.model.hub, `${this.ci.slug}[bot]`)
    const named = typeof results === 'string' ? {} : results
    const pending = [...this.results].flatMap(([name, result]) => (result === 'pending' ? name : []))
    for (const name of new Set([...pending, ...Object.keys(named)]))
      this.report(name, named[name] ?? (typeof results === 'string' ? results : 'success'))
  }
}

export class OtherCiHandle {
  /** Change them at any time. */
  readonly options: Required<OtherCiOptions>
  private readonly all: BuildHandle[] = []

  constructor(
    readonly repo: RepoHandle,
    readonly slug: string,
    options: OtherCiOptions
  ) {
    const defaults = {checks: [`${slug}/${repo.model.name}`], branches: '**', pullRequests: false, isPrivate: false}
    this.options = {...defaults, reports: 'statuses', ...options}
    repo.model.listeners.push(delivery => this.hear(delivery))
    if (options.isPrivate) repo.model.hub.privateApps.add(slug)
  }

  /** Oldest first. */
  builds({branch, status}: {branch?: string | RegExp; status?: 'active'} = {}): BuildHandle[] {
    const fits = (name: string): boolean =>
      typeof branch === 'object' ? name.search(branch) >= 0 : (branch ?? name) === name
    return this.all.filter(build => fits(build.branch) && (!status || build.isActive))
  }

  private hear({sha, branch, pull}: Delivery): void {
    const {branches, pullRequests, checks} = this.options
    if (!(pull ? pullRequests : branches && picomatch.isMatch(branch, branches))) return
    if (/\[(skip ci|ci skip)\]/i.test(this.repo.model.git.commit(sha).message)) return
    const build = new BuildHandle(this, sha, branch, `https://${this.slug}.localhost/builds/${this.all.length + 1}`)
    this.all.push(build)
    for (const name of checks) build.report(name, 'pending')
  }
}
