/** Keeps the import cache in artifacts of its own. The state names them by id and digest, so no other run can plant one. */
import {TrainError} from '../../errors.js'
import type {ImportCache} from '../../ports.js'
import {sha256} from '../names.js'
import type {Session} from '../session.js'
import {fetchArtifactText} from './artifact.js'
import type {Cache} from './cache.js'

type Part = Parameters<ImportCache['read']>[0]

const RETENTION_DAYS: Record<Part, number> = {main: 30, recent: 3}

export class ArtifactImportCache implements ImportCache {
  constructor(
    private readonly session: Session,
    private readonly cache: Cache
  ) {}

  async read(part: Part): Promise<string | undefined> {
    const {api, storage} = this.session
    const artifact = this.cache.imports?.[part]
    if (!artifact) return undefined
    const onDisk = await storage.cacheGet(artifact.digest)
    if (onDisk && sha256(onDisk) === artifact.digest) return onDisk
    const text = await fetchArtifactText(api, artifact).catch((error: unknown) => {
      if (error instanceof TrainError && error.problems.every(({code}) => code.startsWith('state-'))) return undefined
      throw error
    })
    if (text === undefined) this.cache.imports = {...this.cache.imports, [part]: undefined}
    else await storage.cachePut(artifact.digest, text)
    return text
  }

  async write(part: Part, text: string): Promise<void> {
    const {api, storage, log} = this.session
    try {
      const id = await storage.upload(`merge-train-imports-${part}-${api.nonce()}`, text, RETENTION_DAYS[part])
      const digest = sha256(text)
      await storage.cachePut(digest, text)
      // A new main part has all that the recent one had.
      this.cache.imports = {...(part === 'recent' && this.cache.imports), [part]: {id, digest, savedAtMs: api.nowMs()}}
    } catch (error) {
      // The state is far smaller, and may still fit.
      if (!(error instanceof TrainError)) throw error
      log.warn('The import cache could not be saved, so the next step parses the same files again.')
    }
  }
}
