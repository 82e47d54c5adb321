/** The `Lander` port on a local branch. */
import {lstatSync} from 'node:fs'
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import {z} from 'zod'
import {TrainError} from '../errors.js'
import {Git} from '../git/git.js'
import {NOTICES} from '../messages/local.js'
import {shellWord} from '../messages/text.js'
import type {Lander, Merged} from '../ports.js'
import type {Landed} from '../state/schema.js'
import type {Entry, Prefix, Reason} from '../train/model.js'
import {readJson, replaceFile} from './files.js'
import type {PushRemote} from './push-remote.js'
import {HEADS, type Repository} from './repository.js'
import type {ScratchRepo} from './scratch-repo.js'
import type {WorkTree, WorkTrees} from './work-trees.js'

const FILES_MAX = 20
const PATHS_AT_ONCE = 200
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
  onLanded: (landed: Landed) => Promise<void>
}

/** Whatever is in the way of a new file: anything of its name, or a file or link in place of one of its folders. */
function occupantOf(root: string, file: string): string[] {
  const parts = file.split('/')
  for (let depth = 1; depth <= parts.length; depth++) {
    const path = parts.slice(0, depth).join('/')
    const info = lstatSync(join(root, path), {throwIfNoEntry: false})
    if (!info) break
    if (path === file || !info.isDirectory()) return [path]
  }
  return []
}

/** The ignored files, such as `.env`, that the move would replace. git itself overwrites those silently. */
async function findIgnoredInTheWay(git: Git, {from, to}: Move): Promise<string[]> {
  const namesFrom = async (args: string[]): Promise<string[]> => (await git.text(args)).split('\0').filter(Boolean)
  const added = await namesFrom(['diff-tree', '-r', '-z', '--name-only', '--diff-filter=A', from, to])
  const taken = [...new Set(added.flatMap(file => occupantOf(git.folder, file)))]
  while (taken.length > 0) {
    const paths = taken.splice(0, PATHS_AT_ONCE)
    const ignored = await namesFrom(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', ...paths])
    if (ignored.length > 0) return ignored
  }
  return []
}

/** Why a work tree cannot be taken from one commit to another, by the rules of a fast-forward. */
async function checkWorkTree(path: string, move: Move): Promise<Reason | undefined> {
  const git = new Git(path)
  // A file that was only touched would count as changed.
  await git.attempt(['update-index', '-q', '--refresh'])
  const {code, stderr} = await git.attempt(['read-tree', '--dry-run', '-m', '-u', move.from, move.to])
  const ignored = await findIgnoredInTheWay(git, move)
  if (code === 0 && ignored.length === 0) return undefined
  if (stderr.includes('index.lock')) return {code: 'merge-delayed', detail: `Another git command is busy in ${path}.`}
  const files = [...stderr.matchAll(/^error: .*?'(.+)'/gm)].map(([, file = '']) => file)
  return {code: 'uncommitted-changes', detail: path, files: [...new Set([...files, ...ignored])].slice(0, FILES_MAX)}
}

/** git runs detached from the terminal, or Ctrl-C could leave the work tree half written. */
async function fastForward(path: string, {from, to}: Move): Promise<boolean> {
  const git = new Git(path)
  await git.attempt(['update-index', '-q', '--refresh'])
  return (await git.attempt(['read-tree', '-m', '-u', from, to], {detached: true})).code === 0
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
  finish = (landed: Landed): Promise<void> => this.options.onLanded(landed)

  async land(entries: readonly Entry[], {commit: to}: Prefix, from: string): Promise<Merged> {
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
    return stderr.trim().split('\n')[0]
  }

  private async checkouts(): Promise<WorkTree[]> {
    return (await this.options.workTrees.list()).filter(({ref}) => ref === this.ref)
  }

  private async updateWorkTrees(move: Move): Promise<void> {
    for (const {path, isMissing} of await this.checkouts()) {
      if (isMissing || (await fastForward(path, move))) continue
      throw new TrainError({
        code: 'work-tree-behind',
        message: `${this.options.base} has moved, but its work tree ${path} was changed at that moment and could not follow.`,
        hint: `Do not commit there yet. "git -C ${shellWord(path)} read-tree -m -u ${move.from} ${move.to}" names the file in the way: move it aside, then run again.`
      })
    }
    await rm(this.options.intent, {force: true})
  }
}
