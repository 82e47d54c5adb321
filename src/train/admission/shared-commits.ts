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

/** These commits, and all that the links lead to from them. */
function closure(links: Graph, commits: readonly string[]): Set<string> {
  const found = new Set(commits)
  for (const commit of found) for (const next of links.get(commit) ?? []) found.add(next)
  return found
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
  const children = new Map<string, string[]>()
  for (const [commit, parents] of graph)
    for (const parent of parents) if (graph.has(parent)) children.set(parent, [...(children.get(parent) ?? []), commit])
  // The others are found by walking up from the change. A stale one can have a whole replaced history to itself.
  return change => {
    const own = ancestry(graph, [change.head])
    const ownIndex = open.findIndex(({id}) => id === change.id)
    const holdsOwn = closure(
      children,
      [...own].filter(commit => !landed.has(commit))
    )
    const holdsHead = closure(children, [change.head])
    const contained = open.filter((other, index) => {
      if (other.id === change.id || !holdsOwn.has(other.head)) return false
      const isInside = own.has(other.head) && other.head !== change.head
      const otherComesFirst =
        open[ownIndex]?.after?.includes(other.id) === true || (index < ownIndex && !other.after?.includes(change.id))
      return isInside || (otherComesFirst && (other.head === change.head || !holdsHead.has(other.head)))
    })
    const contains = contained.map(({id}) => id)
    const theirs = ancestry(
      graph,
      contained.map(({head}) => head)
    )
    const shared = new Set([...own].filter(commit => landed.has(commit) || theirs.has(commit)))
    const parents = new Set([...shared].flatMap(commit => graph.get(commit) ?? []))
    return {contains, alreadyApplied: [...shared].filter(commit => !parents.has(commit)).sort()}
  }
}
