/** Uploads the state as an artifact, and keeps a copy on disk for the later steps of the same job. */
import {mkdir, readFile, writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import {group} from '@actions/core'
import {isBug, messageOf, TrainError} from '../../errors.js'
import type {StateStorage} from '../session.js'
import {STATE_FILE} from './artifact.js'

export function uploadFailed(cause: unknown): TrainError {
  const problem = {
    code: 'state-save-failed',
    message: `The state could not be saved as an artifact: ${messageOf(cause)}`,
    hint: 'If the artifact quota is full, delete artifacts or raise it. The next tick carries on from the last save.'
  }
  return new TrainError(problem, {cause})
}

export class ArtifactStorage implements StateStorage {
  constructor(private readonly folder: string) {}

  async upload(name: string, text: string, retentionDays: number): Promise<number> {
    const file = join(this.folder, STATE_FILE)
    await mkdir(this.folder, {recursive: true})
    await writeFile(file, text)
    try {
      // Loading the library takes longer than the whole of a step that has nothing to save.
      const {DefaultArtifactClient} = await import(/* webpackMode: "eager" */ '@actions/artifact')
      // The library logs nine lines for each upload, which the group folds into one.
      const {id} = await group("Saving the train's state", () =>
        new DefaultArtifactClient().uploadArtifact(name, [file], this.folder, {retentionDays})
      )
      if (id === undefined) throw new Error('it got no id')
      return id
    } catch (error) {
      throw isBug(error) ? error : uploadFailed(error)
    }
  }

  async cachePut(digest: string, text: string): Promise<void> {
    await mkdir(this.folder, {recursive: true})
    await writeFile(join(this.folder, digest), text)
  }

  cacheGet(digest: string): Promise<string | undefined> {
    return readFile(join(this.folder, digest), 'utf8').catch(() => undefined)
  }
}
