/** Works out what each gate reads of the base and of each prefix. A tree is listed once, and the others are diffs. */
import type {Facts} from '../../graph/facts.js'
import type {GateGraph} from '../../graph/gate-graph.js'
import type {Gate} from '../../policy/policy.js'
import type {Built, Ports, Repo} from '../../ports.js'
import {FileTree} from '../../train/file-tree.js'
import {fingerprinterFor, type Fingerprinter, type Fingerprints} from '../../train/fingerprint.js'
import type {Prefix} from '../../train/model.js'
import {readsSubset, usesGraph} from '../../train/reads.js'

interface Known {
  tree: string
  fingerprints: Fingerprints<GateGraph>
}

/** The last base of each repository. A local train keeps its ports from tick to tick, and so lists no tree twice. */
const lastBases = new WeakMap<Repo, Known & {gates: string}>()

/** Serves the prefixes of one base. */
export class GateInputs {
  private readonly fingerprinter: Fingerprinter
  private readonly known = new Map<string, Known>()
  private facts: Facts | undefined

  constructor(
    private readonly ports: Pick<Ports, 'repo' | 'importCache'>,
    private readonly gates: readonly Gate[]
  ) {
    this.fingerprinter = fingerprinterFor(gates)
  }

  /** `onto` is the tree of the prefix that this one extends. The base has none. */
  async keysOf(content: Built, onto?: string): Promise<Prefix['keys']> {
    const {tree} = content
    if (this.fingerprinter.needsFiles && !this.known.has(tree)) {
      const earlier = onto === undefined ? undefined : this.known.get(onto)
      this.known.set(tree, await (earlier ? this.derive(earlier, tree) : this.readBase(tree)))
    }
    return this.fingerprinter.keysOf(content, this.known.get(tree)?.fingerprints)
  }

  /** Whether a gate reads a path, in a tree whose keys have been computed. */
  reads(gate: Gate, tree: string, path: string): boolean {
    return this.known.get(tree)?.fingerprints.byGate.get(gate.name)?.reads(path) ?? true
  }

  /** Keeps what has been parsed for later steps. */
  async saveImports(): Promise<void> {
    await this.facts?.save()
  }

  private async readBase(tree: string): Promise<Known> {
    const {repo} = this.ports
    const gates = JSON.stringify(this.gates)
    const last = lastBases.get(repo)
    const base = await (last?.gates === gates ? this.derive(last, tree) : this.list(tree))
    lastBases.set(repo, {...base, gates})
    this.facts = base.fingerprints.graph?.facts
    return base
  }

  private async list(tree: string): Promise<Known> {
    const {repo, importCache} = this.ports
    const files = FileTree.of(await repo.files(tree))
    const gates = this.gates.filter(gate => usesGraph(gate) && readsSubset(gate))
    if (gates.length === 0) return {tree, fingerprints: this.fingerprinter.fingerprint({files})}
    // Imported here so that a train without these keys starts faster. `webpackMode` keeps the code in the same bundle.
    const {Facts, GateGraph} = await import(/* webpackMode: "eager" */ '../../graph/index.js')
    const graph = await GateGraph.read(files, gates, await Facts.open(repo, importCache))
    return {tree, fingerprints: this.fingerprinter.fingerprint({files, graph})}
  }

  private async derive({tree: from, fingerprints: earlier}: Known, tree: string): Promise<Known> {
    if (from === tree) return {tree, fingerprints: earlier}
    const changes = await this.ports.repo.diff(from, tree)
    const files = earlier.files.with(changes)
    const graph = await earlier.graph?.after(files, changes)
    const paths = changes.map(({path}) => path)
    return {tree, fingerprints: this.fingerprinter.fingerprint({files, graph}, {earlier, paths})}
  }
}
