/** Decides which files a gate reads, from the policy's globs and from what the dependency graph says. */
import {pathMatcher} from '../policy/patterns.js'
import type {Gate} from '../policy/policy.js'

export type Reader = (path: string) => boolean

/** What the dependency graph of one tree says of the gates that have `packages` or `reach`. */
export interface GraphReads {
  /** Whether the gate's `reach` leads to the file. */
  reaches(gate: Gate, path: string): boolean
  /** Whether the graph shows that the gate does not read the file. In doubt it does not. */
  rulesOut(gate: Gate, path: string): boolean
  /** Whether the graph cannot say what the gate reads, and so rules nothing out. */
  isInDoubt(gate: Gate): boolean
  /** Whether the file is in the packages of some gate, or imported by its files. */
  claims(path: string): boolean
  /** The paths for which these answers may differ from those for an earlier tree. Undefined if any may. */
  changedSince(earlier: this, gate: Gate): Iterable<string> | undefined
}

export const usesGraph = (gate: Gate): boolean => gate.packages !== undefined || gate.reach !== undefined

export const readsSubset = (gate: Gate): boolean =>
  !gate.byCommit && (gate.paths.length + gate.pathsIgnore.length > 0 || gate.onlyPaths !== undefined || usesGraph(gate))

/**
 * Compiles the globs of a policy, and returns a function that gives a gate's reader. Every gate reads `.github/`, and
 * what its `reach` leads to. Of the other files it reads none that it ignores, and otherwise:
 *
 * - with `only-paths`, just those. It takes no file from another gate.
 * - with `packages` or `reach`, its `paths` and all that the graph does not rule out. Without a graph that is all.
 * - with `paths`, those and the files that no gate claims. Such a file, a lock file for example, may matter to all.
 */
export function readersFor(gates: readonly Gate[]): (gate: Gate, graph?: GraphReads) => Reader {
  const claims = gates.filter(({paths}) => paths.length > 0).map(({paths}) => pathMatcher(paths, 'narrow'))
  // Every gate asks about the same files, and matching globs is slow.
  const claimed = new Map<string, boolean>()
  const isClaimed = (path: string): boolean => {
    if (!claimed.has(path))
      claimed.set(
        path,
        claims.some(claim => claim(path))
      )
    return claimed.get(path) === true
  }
  return (gate, graph) => {
    const own = pathMatcher(gate.onlyPaths ?? gate.paths)
    const ignored = pathMatcher(gate.pathsIgnore, 'narrow')
    const isRead = (path: string): boolean => {
      if (own(path)) return true
      if (gate.onlyPaths) return false
      if (usesGraph(gate)) return !graph?.rulesOut(gate, path)
      return gate.paths.length === 0 || !(isClaimed(path) || graph?.claims(path))
    }
    return path => path.startsWith('.github/') || graph?.reaches(gate, path) || (isRead(path) && !ignored(path))
  }
}

/** Returns a test of whether a gate reads a file. */
export const readerOf = (gate: Gate, gates: readonly Gate[], graph?: GraphReads): Reader =>
  readersFor(gates)(gate, graph)
