/** Finds the tests that reach a change, and the changes that share a test. */
import type {TreeChange} from '../train/file-tree.js'
import {isFixture, isInstalled, isScript, isTest} from './file-kinds.js'
import {isFileNode, runBy, setupNode} from './imports/edges.js'
import type {PackageSet} from './packages/workspace.js'
import type {Project} from './project.js'
import type {Opaque} from './scan/model.js'

export interface Change {
  name: string
  files: readonly TreeChange[]
  /** The tree without the change, and with it. */
  before: Project
  after: Project
}

export interface Selection {
  isTest: (path: string) => boolean
  /** A change to such a file counts only for the tests that lead to it. */
  isIgnored: (path: string) => boolean
}

export interface Affected {
  tests: string[]
  /** The files for whose sake tests are listed that may not need to be. */
  opaque: Opaque[]
  groups: string[][]
}

type Doubts = Pick<Affected, 'tests' | 'opaque'>

/** By node: those that lead to it. */
type Links = Map<string, Set<string>>

function link(links: Links, from: string, to: string): void {
  links.set(to, (links.get(to) ?? new Set<string>()).add(from))
}

/** The edges of several trees in one graph, reversed. An edge that one change adds can lead to what another changes. */
class Importers {
  /** By node: the doubts that count for all who lead to it, and those that count for those who run it. */
  private readonly opaque = new Map<string, Opaque>()
  private readonly opaqueIfRun = new Map<string, Opaque>()
  /** By tree: the files that imports explain. */
  readonly imported = new Map<Project, ReadonlySet<string>>()
  private readonly importers: Links = new Map()
  private readonly runners: Links = new Map()
  private readonly nodes = new Set<string>()
  private readonly tests = new Set<string>()
  private readonly near = new Map<Project, Map<string, PackageSet>>()

  add(project: Project, selection: Selection): void {
    const {imports, files} = project
    const paths = files.filesUnder().flatMap(({path}) => (isInstalled(path) ? [] : path))
    const tests = paths.filter(selection.isTest)
    const {nodes} = imports.closureOf([...tests, ...tests.map(setupNode)])
    for (const test of tests) {
      this.tests.add(test)
      for (const links of [this.importers, this.runners]) link(links, test, setupNode(test))
    }
    for (const node of nodes) {
      const edges = imports.edgesOf(node)
      this.nodes.add(node)
      for (const target of [...edges.imports, ...edges.uses]) link(this.importers, node, target)
      for (const target of runBy(edges)) link(this.runners, node, target)
      if (edges.opaqueIfRun) this.opaqueIfRun.set(node, edges.opaqueIfRun)
      if (edges.opaque) this.opaque.set(node, edges.opaque)
    }
    // What the repository's other tests import is no fixture of these.
    const others = paths.filter(path => isTest(path) && !isFixture(path))
    this.imported.set(project, imports.closureOf([...tests, ...others]).imported)
  }

  /** The tests that lead to any of these nodes. */
  testsOf(start: Iterable<string>, links = this.importers): string[] {
    const nodes = new Set(start)
    for (const node of nodes) for (const importer of links.get(node) ?? []) nodes.add(importer)
    return [...nodes].filter(node => this.tests.has(node))
  }

  /** The nodes that may read a file which no import explains. Code stays within the packages that depend on its own. */
  mayRead(project: Project, path: string): string[] {
    const {workspace} = project
    const owner = workspace.ownerOf(path)
    if (owner === undefined || !isScript(path) || !project.isExplainable(path)) return [...this.tests]
    const sets = this.near.get(project) ?? new Map<string, PackageSet>()
    this.near.set(project, sets)
    return [...this.nodes].filter(isFileNode).filter(node => {
      const home = workspace.ownerOf(node)
      if (home === undefined) return this.tests.has(node)
      const set = sets.get(home) ?? workspace.closureOf([home])
      sets.set(home, set)
      return set.opaque.length > 0 || workspace.isReadBy(set, path, owner)
    })
  }

  /** The tests that may read any file, and why. */
  inDoubt(): Doubts {
    const run = [...this.opaqueIfRun].filter(([node]) => this.testsOf([node], this.runners).length > 0)
    return {
      tests: [...this.testsOf(this.opaque.keys()), ...this.testsOf(this.opaqueIfRun.keys(), this.runners)],
      opaque: [...this.opaque.values(), ...run.map(([, each]) => each)]
    }
  }
}

function testsOfChange(
  change: Change,
  graph: Importers,
  doubts: Doubts,
  {isIgnored}: Selection,
  opaque: Map<string, Opaque>
): string[] {
  const start = new Set<string>()
  for (const {path, before, after} of change.files) {
    start.add(path)
    if (isIgnored(path)) continue
    for (const project of [before && change.before, after && change.after]) {
      if (!project || (project.isExplainable(path) && graph.imported.get(project)?.has(path))) continue
      const readers = graph.mayRead(project, path)
      const why = project.isExplainable(path)
        ? 'is imported by no test'
        : 'is a setting, a fixture or other data that any test may read'
      if (readers.length > 0) opaque.set(path, {file: path, why: `has changed, and ${why}`})
      for (const node of readers) start.add(node)
    }
  }
  if (change.files.every(({path}) => isIgnored(path))) return graph.testsOf(start)
  for (const each of doubts.opaque) opaque.set(each.file, each)
  return [...new Set([...graph.testsOf(start), ...doubts.tests])]
}

/** Joins the changes that share a test, directly or through others. Groups and their members keep the given order. */
function groupsOf(names: readonly string[], tests: readonly string[][]): string[][] {
  const leaders = names.map((_, index) => index)
  const leaderOf = (index: number): number => (leaders[index] === index ? index : leaderOf(leaders[index] as number))
  const firstWith = new Map<string, number>()
  for (const [index, own] of tests.entries()) {
    for (const test of own) {
      const pair = [leaderOf(firstWith.get(test) ?? index), leaderOf(index)]
      leaders[Math.max(...pair)] = Math.min(...pair)
      firstWith.set(test, index)
    }
  }
  return names
    .map((_, leader) => names.filter((_name, index) => leaderOf(index) === leader))
    .filter(group => group.length > 0)
}

export function findAffected(changes: readonly Change[], selection: Selection): Affected {
  const graph = new Importers()
  for (const project of new Set(changes.flatMap(({before, after}) => [before, after]))) graph.add(project, selection)
  const opaque = new Map<string, Opaque>()
  const doubts = graph.inDoubt()
  const tests = changes.map(change => testsOfChange(change, graph, doubts, selection, opaque))
  // A deleted test still joins two changes, but cannot be run.
  const deleted = new Set(changes.flatMap(({files}) => files.flatMap(({path, after}) => (after ? [] : path))))
  const exists = (test: string, index: number): boolean =>
    changes[index]?.after.files.file(test) !== undefined || !deleted.has(test)
  return {
    tests: [...new Set(tests.flatMap((own, index) => own.filter(test => exists(test, index))))].sort(),
    opaque: [...opaque.keys()].sort().map(file => opaque.get(file) as Opaque),
    groups: groupsOf(
      changes.map(({name}) => name),
      tests
    )
  }
}
