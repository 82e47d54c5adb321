/** Builds prefixes with git: one entry on top of another, with its pins and its version stamp. */
import {hasCode} from '../../errors.js'
import {POLICY_PATH, WORKFLOWS_FOLDER, type MergeMethod} from '../../policy/policy.js'
import type {Built} from '../../ports.js'
import type {BuildRequest} from '../../train/evaluate.js'
import {BASE_ID, extendId, type Conflict, type Entry, type Prefix, type Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {combineAround} from './commit-editor.js'
import {Fitness} from './fitness.js'
import {GateInputs} from './gate-inputs.js'
import {pin, pinsOf} from './pins.js'
import {findRemovedTests} from './removed-tests.js'
import {checkSetupChange} from './setup-changes.js'
import {stamp} from './stamp.js'

const FILES_MAX = 50

/** One entry on top of a commit, with its pins set. */
export async function buildEntry(tick: Tick, onto: string, entry: Entry, method: MergeMethod): Promise<Built | Reason> {
  const pins = pinsOf(tick, entry)
  const fields = [...pins.flatMap(each => each.fields), ...(tick.policy.stamp?.versions ?? [])]
  const combined = await combineAround(tick.ports.repo, onto, entry, method, fields)
  if (!('conflicts' in combined)) return pin(tick, pins, onto, combined)
  const files = combined.conflicts.slice(0, FILES_MAX)
  return {code: 'conflict', files, ...(method === 'rebase' && {needsRebase: true})}
}

/** Builds prefixes on one base commit, in the shape in which they will land. */
export class PrefixBuilder {
  readonly fitness: Fitness
  readonly inputs: GateInputs
  private root: Prefix | undefined

  private readonly built = new Map<string, Prefix | Conflict>()

  constructor(private readonly tick: Tick) {
    this.inputs = new GateInputs(tick.ports, tick.policy.gates)
    this.fitness = new Fitness(tick, this.inputs)
  }

  async base(): Promise<Prefix> {
    const {id: commit, tree} = await this.tick.ports.repo.commit(this.tick.baseCommit)
    this.root ??= {id: BASE_ID, entries: [], commit, tree, keys: await this.inputs.keysOf({commit, tree}), edits: []}
    return this.root
  }

  async extend(request: BuildRequest): Promise<Prefix | Conflict> {
    const id = extendId(request.onto.id, request.entry)
    const result = this.built.get(id) ?? (await this.buildOrHold(id, request))
    this.built.set(id, result)
    if ('reason' in result) return {...result, entry: request.entry}
    // These two depend on the attempts, which can change between one evaluation and the next.
    const unfit = await this.fitness.findUnfit(result, await this.base())
    return {...result, unfit, removes: await findRemovedTests(this.tick, request.onto, result)}
  }

  /** git may fail on one entry's commits, or because the host is down. Only the first lasts while the host answers. */
  private async buildOrHold(id: string, request: BuildRequest): Promise<Prefix | Conflict> {
    for (let isLast = false; ; isLast = true) {
      try {
        return await this.build(id, request)
      } catch (error) {
        if (!hasCode(error, 'git-failed')) throw error
        await this.tick.ports.host.baseTip()
        const detail = error.problems[0]?.message
        if (isLast) return {entry: request.entry, onto: request.onto.id, reason: {code: 'unbuildable', detail}}
      }
    }
  }

  /** The entries of a prefix that change a file in conflict, if any does. */
  private async findOverlap(onto: Prefix, {code, files = []}: Reason): Promise<Pick<Reason, 'ids'>> {
    const ids: string[] = []
    for (let prefix = onto; code === 'conflict' && prefix.parent !== undefined;) {
      const parent = prefix.parent === BASE_ID ? await this.base() : (this.built.get(prefix.parent) as Prefix)
      const changed = await this.tick.ports.repo.changedFiles(parent.tree, prefix.tree)
      if (changed.some(path => files.includes(path))) ids.unshift((prefix.entries.at(-1) as Entry).id)
      prefix = parent
    }
    return ids.length > 0 ? {ids} : {}
  }

  private async build(id: string, {onto, entry}: BuildRequest): Promise<Prefix | Conflict> {
    const {ports, policy} = this.tick
    const failure = (reason: Conflict['reason']): Conflict => ({entry, onto: onto.id, reason})
    const merged = await buildEntry(this.tick, onto.commit, entry, policy.mergeMethod)
    if ('code' in merged) return failure({...merged, ...(await this.findOverlap(onto, merged))})
    if (merged.tree === onto.tree && policy.mergeMethod !== 'merge') return failure({code: 'empty'})
    const built = policy.stamp ? await stamp(ports.repo, policy.stamp, onto, merged, entry.request.atMs) : merged
    if ('code' in built) return failure(built)
    const {tree} = built
    const changed = await ports.repo.changedFiles(onto.tree, tree, '.github')
    const edits = changed.filter(path => path === POLICY_PATH || path.startsWith(`${WORKFLOWS_FOLDER}/`))
    const objection = edits.length > 0 ? await checkSetupChange(this.tick, built) : undefined
    if (objection) return failure(objection)
    const keys = await this.inputs.keysOf(built, onto.tree)
    return {id, entries: [...onto.entries, entry], parent: onto.id, ...built, keys, edits}
  }
}
