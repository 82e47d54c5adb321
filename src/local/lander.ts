/** The `Lander` port on a local branch. */
import {rm} from 'node:fs/promises'
import {z} from 'zod'
import {TrainError} from '../errors.js'
import {NOTICES} from '../messages/local.js'
import {shellWord} from '../messages/text.js'
import type {Context, Lander, Merged} from '../ports.js'
import type {Landed} from '../state/schema.js'
import type {Entry, Prefix, Reason} from '../train/model.js'
import {checkWorkTree, fastForward} from './base-checkout.js'
import {diskFull, saysNoSpace} from './disk.js'
import {readJson, replaceFile} from './files.js'
import {noteFewerTests, remarkOnReuse} from './landing-remarks.js'
import type {PushRemote} from './push-remote.js'
import {HEADS, type Repository} from './repository.js'
import type {ScratchRepo} from './scratch-repo.js'
import type {Warnings} from './warnings.js'
import type {WorkTree, WorkTrees} from './work-trees.js'

const commitId = z.string().regex(/^[0-9a-f]{40,64}$/)
const moveSchema = z.object({from: commitId, to: commitId, note: z.string()})
type Move = z.infer<typeof moveSchema>

export interface LanderOptions {
  repository: Repository
  base: string
  scratch: ScratchRepo
  workTrees: WorkTrees
  pushRemote?: PushRemote
  /** The file that names a move while it is under way. */
  intent: string
  warnings: Warnings
  onLanded: (landed: Landed) => Promise<void>
}

/** Lands by moving the base to the tested commit: first on the remote, then here, then in its work tree. */
export class LocalLander implements Lander {
  /** Why no landing can succeed any more in this run. */
  permanentRefusal: Reason | undefined
  private readonly ref: string

  constructor(private readonly options: LanderOptions) {
    this.ref = HEADS + options.base
  }

  mode = (): 'move' => 'move'
  mergedAs = (): Promise<undefined> => Promise.resolve(undefined)
  retract = (): Promise<void> => Promise.resolve()

  finish(landed: Landed): Promise<void> {
    noteFewerTests(landed, this.options.warnings)
    return this.options.onLanded(landed)
  }

  async land(entries: readonly Entry[], prefix: Prefix, from: string, context: Context): Promise<Merged> {
    const to = prefix.commit
    const {scratch, workTrees, pushRemote, intent, repository, base} = this.options
    const move = {from, to, note: `merge-train: land ${entries.map(({id}) => id).join(' ')}`}
    if ((await repository.tip(this.ref)) !== from) return {kind: 'raced'}
    if (await workTrees.isBeingRebased(this.ref)) return this.giveUp(`${base} is being rebased`)
    await scratch.share(to, from)
    for (const {path, isMissing} of await this.checkouts()) {
      // The folder may only have been moved. Its files would stay old, and its next commit would undo the landing.
      if (isMissing) return this.giveUp(NOTICES.missing(path))
      const reason = await checkWorkTree(path, move)
      if (reason) return {kind: 'refused', reason}
    }
    await replaceFile(intent, JSON.stringify(move))
    const failure = await pushRemote?.push(to)
    if (failure !== undefined) return this.giveUp(failure)
    const refusal = await this.moveBase(move)
    if (refusal === undefined) {
      await this.updateWorkTrees(move)
      remarkOnReuse(prefix, context, this.options.warnings)
      return {kind: 'merged', commit: to}
    }
    if (pushRemote) return this.giveUp(`${to} was pushed, and is to be pulled (${refusal})`)
    return (await repository.tip(this.ref)) === from ? this.giveUp(refusal) : {kind: 'raced'}
  }

  /** Completes a move that an earlier run began before it was killed. */
  async recover(): Promise<void> {
    const {intent, pushRemote, repository} = this.options
    const move = await readJson(intent, moveSchema)
    if (!move) return
    if (pushRemote?.seen === move.to) await this.moveBase(move)
    const tip = await repository.tip(this.ref)
    if (tip === move.to) await this.updateWorkTrees(move)
    // Only a run with --push can tell whether the remote has moved.
    else if (pushRemote || tip !== move.from) await rm(intent)
  }

  private giveUp(detail: string): Merged {
    this.permanentRefusal = {code: 'landing-refused', detail}
    return {kind: 'refused', reason: this.permanentRefusal}
  }

  /** Returns git's refusal, if any. */
  private async moveBase({from, to, note}: Move): Promise<string | undefined> {
    const {repository} = this.options
    const {code, stderr} = await repository.git.attempt(['update-ref', '-m', note, this.ref, to, from])
    // Ctrl-C can end git after it has moved the ref.
    if (code === 0 || (await repository.tip(this.ref)) === to) return undefined
    if (saysNoSpace(stderr)) throw diskFull(stderr.trim())
    return stderr.trim().split('\n')[0]
  }

  private async checkouts(): Promise<WorkTree[]> {
    return (await this.options.workTrees.list()).filter(({ref}) => ref === this.ref)
  }

  private async updateWorkTrees(move: Move): Promise<void> {
    for (const {path, isMissing} of await this.checkouts()) {
      const outcome = isMissing ? 'moved' : await fastForward(path, move)
      if (outcome === 'moved') continue
      if (outcome === 'no-space') {
        // The files are the old ones again. With the base moved back too, the next run simply lands once more.
        await this.moveBase({from: move.to, to: move.from, note: 'merge-train: undo, as the disk is full'})
        throw diskFull(`${path} has no room for the files of the next landing.`)
      }
      throw new TrainError({
        code: 'work-tree-behind',
        message: `${this.options.base} has moved, but its work tree ${path} was changed at that moment and could not follow.`,
        hint: `Do not commit there yet. "git -C ${shellWord(path)} read-tree -m -u ${move.from} ${move.to}" names the file in the way: move it aside, then run again.`
      })
    }
    await rm(this.options.intent, {force: true})
  }
}
