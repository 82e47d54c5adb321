/** Keeps the base on a remote in step with the local one, for `--push`. */
import {TrainError} from '../errors.js'
import {HEADS, type Repository} from './repository.js'

const tailOf = (text: string): string => text.trim().replace(/\s+/g, ' ').slice(-500)

/** The base on the remote that `--push` keeps in step. */
export class PushRemote {
  private constructor(
    private readonly repository: Repository,
    private readonly remote: string,
    private readonly url: string,
    private readonly base: string,
    /** Where the base was last seen there. It is the lease of the next push. */
    public seen?: string
  ) {}

  /** Finds the remote as `git push` would, and reads its base. */
  static async open(repository: Repository, base: string): Promise<PushRemote> {
    const keys = [`branch.${base}.pushRemote`, 'remote.pushDefault', `branch.${base}.remote`]
    const remote = (await Promise.all(keys.map(key => repository.setting(key)))).find(Boolean) ?? 'origin'
    const url = await repository.git.attempt(['remote', 'get-url', '--push', '--', remote])
    if (url.code !== 0) {
      const message = `There is no remote ${JSON.stringify(remote)} to push ${base} to.`
      throw new TrainError({
        code: 'remote-missing',
        message,
        hint: 'Add it with "git remote add", or leave out --push.'
      })
    }
    const pushRemote = new PushRemote(repository, remote, url.stdout.toString().trim(), base)
    pushRemote.seen = await pushRemote.read()
    return pushRemote
  }

  /** A lease alone would let a push drop commits, so the remote must have nothing that the base lacks. */
  async requireBehind(tip: string): Promise<void> {
    if (await this.isBehind(tip)) return
    throw new TrainError({
      code: 'remote-ahead',
      message: `${this.base} on ${this.remote} has commits that the local ${this.base} lacks.`,
      hint: `Pull ${this.base}, then run again.`
    })
  }

  /** Returns why the commit was not pushed. */
  async push(commit: string): Promise<string | undefined> {
    if (this.seen === commit) return undefined
    if (!(await this.isBehind(commit))) return `${this.remote} has commits that the local ${this.base} lacks`
    const ref = HEADS + this.base
    const flags = ['--quiet', '--no-follow-tags', `--force-with-lease=${ref}:${this.seen ?? ''}`]
    const {code, stderr} = await this.repository.git.attempt(['push', ...flags, '--', this.remote, `${commit}:${ref}`])
    // A connection can fail after the push has taken effect.
    const now = code === 0 ? commit : await this.read().catch(() => this.seen)
    if (now !== commit) {
      return now === this.seen ? `the push failed: ${tailOf(stderr)}` : `${this.base} has moved on ${this.remote}`
    }
    this.seen = commit
    return undefined
  }

  private async isBehind(commit: string): Promise<boolean> {
    return this.seen === undefined || this.repository.isAncestor(this.seen, commit)
  }

  private async read(): Promise<string | undefined> {
    const ref = HEADS + this.base
    const {code, stdout, stderr} = await this.repository.git.attempt(['ls-remote', '--', this.url, ref])
    if (code !== 0) {
      throw new TrainError({
        code: 'remote-unreachable',
        message: `The remote ${this.remote} cannot be read: ${tailOf(stderr)}`,
        hint: 'Check that "git push" works without asking for a password, or leave out --push.'
      })
    }
    const rows = stdout.toString().split('\n')
    return rows.find(row => row.endsWith(`\t${ref}`))?.split('\t')[0]
  }
}
