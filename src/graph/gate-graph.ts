/** Answers from the dependency graph of one tree which files the gates with `packages` or `reach` read. */
import {pathMatcher} from '../policy/patterns.js'
import {POLICY_PATH, type Gate} from '../policy/policy.js'
import type {FileTree, TreeChange} from '../train/file-tree.js'
import type {GraphReads} from '../train/reads.js'
import type {Facts} from './facts.js'
import {isConfig, isInstalled, isScript} from './file-kinds.js'
import {commandNode, isFileNode, setupNode} from './imports/edges.js'
import type {Closure} from './imports/import-graph.js'
import type {PackageSet, Workspace} from './packages/workspace.js'
import {Project} from './project.js'
import type {Opaque} from './scan/model.js'

/** What the graph says of one gate. */
export interface Scope {
  /** The files that `reach` names, and what they lead to. */
  entries: readonly string[]
  closure?: Closure
  /** The packages that `packages` names, with their dependencies. */
  packages?: PackageSet
  /** The same for the packages that `reach` leads into. Undefined if it starts outside all, and so may use any. */
  near?: PackageSet
  /** If there are any, the gate reads everything. */
  opaque: Opaque[]
  /** Equal for two trees in which the gate's answers differ only by the closures. */
  signature: string
}

function namedPackages({name, packages = []}: Gate, workspace: Workspace): PackageSet {
  const found = packages.map(pattern => workspace.find(pattern))
  const set = workspace.closureOf(found.flat())
  const unknown = packages.filter((_, index) => found[index]?.length === 0)
  const opaque = unknown.map(pattern => ({
    file: POLICY_PATH,
    why: `names ${JSON.stringify(pattern)} in "packages" of "${name}", which is in no workspace`
  }))
  // A manifest that cannot be read may be why a package was not found.
  const hidden = unknown.length > 0 ? workspace.broken : []
  return {...set, opaque: [...new Map([...hidden, ...set.opaque].map(each => [each.file, each])).values(), ...opaque]}
}

function nearPackages(entries: readonly string[], {nodes}: Closure, workspace: Workspace): PackageSet | undefined {
  if (entries.some(path => workspace.ownerOf(path) === undefined)) return undefined
  const owners = new Set<string | undefined>()
  for (const node of nodes) if (isFileNode(node)) owners.add(workspace.ownerOf(node))
  const near = workspace.closureOf([...owners].filter(owner => owner !== undefined))
  return near.opaque.length > 0 ? undefined : near
}

const signatureOf = (set: PackageSet | undefined): unknown => set && [[...set.folders].sort(), [...set.reads].sort()]

function scopeOf(
  gate: Gate,
  entries: readonly string[],
  project: Project,
  earlier?: {scope: Scope; project: Project}
): Scope {
  const {workspace} = project
  const command = 'command' in gate ? [commandNode(gate.command)] : []
  const known = earlier?.scope.closure
  const rootsOf = (): readonly string[] =>
    known && entries === earlier.scope.entries
      ? known.roots
      : [...entries, ...new Set(entries.map(setupNode)), ...command]
  const closure = gate.reach && project.imports.closureOf(rootsOf(), known)
  if (earlier && closure === known && workspace === earlier.project.workspace) return earlier.scope
  const packages = gate.packages && namedPackages(gate, workspace)
  const near = closure && nearPackages(entries, closure, workspace)
  const opaque = [...(packages?.opaque ?? []), ...(closure?.opaque ?? [])]
  if (gate.reach && entries.length === 0)
    opaque.push({file: POLICY_PATH, why: `matches no file with "reach" of "${gate.name}"`})
  const signature = JSON.stringify([opaque.length > 0, signatureOf(packages), signatureOf(near)])
  return {entries, closure, packages, near, opaque, signature}
}

function entryMatcher({reach = []}: Gate): (path: string) => boolean {
  const matches = pathMatcher(reach)
  return path => matches(path) && !isInstalled(path)
}

function* differences(one: ReadonlySet<string> | undefined, other: ReadonlySet<string> | undefined): Generator<string> {
  if (one === other || !one || !other) return
  for (const node of one) if (!other.has(node)) yield node
  for (const node of other) if (!one.has(node)) yield node
}

export class GateGraph implements GraphReads {
  private moved: {since: WeakRef<GateGraph>; paths: string[]} | undefined
  private readonly closures: Closure[]
  /** The answers of `isImported`, which every gate asks for every file. */
  private readonly imported = new Map<string, boolean>()

  private constructor(
    readonly project: Project,
    private readonly gates: readonly Gate[],
    /** By the gate's name. */
    readonly scopes: ReadonlyMap<string, Scope>
  ) {
    this.closures = [...scopes.values()].flatMap(({closure}) => closure ?? [])
  }

  /** `gates` are those with `packages` or `reach`. */
  static async read(files: FileTree, gates: readonly Gate[], facts: Facts): Promise<GateGraph> {
    const project = await Project.read(files, facts, {imports: gates.some(({reach}) => reach)})
    const paths = files.filesUnder().map(({path}) => path)
    const entriesOf = (gate: Gate): string[] => (gate.reach ? paths.filter(entryMatcher(gate)) : [])
    return new GateGraph(
      project,
      gates,
      new Map(gates.map(gate => [gate.name, scopeOf(gate, entriesOf(gate), project)]))
    )
  }

  get facts(): Facts {
    return this.project.facts
  }

  async after(files: FileTree, changes: readonly TreeChange[]): Promise<GateGraph> {
    const project = await this.project.after(files, changes)
    const scopes = this.gates.map((gate): [string, Scope] => {
      const scope = this.scopes.get(gate.name) as Scope
      const isEntry = entryMatcher(gate)
      const moved = changes.filter(({path, before, after}) => !(before && after) && isEntry(path))
      const gone = new Set(moved.map(({path}) => path))
      const added = moved.flatMap(({after}) => after?.path ?? [])
      const entries = moved.length > 0 ? [...scope.entries.filter(path => !gone.has(path)), ...added] : scope.entries
      return [gate.name, scopeOf(gate, entries, project, {scope, project: this.project})]
    })
    return new GateGraph(project, this.gates, new Map(scopes))
  }

  reaches({name}: Gate, path: string): boolean {
    return this.scopes.get(name)?.closure?.nodes.has(path) ?? false
  }

  rulesOut({name}: Gate, path: string): boolean {
    const scope = this.scopes.get(name)
    if (!scope || scope.opaque.length > 0) return false
    const {packages, closure, near} = scope
    const {workspace} = this.project
    if (!packages && this.isImported(path)) return true
    const owner = workspace.ownerOf(path)
    if (owner === undefined || (packages && workspace.isReadBy(packages, path, owner))) return false
    if (!closure || this.isImported(path)) return true
    // Code that no gate imports may be started or loaded by name, but only from its own package or one that depends on it.
    const staysInPackage =
      packages !== undefined || (isScript(path) && !isConfig(path) && this.project.isExplainable(path))
    return staysInPackage && near !== undefined && !workspace.isReadBy(near, path, owner)
  }

  isInDoubt({name}: Gate): boolean {
    return (this.scopes.get(name)?.opaque.length ?? 0) > 0
  }

  claims(path: string): boolean {
    const owner = this.project.workspace.ownerOf(path)
    const isInPackages = ({packages}: Scope): boolean => packages?.folders.has(owner as string) === true
    return this.isImported(path) || (owner !== undefined && [...this.scopes.values()].some(isInPackages))
  }

  changedSince(earlier: GateGraph, {name}: Gate): string[] | undefined {
    const describe = ({project, scopes}: GateGraph): string => {
      // A gate with only `paths` depends on what the others claim.
      const own = scopes.get(name)?.signature ?? [...scopes.values()].map(({packages}) => signatureOf(packages))
      return JSON.stringify([project.workspace.layout, project.extended, own])
    }
    if (describe(this) !== describe(earlier)) return undefined
    if (this.moved?.since.deref() !== earlier) {
      const paths = [...this.scopes].flatMap(([each, {closure: now}]) => {
        const before = earlier.scopes.get(each)?.closure
        return [...differences(now?.nodes, before?.nodes), ...differences(now?.imported, before?.imported)]
      })
      this.moved = {since: new WeakRef(earlier), paths: [...new Set(paths)].filter(isFileNode)}
    }
    return this.moved.paths
  }

  /** Whether the imports of some gate explain the file. */
  private isImported(path: string): boolean {
    if (this.closures.length === 0) return false
    let isImported = this.imported.get(path)
    if (isImported === undefined) {
      isImported = this.closures.some(({imported}) => imported.has(path)) && this.project.isExplainable(path)
      this.imported.set(path, isImported)
    }
    return isImported
  }
}
