/** Finds which open changes contain the commits of others, so that no change lands someone else's work. */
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
  /**
   * The newest commits that it shares with those or with landed changes. Neither they nor their ancestors are its own.
   */
  alreadyApplied: string[]
}

function ancestry(graph: Graph, heads: readonly string[]): Set<string> {
  const found = new Set(heads.filter(head => graph.has(head)))
  for (const commit of found) for (const parent of graph.get(commit) ?? []) if (graph.has(parent)) found.add(parent)
  return found
}

/**
 * Returns the lookup for a change. `open` lists every open change, oldest first. A change contains another when it has
 * that one's head. If two have the same head, or have both grown from shared commits, those commits belong to the one
 * that the other depends on or is stacked on, or else to the older.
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
    const ownIndex = open.findIndex(({id}) => id === change.id)
    const shared = new Set([...own].filter(commit => landed.has(commit)))
    const contains: string[] = []
    for (const [index, other] of open.entries()) {
      const theirs = commitsOf.get(other.id) ?? new Set<string>()
      const common = other.id === change.id ? [] : [...theirs].filter(commit => own.has(commit) && !landed.has(commit))
      const isInside = own.has(other.head) && other.head !== change.head
      const otherComesFirst =
        open[ownIndex]?.after?.includes(other.id) === true || (index < ownIndex && !other.after?.includes(change.id))
      const otherOwnsCommon = otherComesFirst && (other.head === change.head || !theirs.has(change.head))
      if (common.length === 0 || !(isInside || otherOwnsCommon)) continue
      contains.push(other.id)
      for (const commit of common) shared.add(commit)
    }
    const parents = new Set([...shared].flatMap(commit => graph.get(commit) ?? []))
    return {contains, alreadyApplied: [...shared].filter(commit => !parents.has(commit)).sort()}
  }
}
