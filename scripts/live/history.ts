/** Makes commits in a temporary bare repository, and pushes them. Every push is a compare-and-swap. */
import {setTimeout as sleep} from 'node:timers/promises'
import {TrainError} from '../../src/errors.js'
import {outcomeOf, readRemote} from '../../src/git/clone.js'
import {Git} from '../../src/git/git.js'
import type {RefUpdate} from '../../src/git/remote.js'
import type {Address} from './client.js'

export type Files = Record<string, string | Uint8Array>

/** GitHub fails a push now and then, and takes it when it is repeated. */
const PUSH_DELAYS_MS = [0, 1000, 5000, 15_000]
/** Ctrl-C must not cut a push off, or cleaning up could not tell whether it is still to arrive. */
const DETACHED = {detached: true}

export interface CommitOptions {
  parent?: string
  /** The commit has these files and no others. */
  replace?: boolean
  /** Seconds since 1970. */
  at?: number
}

export class History {
  private readonly git: Git

  constructor(folder: string, {serverUrl, repository, token}: Address) {
    const credentials = Buffer.from(`x-access-token:${token}`).toString('base64')
    this.git = new Git(folder, [
      ['remote.scratch.url', `${serverUrl}/${repository}`],
      [`http.${serverUrl}/.extraHeader`, `Authorization: basic ${credentials}`],
      ['http.followRedirects', 'false'],
      ['http.lowSpeedLimit', '1'],
      ['http.lowSpeedTime', '60'],
      ['credential.helper', ''],
      ['push.gpgSign', 'false'],
      ['gc.auto', '0'],
      ['maintenance.auto', 'false'],
      ['safe.bareRepository', 'all']
    ])
  }

  async init(): Promise<void> {
    await this.git.text(['init', '--bare', '--quiet', '--template=', '--object-format=sha1', '.'])
  }

  /** The remote's refs, less those that GitHub keeps for pull requests. */
  async refs(): Promise<Map<string, string>> {
    const rows = (await this.read(['ls-remote', '--refs', 'scratch'])).split('\n').map(line => line.split('\t'))
    return new Map(rows.flatMap(([commit = '', ref]) => (ref && !ref.startsWith('refs/pull/') ? [[ref, commit]] : [])))
  }

  async fetch(commit: string): Promise<string> {
    await this.read(['fetch', '--quiet', '--no-tags', 'scratch', commit])
    return commit
  }

  async messageOf(commit: string): Promise<string> {
    return this.git.text(['rev-list', '-1', '--no-commit-header', '--format=%B', await this.fetch(commit)])
  }

  async commit(
    message: string,
    files: Files,
    {parent, replace, at = Math.floor(Date.now() / 1000)}: CommitOptions = {}
  ): Promise<string> {
    const data = (content: string | Uint8Array): (string | Uint8Array)[] => [
      `data ${Buffer.byteLength(content)}\n`,
      content,
      '\n'
    ]
    const stream = [
      `commit refs/made\nmark :1\ncommitter merge-train live run <merge-train@users.noreply.github.com> ${at} +0000\n`,
      ...data(message),
      parent ? `from ${parent}\n` : '',
      replace ? 'deleteall\n' : '',
      ...Object.entries(files).flatMap(([path, content]) => [`M 100644 inline ${path}\n`, ...data(content)]),
      '\nget-mark :1\n'
    ]
    return this.git.text(['fast-import', '--quiet', '--force'], {
      ...DETACHED,
      input: Buffer.concat(stream.map(part => Buffer.from(part)))
    })
  }

  /** All or none. */
  async push(...updates: RefUpdate[]): Promise<void> {
    const leases = updates.map(({ref, expect}) => `--force-with-lease=${ref}:${expect ?? ''}`)
    const args = [
      'push',
      '--porcelain',
      '--no-verify',
      '--atomic',
      ...leases,
      'scratch',
      ...updates.map(({ref, to}) => `${to ?? ''}:${ref}`)
    ]
    let detail = ''
    for (const delayMs of updates.length > 0 ? PUSH_DELAYS_MS : []) {
      await sleep(delayMs)
      const result = await this.git.attempt(args, DETACHED)
      const outcomes = updates.map(({ref}) => outcomeOf(ref, result))
      if (outcomes.every(({kind}) => kind === 'done')) return
      detail = [...new Set(outcomes.map(outcome => ('detail' in outcome ? outcome.detail : 'a ref has moved')))].join(
        ' '
      )
      if (outcomes.some(({kind}) => kind === 'stale' || kind === 'denied')) break
    }
    const hint = 'The token must be able to push, workflow files included.'
    if (detail) throw new TrainError({code: 'push-failed', message: `A push failed: ${detail}.`, hint})
  }

  private async read(args: string[]): Promise<string> {
    return (await readRemote(args, () => this.git.attempt(args, DETACHED), sleep)).stdout.toString()
  }
}
