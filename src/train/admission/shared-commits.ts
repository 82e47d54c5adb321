/** Commits that are not on the base, each with its parents. */
export type Graph = ReadonlyMap<string, readonly string[]>

export interface Change {
  id: string
  head: string
}

export interface OpenChange extends Change {
  /** The changes that it is stacked on, or depends on. */
  after?: readonly string[]
}

export interface SharedCommits {
  /** Open changes whose unlanded commits are inside this one. */
  contains: string[]
  /** The newest commits that it shares with each of those, and the heads of landed changes that it grew from. */
  alreadyApplied: string[]
}

function ancestry(graph: Graph, heads: readonly string[]): Set<string> {
  const found = new Set(heads.filter(head => graph.has(head)))
  for (const commit of found) for (const parent of graph.get(commit) ?? []) if (graph.has(parent)) found.add(parent)
  return found
}

/**
 * Finds whose commits are inside whom. `open` lists every open change, oldest first. A change holds another when it has
 * that one's head. When two have the same head, or have both grown from shared commits, those belong to the one
 * that the other comes after, or else to the older.
 */
export function findSharedCommits(
  graph: Graph,
  open: readonly OpenChange[],
  landedHeads: readonly string[]
): (change: Change) => SharedCommits {
  // A squashed change's commits never reach the base, though their content has.
  const landed = ancestry(graph, landedHeads)
  const commitsOf = new Map(open.map(({id, head}) => [id, ancestry(graph, [head])]))
  return change => {
    const own = commitsOf.get(change.id) ?? ancestry(graph, [change.head])
    const age = open.findIndex(({id}) => id === change.id)
    const shared = new Set([...own].filter(commit => landed.has(commit)))
    const contains: string[] = []
    for (const [index, other] of open.entries()) {
      const theirs = commitsOf.get(other.id) ?? new Set<string>()
      const common = other.id === change.id ? [] : [...theirs].filter(commit => own.has(commit) && !landed.has(commit))
      const isInside = own.has(other.head) && other.head !== change.head
      const ownsSharedCommits =
        open[age]?.after?.includes(other.id) === true || (index < age && !other.after?.includes(change.id))
      const isOwnerOfCommon = ownsSharedCommits && (other.head === change.head || !theirs.has(change.head))
      if (common.length === 0 || !(isInside || isOwnerOfCommon)) continue
      contains.push(other.id)
      for (const commit of common) shared.add(commit)
    }
    const parents = new Set([...shared].flatMap(commit => graph.get(commit) ?? []))
    return {contains, alreadyApplied: [...shared].filter(commit => !parents.has(commit)).sort()}
  }
}
