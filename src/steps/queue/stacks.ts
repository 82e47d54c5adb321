/** Finds out with git which changes contain the commits of others, open or already landed. */
import {hasCode} from '../../errors.js'
import type {RequestedChange} from '../../ports.js'
import type {Landed} from '../../state/schema.js'
import {
  findSharedCommits,
  type Change,
  type Graph,
  type OpenChange,
  type SharedCommits
} from '../../train/admission/shared-commits.js'
import type {Tick} from '../tick.js'

/** A child may branch off an early commit of a parent that was squashed. This many landed heads are fetched to see that. */
const LANDINGS_FETCHED = 20

/** The commits of the open changes, and of those that landed squashed or rebased. */
export class StackGraph {
  private readonly sharedCommits: (change: Change) => SharedCommits

  private constructor(
    private readonly tick: Tick,
    private readonly open: readonly OpenChange[],
    private readonly graph: Graph,
    readonly missing: ReadonlySet<string>
  ) {
    this.sharedCommits = findSharedCommits(graph, open, headsOf(tick, tick.state.landed))
  }

  static async load(tick: Tick, asked: readonly RequestedChange[], open: readonly OpenChange[]): Promise<StackGraph> {
    const {repo} = tick.ports
    const rewritten = tick.policy.mergeMethod === 'merge' ? [] : tick.state.landed.slice(-LANDINGS_FETCHED)
    const others = [...asked.flatMap(({rebasedFrom}) => rebasedFrom ?? []), ...headsOf(tick, rewritten)]
    const heads = asked.length === 0 ? [] : [...[...asked, ...open].map(({head}) => head), ...others]
    const missing = new Set(await repo.fetch([tick.baseCommit, ...heads]))
    const present = heads.filter(head => !missing.has(head))
    const needs = new Map(asked.map(({id, after, waiver}) => [id, after.filter(other => other !== waiver?.fixer)]))
    const ordered = open.map(each => ({...each, after: [...(each.after ?? []), ...(needs.get(each.id) ?? [])]}))
    return new StackGraph(tick, ordered, await repo.graph(tick.baseCommit, present), missing)
  }

  containsBase({head}: Change): boolean {
    const commits = new Set([head])
    for (const commit of commits) for (const parent of this.graph.get(commit) ?? []) commits.add(parent)
    return commits.has(this.tick.baseCommit)
  }

  isOnBase({head}: Change): boolean {
    return !this.missing.has(head) && !this.graph.has(head)
  }

  /**
   * The commits that a change shares with others. Those of a landed parent are left out once the change contains the
   * commit as which that parent landed, since git's own merge base is then the right one.
   */
  async findShared(change: Change): Promise<SharedCommits> {
    const sharedCommits = this.sharedCommits(change)
    const {repo} = this.tick.ports
    const landed = this.tick.state.landed.filter(each => headsOf(this.tick, [each]).some(head => this.graph.has(head)))
    if (sharedCommits.alreadyApplied.length === 0 || landed.length === 0) return sharedCommits
    const commits = landed.map(({commit}) => commit)
    const lost = await repo.fetch(commits)
    const beyond = await repo.graph(
      change.head,
      commits.filter(commit => !lost.includes(commit))
    )
    const unmerged = landed.filter(({commit}) => beyond.has(commit) || lost.includes(commit))
    const related = this.open.filter(({id}) => id === change.id || sharedCommits.contains.includes(id))
    return {
      ...sharedCommits,
      alreadyApplied: findSharedCommits(this.graph, related, headsOf(this.tick, unmerged))(change).alreadyApplied
    }
  }

  /**
   * A host rebases the rest of its own stacks when their bottom lands. The request follows only if the new head lands as
   * the very tree that the old one would have, so nothing can slip in with the rebase.
   */
  async followRebase(change: RequestedChange): Promise<RequestedChange> {
    const {tick} = this
    const {rebasedFrom: from, id, head} = change
    if (from === undefined || this.missing.has(from)) return change
    if (this.missing.has(head)) return {...change, headStatus: 'undated'}
    const {alreadyApplied} = findSharedCommits(this.graph, [], headsOf(tick, tick.state.landed))({id, head: from})
    // A landing that is still in flight may have ended since this step last looked at the base.
    const {landing, pendingMerges} = tick.state.checkpoint
    const isExpected =
      landing !== undefined ||
      pendingMerges.length > 0 ||
      tick.state.landed.some(({atMs}) => atMs >= change.request.atMs)
    if (alreadyApplied.length === 0 && !isExpected) return change
    const [before, after] = [
      await tick.ports.repo.combine(tick.baseCommit, {...change, head: from, alreadyApplied}, 'squash'),
      await tick.ports.repo.combine(tick.baseCommit, {...change, alreadyApplied: []}, 'squash')
    ]
    if ('conflicts' in before || 'conflicts' in after || before.tree !== after.tree) return change
    try {
      await tick.ports.stacks?.followHead(change, from)
    } catch (error) {
      // Without that record the request does not cover the new head, and ends as after any other push.
      if (hasCode(error, 'github-refused')) return change
      if (!hasCode(error, 'github-unavailable')) throw error
      return {...change, headStatus: 'unreadable', blocker: {code: 'unreadable', detail: error.problems[0]?.message}}
    }
    return {...change, headStatus: 'named'}
  }
}

/** The heads of landed changes, with those that the train had replaced by a restack or a pin. */
function headsOf(tick: Tick, landed: readonly Landed[]): string[] {
  return landed.flatMap(({head}) => [head, ...(tick.ports.stacks?.formerHeads(head) ?? [])])
}
