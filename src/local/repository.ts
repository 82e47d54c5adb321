/** Reads branches and settings of the user's repository. */
import {closest} from 'fastest-levenshtein'
import {stat} from 'node:fs/promises'
import {resolve} from 'node:path'
import {TrainError, type Problem} from '../errors.js'
import type {Identity} from '../git/combine.js'
import {Git} from '../git/git.js'

export const HEADS = 'refs/heads/'
const REMOTES = 'refs/remotes/'

export interface Branch {
  ref: string
  head: string
}

/** The user's own repository. Nothing here changes it. */
export class Repository {
  private constructor(
    /** At the top of the work tree that was named, or in a bare repository. */
    readonly git: Git,
    /** The git folder that all its work trees share. */
    readonly commonDir: string
  ) {}

  static async open(folder: string): Promise<Repository> {
    const missing = (cause: string): TrainError =>
      new TrainError({
        code: 'repository-missing',
        message: `${resolve(folder)} cannot be used: ${cause}.`,
        hint: 'Run this inside a git repository, or name one with --repo.'
      })
    const info = await stat(folder).catch(() => undefined)
    if (!info?.isDirectory()) throw missing('there is no such folder')
    const git = new Git(resolve(folder))
    await git.requireVersion()
    const found = await git.attempt(['rev-parse', '--path-format=absolute', '--git-common-dir'])
    if (found.code !== 0) throw missing(found.stderr.split('\n')[0]?.replace(/^fatal: /, '') ?? '')
    const commonDir = found.stdout.toString().replace(/\n$/, '')
    const top = (await git.attempt(['rev-parse', '--show-toplevel'])).stdout.toString().replace(/\n$/, '')
    return new Repository(new Git(top || commonDir), commonDir)
  }

  /** By short name. A remote-tracking branch counts where no local one has its name. */
  async branches(): Promise<Map<string, Branch>> {
    const rows = await this.git.lines(['for-each-ref', '--format=%(refname) %(objectname) %(symref)', HEADS, REMOTES])
    const branches = new Map<string, Branch>()
    for (const [ref = '', head = '', target] of rows.map(row => row.split(' '))) {
      const name = ref.slice((ref.startsWith(HEADS) ? HEADS : REMOTES).length)
      if (!target && !branches.has(name)) branches.set(name, {ref, head})
    }
    return branches
  }

  async tip(ref: string): Promise<string | undefined> {
    return this.answer(['show-ref', '--verify', '--hash', ref])
  }

  async isAncestor(commit: string, descendant: string): Promise<boolean> {
    return (await this.git.attempt(['merge-base', '--is-ancestor', commit, descendant])).code === 0
  }

  /** The branch that was named, else the repository's default branch. It is always a local one. */
  async base(named: string | undefined): Promise<string> {
    const local = [...(await this.branches())].filter(([, {ref}]) => ref.startsWith(HEADS)).map(([name]) => name)
    const base = (named === undefined ? await this.likelyBases() : [named]).find(name => local.includes(name))
    if (base !== undefined) return base
    if (named !== undefined) throw new TrainError({...unknownBranch(named, local), code: 'base-missing'})
    const hint = local.length > 0 ? 'Name the base with --base.' : 'Make a first commit.'
    throw new TrainError({code: 'base-missing', message: 'The repository has no default branch.', hint})
  }

  async identity(): Promise<Identity | undefined> {
    const [, name, email] =
      /^(.*) <(.*)> \d+ \S+$/.exec((await this.answer(['var', 'GIT_COMMITTER_IDENT'])) ?? '') ?? []
    return name && email !== undefined ? {name, email} : undefined
  }

  async currentBranch(): Promise<string> {
    const ref = await this.answer(['symbolic-ref', '--quiet', 'HEAD'])
    if (ref?.startsWith(HEADS)) return ref.slice(HEADS.length)
    const message = `No branch is checked out in ${this.git.folder}.`
    throw new TrainError({code: 'branch-missing', message, hint: 'Name the branch, or make one with "git switch -c".'})
  }

  async signsCommits(): Promise<boolean> {
    return (await this.answer(['config', '--type=bool', '--get', 'commit.gpgsign'])) === 'true'
  }

  setting(key: string): Promise<string | undefined> {
    return this.answer(['config', '--get', key])
  }

  /** When a branch was made, in seconds, as far as its reflog reaches back. */
  async readCreationTime(ref: string): Promise<number | undefined> {
    const seconds = /@\{(\d+)\}$/.exec(await this.readReflog(ref, '%gd'))?.[1]
    return seconds === undefined ? undefined : Number(seconds)
  }

  /** Whether a branch's reflog holds its creation and nothing else. */
  async hasNeverMoved(ref: string): Promise<boolean> {
    return /^branch: Created from .*$/.test(await this.readReflog(ref, '%gs'))
  }

  /** A line for each entry, newest first. `rev-list` would leave these formats empty. */
  private async readReflog(ref: string, format: string): Promise<string> {
    return (
      (await this.answer(['log', '-g', '--no-show-signature', '--date=unix', `--format=${format}`, ref, '--'])) ?? ''
    )
  }

  private async likelyBases(): Promise<string[]> {
    const origin = await this.answer(['symbolic-ref', '--quiet', `${REMOTES}origin/HEAD`])
    const current = await this.answer(['symbolic-ref', '--quiet', 'HEAD'])
    return [origin?.slice(`${REMOTES}origin/`.length) ?? '', 'main', 'master', current?.slice(HEADS.length) ?? '']
  }

  /** The output of a git command that may rightly find nothing. */
  private async answer(args: string[]): Promise<string | undefined> {
    const {code, stdout} = await this.git.attempt(args)
    return code === 0 ? stdout.toString().trimEnd() : undefined
  }
}

export function unknownBranch(name: string, known: string[]): Problem {
  return {
    code: 'branch-missing',
    message: `There is no branch ${JSON.stringify(name)}.`,
    hint: known.length > 0 ? `Did you mean ${JSON.stringify(closest(name, known))}?` : 'Commit to a branch first.'
  }
}
