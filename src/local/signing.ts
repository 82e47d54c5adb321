/** Signs the commits that a local train builds, for a user who has set `commit.gpgsign`. */
import {join} from 'node:path'
import {TrainError} from '../errors.js'
import type {Identity} from '../git/combine.js'
import type {Git} from '../git/git.js'
import {Memo} from '../git/memo.js'
import {GitRepo, type ObjectSource} from '../git/repo.js'
import type {MergeMethod} from '../policy/policy.js'
import type {Built, Combined, FileEdit} from '../ports.js'
import type {Entry} from '../train/model.js'

const FORMAT = '--format=%T%x00%P%x00%an%x00%ae%x00%ad%x00%cn%x00%ce%x00%cd%x00%B'

/**
 * Commits are signed as they are built, so what lands is still the very commit that was tested. A signature can differ
 * from one time to the next, so each is remembered.
 */
export class SigningRepo extends GitRepo {
  private readonly signed = new Memo()

  constructor(
    private readonly scratch: Git,
    source: ObjectSource,
    committer: Identity,
    private readonly user: Git
  ) {
    super(scratch, source, committer)
  }

  override async combine(onto: string, entry: Entry, method: MergeMethod): Promise<Combined> {
    const combined = await super.combine(onto, entry, method)
    if ('conflicts' in combined) return combined
    const commit = await this.signed.of([onto, combined.commit], async () => {
      let tip = onto
      const own = await this.scratch.lines(['rev-list', '--first-parent', '--reverse', combined.commit, `^${onto}`])
      for (const each of own) tip = await this.sign(each, tip)
      return tip
    })
    return {...combined, commit}
  }

  override async amend(commit: string, edits: readonly FileEdit[], parents?: readonly string[]): Promise<Built> {
    const amended = await super.amend(commit, edits, parents)
    return {...amended, commit: await this.signed.of([amended.commit], () => this.sign(amended.commit))}
  }

  /** git runs in the user's repository, which has the settings and the key, and writes to the scratch one. */
  private async sign(commit: string, firstParent?: string): Promise<string> {
    const text = await this.scratch.text(['rev-list', '-1', '--no-commit-header', '--date=raw', FORMAT, commit])
    const [tree = '', parentList = '', ...fields] = text.split('\0')
    const env: Record<string, string> = {GIT_OBJECT_DIRECTORY: join(this.scratch.folder, 'objects')}
    for (const role of ['AUTHOR', 'COMMITTER']) {
      const [name = '', email = '', date] = fields.splice(0, 3)
      Object.assign(env, {[`GIT_${role}_NAME`]: name, [`GIT_${role}_EMAIL`]: email, [`GIT_${role}_DATE`]: `@${date}`})
    }
    const parents = parentList.split(' ').flatMap((parent, index) => ['-p', (index === 0 && firstParent) || parent])
    const args = ['commit-tree', '--gpg-sign', ...parents, tree]
    const {code, stdout, stderr} = await this.user.attempt(args, {env, input: fields.join('')})
    if (code === 0) return stdout.toString().trim()
    throw new TrainError({
      code: 'signing-failed',
      message: `commit.gpgsign is set, and git could not sign a commit: ${stderr.trim().replace(/\s+/g, ' ').slice(-500)}`,
      hint: 'Check that "git commit" can sign without asking for a passphrase, then run again.'
    })
  }
}
