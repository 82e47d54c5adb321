/** The state artifact: its text, which is the document and the cache, and how it is downloaded. */
import {TrainError, messageOf} from '../../errors.js'
import {unzipFile} from '../../records/zip.js'
import {documentOfFormat1, migrateState} from '../../state/format-1.js'
import {documentSchema, type Checkpoint} from '../../state/schema.js'
import {emptyCheckpoint, type ReadonlyState, type State} from '../../state/state.js'
import {damaged, parseVersioned, type Formats} from '../../state/versioned.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {sha256} from '../names.js'
import {cacheOfFormat1, cacheSchema, emptyCache, type Cache} from './cache.js'
import type {StateRef} from './state-ref.js'

export const STATE_FILE = 'state.json'

/** An artifact can be missing for a few seconds after its upload. */
const ARTIFACT_LAG_MS = 4000

/** Going through the schemas puts the keys in one order, so equal states give equal text and need no new upload. */
export function serializeArtifact(state: ReadonlyState, cache: Cache): string {
  return JSON.stringify({...documentSchema.parse(state), cache: cacheSchema.parse(cache)})
}

/** Joins an artifact with the checkpoint of its ref. A cache that cannot be read is no damage, and starts empty. */
export function parseArtifact(
  text: string,
  id: number,
  checkpoint: Checkpoint = emptyCheckpoint()
): {state: State; cache: Cache} {
  const formats: Formats<{state: State; cache: Cache}> = [
    documentOfFormat1.transform(old => ({state: migrateState(old, checkpoint), cache: cacheOfFormat1(old.notes)})),
    documentSchema
      .extend({cache: cacheSchema.catch(emptyCache)})
      .transform(({cache, ...document}) => ({state: {...document, checkpoint}, cache}))
  ]
  const remedy = 'Delete it. The train is then rebuilt from its requests.'
  return parseVersioned(text, formats, {name: `The state artifact ${id}`, remedy})
}

async function downloadText(api: Api, id: number): Promise<string | undefined> {
  const bytes = await api.download(id)
  return new TextDecoder().decode(await unzipFile(bytes, STATE_FILE))
}

/** The text of the artifact that the state ref names, or undefined if it is gone. */
export async function fetchArtifactText(
  api: Api,
  {id, digest, savedAtMs}: NonNullable<StateRef['artifact']>
): Promise<string | undefined> {
  const origin = {
    name: `The state artifact ${id}`,
    remedy: `Delete it with "gh api -X DELETE repos/${api.owner}/${api.repo}/actions/artifacts/${id}". The train is then rebuilt from its requests.`
  }
  for (let isLast = false; ; isLast = true) {
    let cause = 'its digest is not the one that was saved'
    try {
      const text = await downloadText(api, id)
      if (text !== undefined && sha256(text) === digest) return text
    } catch (error) {
      const isGone = isStatus(error, 404, 410)
      if (isGone && (isLast || api.nowMs() - savedAtMs > ARTIFACT_LAG_MS)) return undefined
      if (isGone) await api.sleep(ARTIFACT_LAG_MS)
      else if (error instanceof TrainError) throw error
      cause = messageOf(error)
    }
    if (isLast) throw damaged(origin, cause)
  }
}
