/** The `Remote` port without a git process or a socket. __tests__/contract/git.slow.ts holds it to the real one. */
import {pushRemote, readRemote} from '../../src/git/clone.js'
import type {GitResult} from '../../src/git/git.js'
import type {PushOptions, PushOutcome, RefUpdate, Remote} from '../../src/git/remote.js'
import type {Reply} from '../api/traffic.js'
import {can, canSee} from '../core/access.js'
import {ZERO_SHA} from '../core/git.js'
import type {Json, Repo, Token} from '../core/model.js'
import {gitPush} from '../core/push.js'
import {Refusal} from '../core/refusal.js'
import type {MemoryGit} from './memory-git.js'
import type {Process} from './process.js'

type Route = 'git refs' | 'git fetch' | 'git push'

const ENDPOINTS = {'git refs': 'info/refs', 'git fetch': 'git-upload-pack', 'git push': 'git-receive-pack'}
const NOTARY = {name: 'merge-train', email: 'merge-train@users.noreply.github.com', timeMs: 0}

const printed = (code: number, stderr = '', stdout = ''): GitResult => ({code, stderr, stdout: Buffer.from(stdout)})

/** What git prints when it gets this reply. */
function resultOf({status, fault}: Reply): GitResult {
  if (fault) return printed(128, 'fatal: the remote end hung up unexpectedly')
  if (status === 404) return printed(128, "fatal: repository 'origin' not found")
  return status === 200 ? printed(0) : printed(128, `fatal: The requested URL returned error: ${status}`)
}

/** Plays git and its server. What git would print is read by the product's own code. */
export class MemoryRemote implements Remote {
  private readonly repo: Repo | undefined
  private readonly token: Token | undefined

  constructor(
    private readonly process: Process,
    private readonly clone: MemoryGit,
    private readonly address: {repository: string; token: string}
  ) {
    this.repo = process.github.hub.findRepo(address.repository)
    this.token = process.github.hub.tokens.get(address.token)
  }

  async defaultBranch(): Promise<string> {
    await this.read('git refs', () => undefined)
    return this.repo?.settings.defaultBranch ?? ''
  }

  async list(pattern: string): Promise<Map<string, string>> {
    const fits = (ref: string): boolean =>
      pattern.endsWith('/*') ? ref.startsWith(pattern.slice(0, -1)) : ref === pattern
    const refs = await this.read('git refs', ({git}) => [...git.refs()].filter(([ref]) => fits(ref)))
    return new Map(refs.sort(([a], [b]) => (a < b ? -1 : 1)))
  }

  async fetch(commits: readonly string[]): Promise<string[]> {
    const wanted = [...new Set(commits)].filter(commit => this.clone.typeOf(commit) !== 'commit')
    if (wanted.length === 0) return []
    const source = await this.read('git fetch', ({git}) => git as MemoryGit)
    for (const commit of wanted) this.clone.copyFrom(source, commit)
    return wanted.filter(commit => this.clone.typeOf(commit) !== 'commit')
  }

  push(
    updates: readonly RefUpdate[],
    {atomic = false, dryRun = false, once}: PushOptions = {}
  ): Promise<PushOutcome[]> {
    return pushRemote(
      updates,
      {atomic, once},
      some => this.attemptPush(some, atomic, dryRun),
      ms => this.process.sleep(ms)
    )
  }

  writeMessageCommit(message: string): Promise<string> {
    const tree = this.clone.writeTree([])
    return Promise.resolve(this.clone.writeCommit({tree, parents: [], message, author: NOTARY, committer: NOTARY}))
  }

  async readCommitMessage(commit: string): Promise<string> {
    await this.fetch([commit])
    return this.clone.commit(commit).message.replace(/\n$/, '')
  }

  private async attemptPush(updates: readonly RefUpdate[], atomic: boolean, dryRun: boolean): Promise<GitResult> {
    const unknown = updates.find(({to}) => to && !this.clone.typeOf(to))
    if (unknown) return printed(128, `fatal: bad object ${unknown.to}`)
    const advertised = await this.exchange('git refs', 'write', {}, ({git}) => new Map(git.refs()))
    if (!advertised.value) return advertised.result
    const refs = advertised.value
    // Git itself checks the leases against the advertisement, unless the ref is already where it should go.
    const moving = updates.filter(({ref, to}) => !to || refs.get(ref) !== to)
    const stale = moving.filter(({ref, expect}) => refs.get(ref) !== expect)
    const rejected = new Map(stale.map(({ref}) => [ref, '[rejected] (stale info)']))
    const fresh = moving.filter(update => !stale.includes(update))
    let remarks: string[] = []
    if (atomic && stale.length > 0) for (const {ref} of fresh) rejected.set(ref, '[rejected] (atomic push failed)')
    else if (!dryRun && fresh.length > 0) {
      const sent = fresh.map(({ref, to, expect}) => ({ref, after: to, expected: expect ?? ZERO_SHA, force: true}))
      const {result, value} = await this.exchange('git push', 'write', {updates: sent, atomic}, (repo, token) => {
        for (const {after} of sent) if (after) (repo.git as MemoryGit).copyFrom(this.clone, after)
        return gitPush(repo, token, sent, atomic)
      })
      if (!value) return result
      sent.forEach(({ref}, at) => value[at] && rejected.set(ref, `[remote rejected] (${value[at].reason})`))
      remarks = value.flatMap(rejection => rejection?.remote ?? []).map(line => `remote: ${line}`)
    }
    const rows = updates.map(
      ({ref, to = ''}) => `${rejected.has(ref) ? '!' : ' '}\t${to}:${ref}\t${rejected.get(ref) ?? ''}`
    )
    return printed(rejected.size > 0 ? 1 : 0, remarks.join('\n'), rows.join('\n'))
  }

  private async read<T>(route: Route, effect: (repo: Repo) => T): Promise<T> {
    let value: T | undefined
    const attempt = async (): Promise<GitResult> => {
      const exchanged = await this.exchange(route, 'read', {}, effect)
      value = exchanged.value
      return exchanged.result
    }
    await readRemote([route === 'git fetch' ? 'fetch' : 'ls-remote'], attempt, ms => this.process.sleep(ms))
    return value as T
  }

  /** One request, through the stand-in's interceptors and log. There is a value only if the reply arrived whole. */
  private async exchange<T>(
    route: Route,
    level: 'read' | 'write',
    body: Json,
    effect: (repo: Repo, token: Token) => T
  ): Promise<{result: GitResult; value?: T}> {
    const {repo, token, process} = this
    const url = new URL(`${process.github.url}/${this.address.repository}.git/${ENDPOINTS[route]}`)
    const incoming = {method: route === 'git refs' ? 'GET' : 'POST', url, headers: {}, body: Buffer.alloc(0)}
    let value: T | undefined
    const reply = await process.call(() =>
      process.github.api.traffic.pass(incoming, {kind: 'git', route, write: route === 'git push', body, token}, () => {
        if (!token?.alive) throw new Refusal(401, 'Invalid username or token.')
        if (!repo || !canSee(token, repo)) throw new Refusal(404, 'Repository not found.')
        if (!can(token, repo, 'contents', level)) throw new Refusal(403, 'Write access to repository not granted.')
        value = effect(repo, token)
        return {status: 200}
      })
    )
    const result = resultOf(reply)
    return {result, value: result.code === 0 ? value : undefined}
  }
}
