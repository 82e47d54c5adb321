/** The import graph of one tree. That of a changed tree keeps every node whose resolution the change cannot alter. */
import {folderOf, upFrom} from '../../train/file-tree.js'
import type {Opaque} from '../scan/model.js'
import {runBy, type EdgeFinder, type Edges} from './edges.js'
import {dependencyKey} from './resolver.js'

/** The nodes that some roots lead to, the roots included. */
export interface Closure {
  roots: readonly string[]
  nodes: ReadonlySet<string>
  /** Those that imports alone lead to. */
  imported: ReadonlySet<string>
  /** If there are any, the roots may read any file. */
  opaque: Opaque[]
}

const shapeOf = ({imports, uses, types, opaque, opaqueIfRun}: Edges): string =>
  JSON.stringify([imports, uses, types, opaque, opaqueIfRun])

export class ImportGraph {
  constructor(
    private readonly finder: EdgeFinder,
    private readonly edges = new Map<string, Edges>(),
    /** The nodes whose edges differ from those in the graph that this one was made from. */
    private readonly changed: readonly string[] = []
  ) {}

  edgesOf(node: string): Edges {
    let edges = this.edges.get(node)
    if (!edges) this.edges.set(node, (edges = this.finder.edgesOf(node)))
    return edges
  }

  /**
   * The graph of a tree in which `paths` have come, gone or changed their imports, and the outside packages `names` have
   * come or gone. Without `names`, any specifier may have a new meaning.
   */
  after(finder: EdgeFinder, paths: readonly string[], names: readonly string[] | undefined): ImportGraph {
    if (paths.length === 0 && names?.length === 0) return new ImportGraph(finder, new Map(this.edges))
    const folders = [...new Set(paths.map(folderOf))].flatMap(folder => [
      folder,
      ...upFrom(folder).map(each => `${each}/`)
    ])
    const stale = new Set([...folders, ...(names ?? []).map(dependencyKey)])
    const edges = new Map(this.edges)
    const changed: string[] = []
    for (const [node, before] of this.edges) {
      if (names && !before.looked.some(key => stale.has(key))) continue
      const now = finder.edgesOf(node)
      edges.set(node, now)
      if (shapeOf(now) !== shapeOf(before)) changed.push(node)
    }
    return new ImportGraph(finder, edges, changed)
  }

  /** Returns `earlier`, a closure in the graph that this one was made from, if that still holds. */
  closureOf(roots: readonly string[], earlier?: Closure): Closure {
    if (earlier?.roots === roots && !this.changed.some(node => earlier.nodes.has(node))) return earlier
    const imported = new Set(roots)
    for (const node of imported) for (const next of this.edgesOf(node).imports) imported.add(next)
    const nodes = new Set(imported)
    const opaque = new Map<string, Opaque>()
    let mayLoadMore = false
    for (const node of nodes) {
      const edges = this.edgesOf(node)
      for (const next of edges.uses) nodes.add(next)
      if (!imported.has(node)) for (const next of edges.imports) nodes.add(next)
      if (edges.opaque) opaque.set(edges.opaque.file, edges.opaque)
      mayLoadMore ||= edges.opaqueIfRun !== undefined
    }
    const run = new Set(mayLoadMore ? roots : [])
    for (const node of run) {
      const edges = this.edgesOf(node)
      for (const next of runBy(edges)) run.add(next)
      if (edges.opaqueIfRun) opaque.set(node, edges.opaqueIfRun)
    }
    return {roots, nodes, imported, opaque: [...opaque.values()]}
  }
}
