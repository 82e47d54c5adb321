/** Reads the changes that `merge-train affected` is asked about from the user's repository. */
import {mkdtemp, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {TrainError} from '../errors.js'
import type {Affected, Change} from '../graph/affected.js'
import {Facts, findAffected, Project} from '../graph/index.js'
import {pathMatcher} from '../policy/patterns.js'
import type {Repo} from '../ports.js'
import {FileTree} from '../train/file-tree.js'
import {localImportCache} from './import-cache.js'
import {HEADS, Repository, unknownBranch} from './repository.js'
import {ScratchRepo} from './scratch-repo.js'

export interface AffectedOptions {
  repo: string
  base?: string
  branches: readonly string[]
  tests: readonly string[]
  ignore?: readonly string[]
  warn: (line: string) => void
}

/** The two versions to compare, as commits or trees. */
interface Span {
  name: string
  from: string
  to: string
}

async function commitOf(repository: Repository, revision: string, code: string): Promise<string> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`]
  const {code: status, stdout} = await repository.git.attempt(args)
  const commit = stdout.toString().trim()
  if (status === 0 && /^\w+$/.test(commit)) return commit
  const problem = unknownBranch(revision, [...(await repository.branches()).keys()])
  if (!/^[0-9a-f]{7,}$|[~^]/.test(revision)) throw new TrainError({...problem, code})
  const hint = 'Fetch it. A checkout on GitHub has only one commit, unless it sets "fetch-depth".'
  throw new TrainError({code, message: `The repository has no commit ${JSON.stringify(revision)}.`, hint})
}

/** A checkout on a runner may have the default branch only as `origin/main`. */
async function defaultBase(repository: Repository): Promise<string> {
  const branches = await repository.branches()
  const remote = ['main', 'master'].find(name => !branches.has(name) && branches.has(`origin/${name}`))
  const hasLocal = branches.has('main') || branches.has('master')
  return remote && !hasLocal ? `refs/remotes/origin/${remote}` : HEADS + (await repository.base(undefined))
}

/** A named branch is judged as merged into the base, whose newer tests may reach what it changes. */
async function spanOf({git}: ScratchRepo, name: string, base: string, head: string, isMerged: boolean): Promise<Span> {
  const merge = isMerged ? await git.attempt(['merge-tree', '--write-tree', '--no-messages', base, head]) : undefined
  if (merge?.code === 0) return {name, from: base, to: merge.stdout.toString().trim()}
  // A shallow clone may have no common ancestor. The whole difference from the base then holds the change.
  const fork = (await git.attempt(['merge-base', base, head])).stdout.toString().trim()
  return {name, from: fork || base, to: head}
}

async function readChanges(repo: Repo, facts: Facts, spans: readonly Span[]): Promise<Change[]> {
  const projects = new Map<string, Project>()
  const changes: Change[] = []
  for (const {name, from, to} of spans) {
    const before =
      projects.get(from) ?? (await Project.read(FileTree.of(await repo.files(from)), facts, {imports: true}))
    projects.set(from, before)
    const files = await repo.diff(from, to)
    changes.push({name, files, before, after: await before.after(before.files.with(files), files)})
  }
  return changes
}

export async function affectedIn(options: AffectedOptions): Promise<Affected> {
  const repository = await Repository.open(options.repo)
  const base = await commitOf(repository, options.base ?? (await defaultBase(repository)), 'base-missing')
  const isNamed = options.branches.length > 0
  const status = ['--no-optional-locks', 'status', '--porcelain', '--untracked-files=no']
  if (!isNamed && (await repository.git.attempt(status)).stdout.length > 0)
    options.warn('The work tree has changes that are not committed. They are not looked at.')
  const folder = await mkdtemp(join(tmpdir(), 'merge-train-'))
  try {
    // Merges are made in a private repository, out of reach of the user's merge drivers. No commit is written.
    const scratch = await ScratchRepo.create(repository, folder, {name: '', email: ''})
    const spans: Span[] = []
    for (const name of new Set(isNamed ? options.branches : ['HEAD']))
      spans.push(await spanOf(scratch, name, base, await commitOf(repository, name, 'branch-missing'), isNamed))
    const facts = await Facts.open(scratch.repo, localImportCache(repository))
    const changes = await readChanges(scratch.repo, facts, spans)
    await facts.save()
    for (const {name} of changes.filter(({files}) => files.length === 0))
      options.warn(`${name} changes nothing in the base.`)
    const selection = {isTest: pathMatcher(options.tests), isIgnored: pathMatcher(options.ignore ?? [], 'narrow')}
    if (changes.some(({after}) => after.files.filesUnder().some(({path}) => selection.isTest(path))))
      return findAffected(changes, selection)
    throw new TrainError({
      code: 'tests-unmatched',
      message: `No committed file matches ${options.tests.map(glob => JSON.stringify(glob)).join(' or ')}.`,
      hint: 'Quote the glob, and start it at the top of the repository, as in --tests "**/*.test.ts".'
    })
  } finally {
    await rm(folder, {recursive: true, force: true})
  }
}
