/** The train's own partial clone of a remote repository: fetching, listing refs and pushing. */
import {existsSync} from 'node:fs'
import {mkdir} from 'node:fs/promises'
import {join} from 'node:path'
import {TrainError} from '../errors.js'
import {missingBlobs} from './blobs.js'
import {Git, gitFailure, type GitOptions, type GitResult} from './git.js'
import {Memo} from './memo.js'
import type {PushOptions, PushOutcome, RefUpdate, Remote} from './remote.js'
import type {ObjectSource} from './repo.js'

const RETRY_DELAYS_MS = [500, 2000, 8000]
const DENIED =
  /returned error: 40[13]|Authentication failed|could not read Username|Permission to .* denied|not granted/
const ABSENT = /not our ref|unadvertised object|couldn't find remote ref/
/** How a push is rejected when GitHub itself has failed. */
const SERVER_FAILURE = /fatal error in commit_refs|^(failure|Internal Server Error)\b/i
/** GitHub's check for workflow files can time out, and then refuses a push that it may take a moment later. */
const CHECK_TIMED_OUT = /due to timeout/i
const FETCH = ['fetch', 'origin', '--quiet', '--no-tags', '--no-write-fetch-head', '--stdin']
const FETCH_COMMITS = [...FETCH, '--filter=tree:0']
/** For trees, each with all the trees below it, and for blobs. The commits that we have say nothing of which we lack. */
const FETCH_OBJECTS = ['-c', 'fetch.negotiationAlgorithm=noop', ...FETCH, '--filter=blob:none']
const LIST_ROOT_TREES = [
  'rev-list',
  '--no-walk',
  '--ignore-missing',
  '--objects',
  '--filter=tree:1',
  '--missing=print',
  '--stdin'
]
/** Runs under way were started on one of this many latest commits of the base, as a rule, and are compared with it. */
const RECENT_BASES = 30
/** Fetched commits get a ref here, which tells later fetches what is already present. */
const FETCHED = 'refs/fetched/'

export interface CloneOptions {
  folder: string
  url: string
  token: string
  sleep: (ms: number) => Promise<void>
}

const asInput = (lines: Iterable<string>): string => [...lines].map(line => `${line}\n`).join('')

/**
 * A bare clone that starts empty and fetches only what it is asked for. Steps of one job share it. Commits come with
 * all their ancestors and without their trees, which are most of a long history. git fetches by itself any tree or
 * blob that it misses, but one at a time, so those that are known to be needed are fetched together beforehand.
 */
export class Clone implements Remote, ObjectSource {
  private fetched: Set<string> | undefined

  private constructor(
    readonly git: Git,
    readonly memo: Memo,
    private readonly sleep: (ms: number) => Promise<void>
  ) {}

  static async open({folder, url, token, sleep}: CloneOptions): Promise<Clone> {
    const credentials = Buffer.from(`x-access-token:${token}`).toString('base64')
    const git = new Git(folder, [
      ['remote.origin.url', url],
      ['http.extraHeader', `Authorization: basic ${credentials}`],
      ['http.followRedirects', 'false'],
      ['http.lowSpeedLimit', '1'],
      ['http.lowSpeedTime', '60'],
      ['credential.helper', ''],
      ['remote.origin.promisor', 'true'],
      ['remote.origin.partialCloneFilter', 'blob:none'],
      ['gc.auto', '0'],
      ['maintenance.auto', 'false'],
      ['safe.bareRepository', 'all']
    ])
    if (!existsSync(join(folder, 'HEAD'))) {
      await mkdir(folder, {recursive: true})
      await git.requireVersion()
      await git.text(['init', '--bare', '--quiet', '--template=', '.'])
    }
    return new Clone(git, new Memo(join(folder, 'memo.jsonl')), sleep)
  }

  async defaultBranch(): Promise<string> {
    const {stdout} = await this.read(['ls-remote', '--symref', 'origin', 'HEAD'])
    const branch = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(stdout.toString())?.[1]
    if (branch) return branch
    throw new TrainError({code: 'base-missing', message: 'The repository has no default branch.', hint: 'Push one.'})
  }

  async list(pattern: string): Promise<Map<string, string>> {
    // Without --heads the server lists every pull request's refs too.
    const scope = pattern.startsWith('refs/heads/') ? ['--heads'] : []
    const {stdout} = await this.read(['ls-remote', ...scope, 'origin', pattern])
    const rows = stdout
      .toString()
      .split('\n')
      .map(line => line.split('\t'))
    // git matches a pattern against the tail of a name, so it also lists a branch called "x/refs/heads/main".
    const fits = (ref: string): boolean =>
      pattern.endsWith('/*') ? ref.startsWith(pattern.slice(0, -1)) : ref === pattern
    return new Map(rows.flatMap(([commit = '', ref = '']) => (fits(ref) ? [[ref, commit]] : [])))
  }

  push(
    updates: readonly RefUpdate[],
    {atomic = false, dryRun = false, once}: PushOptions = {}
  ): Promise<PushOutcome[]> {
    return pushRemote(updates, {atomic, once}, some => this.attemptPush(some, atomic, dryRun), this.sleep)
  }

  private attemptPush(updates: readonly RefUpdate[], atomic: boolean, dryRun: boolean): Promise<GitResult> {
    // git ignores a lease if the push has --force or a refspec with +, so neither is ever used.
    const leases = updates.map(({ref, expect}) => `--force-with-lease=${ref}:${expect ?? ''}`)
    const flags = [...(atomic ? ['--atomic'] : []), ...(dryRun ? ['--dry-run'] : [])]
    const refspecs = updates.map(({ref, to}) => `${to ?? ''}:${ref}`)
    return this.git.attempt(['push', '--porcelain', '--no-verify', ...flags, ...leases, 'origin', ...refspecs])
  }

  async writeMessageCommit(message: string): Promise<string> {
    const empty = ['hash-object', '-t', 'tree', '-w', '--stdin']
    const tree = await this.memo.of(empty, () => this.git.text(empty, {input: ''}))
    const identity = ['-c', 'user.name=merge-train', '-c', 'user.email=merge-train@users.noreply.github.com']
    const commit = await this.git.text([...identity, 'commit-tree', '--no-gpg-sign', tree], {input: message})
    await this.git.text(['update-ref', `${FETCHED}${commit}`, commit])
    this.fetched?.add(commit)
    return commit
  }

  async readCommitMessage(commit: string): Promise<string> {
    await this.fetch([commit])
    const text = await this.git.text(['cat-file', 'commit', commit])
    return text.slice(text.indexOf('\n\n') + 2)
  }

  async fetch(commits: readonly string[]): Promise<string[]> {
    const fetched = (this.fetched ??= new Set(
      await this.git.lines(['for-each-ref', '--format=%(objectname)', FETCHED])
    ))
    const wanted = [...new Set(commits)].filter(commit => !fetched.has(commit))
    if (wanted.length === 0) return []
    const {code} = await this.read(FETCH_COMMITS, {
      input: asInput(wanted.map(commit => `${commit}:${FETCHED}${commit}`))
    })
    if (code === 0) wanted.forEach(commit => fetched.add(commit))
    if (code === 0 || wanted.length === 1) return code === 0 ? [] : wanted
    // One missing commit fails the whole fetch, so bisect the list to find it.
    const half = Math.ceil(wanted.length / 2)
    return [...(await this.fetch(wanted.slice(0, half))), ...(await this.fetch(wanted.slice(half)))]
  }

  async fetchTrees(commits: readonly string[]): Promise<void> {
    await this.memo.of(['trees', commits], async () => {
      const listed = await this.git.lines(LIST_ROOT_TREES, {input: asInput(commits)})
      const missing = listed.filter(line => line.startsWith('?')).map(line => line.slice(1))
      if (missing.length > 0) await this.read(FETCH_OBJECTS, {input: asInput(missing)})
    })
  }

  async fetchBlobs(oids: readonly string[]): Promise<void> {
    const missing = await missingBlobs(this.git, oids)
    if (missing.length > 0) await this.read(FETCH_OBJECTS, {input: asInput(missing)})
  }

  async prefetch(base: string, heads: readonly string[]): Promise<void> {
    await this.memo.of(['prefetch', base, heads], async () => {
      const listed = await this.git.lines(['rev-list', '--boundary', '--stdin'], {
        input: asInput([`^${base}`, ...heads])
      })
      const recent = await this.git.lines(['rev-list', '--first-parent', `--max-count=${RECENT_BASES}`, base])
      await this.fetchTrees([...recent, ...listed.map(line => line.replace(/^-/, ''))])
      await this.fetchContested(
        base,
        listed.filter(line => !line.startsWith('-'))
      )
    })
  }

  /**
   * Fetches the blobs that merges will read: those of files that several sides changed. One by one, each costs two
   * requests.
   */
  private async fetchContested(base: string, commits: readonly string[]): Promise<void> {
    const diff = ['diff-tree', '--stdin', '-r', '-z', '--no-renames', '--no-commit-id']
    const versions = new Map<string, Set<string>>()
    const changes = await this.git.text(diff, {input: asInput(commits)})
    for (const [, before = '', after = '', path = ''] of changes.matchAll(
      /:100\d+ 100\d+ (\w+) (\w+) M\0([^\0]+)\0/g
    )) {
      versions.set(path, (versions.get(path) ?? new Set<string>()).add(before).add(after))
    }
    if (versions.size === 0) return
    const listing = await this.git.text(['ls-tree', '-r', '-z', base])
    for (const [, oid = '', path = ''] of listing.matchAll(/ blob (\w+)\t([^\0]+)\0/g)) versions.get(path)?.add(oid)
    const blobs = [...versions.values()].filter(oids => oids.size > 2).flatMap(oids => [...oids])
    if (blobs.length === 0) return
    // A failure here costs only time: git fetches what it misses when it needs it.
    await this.git.attempt(FETCH_OBJECTS, {input: asInput(new Set(blobs))})
  }

  private read(args: string[], options?: GitOptions): Promise<GitResult> {
    return readRemote(args, () => this.git.attempt(args, options), this.sleep)
  }
}

/** Repeats a command that only reads from the remote, with back-off. It returns a failure only for an absent object. */
export async function readRemote(
  args: string[],
  attempt: () => Promise<GitResult>,
  sleep: (ms: number) => Promise<void>
): Promise<GitResult> {
  for (let tries = 0; ; tries++) {
    const result = await attempt()
    if (result.code === 0 || ABSENT.test(result.stderr)) return result
    if (DENIED.test(result.stderr) || /repository .* not found/i.test(result.stderr)) {
      throw new TrainError({
        code: 'permission-missing',
        message: 'The token may not read the repository with git.',
        hint: 'Give the job "contents: write" under "permissions", and check the "token" input.'
      })
    }
    const delayMs = RETRY_DELAYS_MS[tries]
    if (delayMs === undefined) throw gitFailure(args, result)
    await sleep(delayMs)
  }
}

/**
 * Pushes, and repeats the updates on which the server itself has failed. Their leases make that safe. A failure that
 * lasts is no refusal, since it says nothing of what was pushed.
 */
export async function pushRemote(
  updates: readonly RefUpdate[],
  {atomic: isAtomic, once}: PushOptions,
  attempt: (updates: readonly RefUpdate[]) => Promise<GitResult>,
  sleep: (ms: number) => Promise<void>
): Promise<PushOutcome[]> {
  const outcomes = new Map<RefUpdate, PushOutcome>()
  let left = updates
  for (const delayMs of once ? [0] : [0, ...RETRY_DELAYS_MS]) {
    if (left.length === 0) break
    if (delayMs > 0) await sleep(delayMs)
    const result = await attempt(left)
    const failed = left.filter(update => {
      const outcome = outcomeOf(update.ref, result)
      const hasFailed = outcome.kind === 'refused' && SERVER_FAILURE.test(outcome.detail)
      outcomes.set(update, hasFailed ? {...outcome, kind: 'unknown'} : outcome)
      return hasFailed || (outcome.kind === 'refused' && outcome.mayPass)
    })
    left = isAtomic && failed.length > 0 ? updates : failed
  }
  return updates.map(update => outcomes.get(update) as PushOutcome)
}

/** Parses one ref's result from the output of `git push --porcelain`. */
export function outcomeOf(ref: string, {stdout, stderr}: GitResult): PushOutcome {
  const rows = stdout
    .toString()
    .split('\n')
    .map(line => line.split('\t'))
  const [flag, , summary = ''] = rows.find(row => row[1]?.endsWith(`:${ref}`)) ?? []
  if (flag === undefined) return {kind: DENIED.test(stderr) ? 'denied' : 'unknown', detail: stderr.trim()}
  if (flag !== '!') return {kind: 'done'}
  if (summary.includes('[remote failure]')) return {kind: 'unknown', detail: summary}
  if (/stale info|cannot lock ref|failed to update ref|incorrect old value/.test(summary)) return {kind: 'stale'}
  const explanation = stderr
    .split('\n')
    .filter(line => /^remote: +\S/.test(line))
    .map(line => line.slice(7).trim())
  const detail = [summary.replace(/^\[.*?\] \((.*)\)$/, '$1'), ...explanation].join(' ')
  return {kind: 'refused', detail, ...(CHECK_TIMED_OUT.test(detail) && {mayPass: true})}
}
