/** The private repository in which a local train builds its prefixes. */
import {copyFile, mkdir, writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import {missingBlobs} from '../git/blobs.js'
import type {Identity} from '../git/combine.js'
import {Git} from '../git/git.js'
import {GitRepo, type ObjectSource} from '../git/repo.js'
import {unlessMissing} from './files.js'
import type {Repository} from './repository.js'
import {SigningRepo} from './signing.js'

/** What a partial clone needs in order to fetch the blobs that it lacks. */
const FETCH_SETTINGS = '^(remote|url|http|credential)\\.|^core\\.sshcommand$'

async function fetchSettings({git}: Repository): Promise<[string, string][]> {
  const {stdout} = await git.attempt(['config', '--local', '--includes', '-z', '--get-regexp', FETCH_SETTINGS])
  const settings = [...stdout.toString().matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)]
  const isPartial = settings.some(([, key]) => key?.endsWith('.promisor'))
  return isPartial ? settings.map(([, key = '', value = 'true']) => [key, value]) : []
}

/**
 * A bare repository that reads the user's objects and keeps its own. Prefixes are built here, out of reach of the user's
 * merge drivers and attributes. It is made anew for each run, since equal requests build equal commits.
 */
export class ScratchRepo implements ObjectSource {
  readonly repo: GitRepo
  private readonly present = new Set<string>()

  private constructor(
    readonly git: Git,
    private readonly user: Git,
    committer: Identity,
    signs: boolean
  ) {
    this.repo = signs ? new SigningRepo(git, this, committer, user) : new GitRepo(git, this, committer)
  }

  static async create(
    repository: Repository,
    folder: string,
    committer: Identity,
    signs = false
  ): Promise<ScratchRepo> {
    const git = new Git(folder, [
      ...(await fetchSettings(repository)),
      ['gc.auto', '0'],
      ['maintenance.auto', 'false'],
      ['safe.bareRepository', 'all']
    ])
    await mkdir(folder, {recursive: true})
    const format = await repository.git.text(['rev-parse', '--show-object-format'])
    await git.text(['init', '--bare', '--quiet', '--template=', `--object-format=${format}`, '.'])
    await writeFile(join(folder, 'objects/info/alternates'), `${join(repository.commonDir, 'objects')}\n`)
    await copyFile(join(repository.commonDir, 'shallow'), join(folder, 'shallow')).catch(unlessMissing)
    return new ScratchRepo(git, repository.git, committer, signs)
  }

  async fetch(commits: readonly string[]): Promise<string[]> {
    const unseen = [...new Set(commits)].filter(commit => !this.present.has(commit))
    if (unseen.length === 0) return []
    const rows = await this.git.lines(['cat-file', '--batch-check'], {input: `${unseen.join('\n')}\n`})
    for (const [id = '', type] of rows.map(row => row.split(' '))) if (type === 'commit') this.present.add(id)
    return unseen.filter(commit => !this.present.has(commit))
  }

  /** In a partial clone, git would otherwise fetch them one by one. It still does if this fails. */
  async fetchBlobs(oids: readonly string[]): Promise<void> {
    const missing = await missingBlobs(this.git, oids)
    if (missing.length === 0) return
    const {stdout} = await this.git.attempt(['config', '--name-only', '--get-regexp', '^remote\\..*\\.promisor$'])
    const remote = /^remote\.(.*)\.promisor$/m.exec(stdout.toString())?.[1]
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--filter=blob:none', '--stdin']
    const args = ['-c', 'fetch.negotiationAlgorithm=noop', 'fetch', ...flags, '--']
    if (remote) await this.git.attempt([...args, remote], {input: `${missing.join('\n')}\n`})
  }

  /** Copies into the user's repository whatever it lacks of a commit that was built on `base`. */
  async share(commit: string, base: string): Promise<void> {
    if (commit === base) return
    const args = ['pack-objects', '--revs', '--local', '--missing=allow-any', '--stdout', '--quiet']
    const pack = await this.git.bytes(args, {input: `${commit}\n^${base}\n`})
    await this.user.text(['unpack-objects', '-q'], {input: pack})
  }
}
