/** Connects to a repository on GitHub: its API, a clone of it, and the storage of its state. */
import {randomBytes} from 'node:crypto'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {Clone} from '../git/clone.js'
import {GitRepo} from '../git/repo.js'
import type {Clock} from '../ports.js'
import {Api} from './api/client.js'
import {sha256} from './names.js'
import type {Session} from './session.js'
import {ArtifactStorage} from './store/artifact-storage.js'

export const COMMITTER = {name: 'github-actions[bot]', email: '41898282+github-actions[bot]@users.noreply.github.com'}

export const systemClock: Clock = {nowMs: Date.now, sleep: ms => sleep(ms), nonce: () => randomBytes(6).toString('hex')}

export interface Address {
  token: string
  /** `owner/name`. */
  repository: string
  serverUrl: string
  apiUrl: string
  graphqlUrl?: string
  /** Where the clone may be kept. */
  tempFolder: string
}

export type Connection = Pick<Session, 'api' | 'remote' | 'repo' | 'storage' | 'defaultBranch'>

/** Opens the API and an empty clone. */
export async function connect(address: Address): Promise<Connection> {
  const {token, repository, serverUrl, tempFolder} = address
  const folder = join(tempFolder, `merge-train-${sha256(repository).slice(0, 8)}`)
  const url = `${serverUrl}/${repository}.git`
  const clone = await Clone.open({folder: join(folder, 'clone.git'), url, token, sleep: ms => sleep(ms)})
  const defaultBranch = await clone.memo.of(['default branch'], () => clone.defaultBranch())
  const api = new Api({...address, clock: systemClock})
  const storage = new ArtifactStorage(join(folder, 'state'))
  return {api, remote: clone, repo: new GitRepo(clone.git, clone, COMMITTER, clone.memo), storage, defaultBranch}
}
