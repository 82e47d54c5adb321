/** Reads from and pushes to the user's `origin` remote for a cut. */
import {TrainError, type Problem} from '../errors.js'
import {Git} from '../git/git.js'
import {HEADS, type Repository} from '../local/repository.js'
import {shortSha} from '../messages/text.js'

/** `origin` under another name and with no fetch rule, so that a push moves none of the user's tracking refs. */
const ALIAS = 'merge-train-cut'
const TRANSPORT = '^remote\\.origin\\.(url|pushurl|proxy|proxyauthmethod|receivepack|vcs)$'
const FETCH = ['--quiet', '--no-tags', '--no-prune', '--no-write-fetch-head', '--no-auto-gc', '--no-recurse-submodules']

const tailOf = (text: string): string => text.trim().replace(/\s+/g, ' ').slice(-800)

export interface Heads {
  defaultBranch?: string
  /** By short name. */
  tips: Map<string, string>
}

export function tipMoved(branch: string, expected: string | undefined, now: string | undefined): Problem {
  const change = now === undefined ? 'has been deleted' : `is at ${shortSha(now)}`
  return {
    code: 'tip-moved',
    message:
      expected === undefined
        ? `${branch} has appeared on origin in the meantime.`
        : `${branch} on origin ${change}, and was expected at ${shortSha(expected)}.`,
    hint: 'Nothing was pushed. Look at the branch as it is now, then run again.'
  }
}

/**
 * The user's `origin`, reached with the user's own settings and credentials. Fetching adds objects, and never a ref.
 */
export class OriginRemote {
  private constructor(
    private readonly git: Git,
    private readonly aliased: Git
  ) {}

  static async open({git}: Repository): Promise<OriginRemote> {
    const {stdout} = await git.attempt(['config', '-z', '--get-regexp', TRANSPORT])
    const settings = [...stdout.toString().matchAll(/remote\.origin\.(\w+)\n([^\0]*)\0/g)]
    if (!settings.some(([, key]) => key === 'url')) {
      const hint = 'Add it with "git remote add origin URL".'
      throw new TrainError({code: 'remote-missing', message: 'There is no remote "origin" to cut on.', hint})
    }
    const alias = settings.map(([, key, value = '']): [string, string] => [`remote.${ALIAS}.${key}`, value])
    return new OriginRemote(git, new Git(git.folder, alias))
  }

  async heads(): Promise<Heads> {
    const text = await this.read(['ls-remote', '--symref', 'origin', 'HEAD', `${HEADS}*`])
    const rows = [...text.matchAll(/^([0-9a-f]+)\trefs\/heads\/(.+)$/gm)]
    return {
      defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(text)?.[1],
      tips: new Map(rows.map(([, commit = '', name = '']) => [name, commit]))
    }
  }

  /** By id: fetching a branch by name would also move its tracking ref. */
  async fetch(commits: readonly string[]): Promise<void> {
    await this.read(['fetch', ...FETCH, 'origin', ...new Set(commits)])
  }

  /**
   * Moves a branch from `expected` to a descendant of it, or creates it. The lease makes that a compare-and-swap: a
   * plain push would also succeed on a branch that has appeared at an ancestor, or has been moved back.
   */
  async push(branch: string, commit: string, expected: string | undefined): Promise<void> {
    const ref = HEADS + branch
    const flags = ['--porcelain', '--no-follow-tags', '--recurse-submodules=no']
    const lease = `--force-with-lease=${ref}:${expected ?? ''}`
    const {code, stdout, stderr} = await this.aliased.attempt(['push', ...flags, lease, ALIAS, `${commit}:${ref}`])
    const [, flag, summary = ''] = /^(.)\t\S+\t(.*)$/m.exec(stdout.toString()) ?? []
    // git skips the lease when the ref has the wanted value already.
    if (flag === '=') throw new TrainError(tipMoved(branch, expected, commit))
    if (code === 0) return
    const said = tailOf(`${summary} ${stderr.replace(/^remote: */gm, '')}`)
    // A connection can fail after the push has taken effect.
    const {tips} = await this.heads().catch((cause: unknown) => {
      const message = `The push failed, and origin cannot be read to see whether it took effect: ${said}`
      const hint = `It did if ${branch} is at ${commit}. Running again is safe: nothing is picked twice.`
      throw new TrainError({code: 'push-unconfirmed', message, hint}, {cause})
    })
    const now = tips.get(branch)
    if (now === commit) return
    // If origin did not reject the push, its reply was lost. Someone may since have pushed on top of our commit.
    const isLost = !/rejected/.test(summary)
    if (isLost && now !== undefined && now !== expected && (await this.contains(now, commit))) return
    if (now !== expected) throw new TrainError(tipMoved(branch, expected, now))
    throw new TrainError({
      code: 'push-failed',
      message: `${branch} was not pushed: ${said}`,
      hint: 'Remove the cause, then run again. If a rule asks for a pull request, cut under another name and open one.'
    })
  }

  private async contains(tip: string, commit: string): Promise<boolean> {
    await this.fetch([tip])
    return (await this.git.attempt(['merge-base', '--is-ancestor', commit, tip])).code === 0
  }

  private async read(args: string[]): Promise<string> {
    const {code, stdout, stderr} = await this.git.attempt(args)
    if (code === 0) return stdout.toString()
    throw new TrainError({
      code: 'remote-unreachable',
      message: `The remote origin cannot be read: ${tailOf(stderr)}`,
      hint: 'Check that "git fetch origin" works without asking for a password.'
    })
  }
}
