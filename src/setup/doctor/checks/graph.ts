/** Says where `packages` and `reach` make a gate read more than it may need to, or less than it does. */
import {GateGraph, type Scope} from '../../../graph/gate-graph.js'
import {isConfig} from '../../../graph/file-kinds.js'
import {Project} from '../../../graph/project.js'
import {undeclaredImports} from '../../../graph/undeclared.js'
import {pathMatcher} from '../../../policy/patterns.js'
import {POLICY_PATH, type Gate, type Policy} from '../../../policy/policy.js'
import {readerOf, readsSubset, usesGraph, type GraphReads} from '../../../train/reads.js'
import {graphSourceOf} from '../../analysis/checkout-graph.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'

const POLICY = {file: POLICY_PATH}
const FILES_SHOWN = 10

function* checkOpaque(graph: GateGraph): Generator<Finding> {
  const all = [...graph.scopes].flatMap(([gate, {opaque}]) => opaque.map(each => ({...each, gate})))
  const distinct = [...new Map(all.map(each => [`${each.file} ${each.why}`, each])).values()]
  const members = graph.project.workspace.members.flatMap(({name, folder}) => name ?? (folder || []))
  for (const {file, why} of distinct.slice(0, FILES_SHOWN)) {
    const gates = all.filter(each => each.file === file && each.why === why).map(({gate}) => gate)
    const message = `${file} ${why}. So every change runs ${quoteAll(gates)}.`
    const known = members.length > 0 ? `The packages are ${quoteAll(members)}.` : 'There is no workspace.'
    const hint =
      file === POLICY_PATH
        ? `Correct it. ${why.includes('"packages"') ? known : 'Globs start at the top of the repository.'}`
        : 'That is safe, and costs runs. Correct the file, or see docs/monorepos.md for what is followed.'
    yield finding('warning', 'graph-opaque', {file}, message, hint)
  }
  const rest = distinct.slice(FILES_SHOWN).map(({file}) => file)
  if (rest.length === 0) return
  const message = `The graph cannot follow ${quoteAll(rest)} either.`
  yield finding('warning', 'graph-opaque', POLICY, message, 'With so many, "packages" may suit better than "reach".')
}

/** Manifests and the root's settings are left out, since nobody doubts that they matter. */
function* checkUnexplained({facts}: Checkout, gates: readonly Gate[], graph: GateGraph): Generator<Finding> {
  const readers = gates.map(gate => ({
    gate,
    scope: graph.scopes.get(gate.name) as Scope,
    reads: readerOf(gate, gates, graph)
  }))
  const sound = readers.filter(({scope}) => scope.opaque.length === 0)
  const files = facts.paths.filter(
    path =>
      !path.startsWith('.github/') &&
      !isConfig(path) &&
      !graph.claims(path) &&
      sound.some(({gate, reads}) => reads(path) && !graph.reaches(gate, path))
  )
  if (files.length === 0) return
  const message = `No import or package explains ${quoteAll(files)}, so a change there runs every gate that might read it.`
  yield finding('note', 'graph-unexplained', POLICY, message, 'Add what cannot break a gate to its "paths-ignore".')
}

function* checkGate(checkout: Checkout, gate: Gate, graph: GateGraph, project: Project): Generator<Finding> {
  const {entries, packages, opaque} = graph.scopes.get(gate.name) as Scope
  for (const glob of entries.length > 0 ? (gate.reach ?? []) : []) {
    if (glob.startsWith('!') || checkout.facts.paths.some(pathMatcher([glob]))) continue
    const message = `${quote(glob)} in "reach" of the gate ${quote(gate.name)} matches no file.`
    yield finding('warning', 'paths-unmatched', POLICY, message, 'Correct it, or remove it.')
  }
  if (!packages || opaque.length > 0) return
  for (const {file, folder, isBySetup} of undeclaredImports(project, packages, readerOf(gate, [gate], graph))) {
    const importer = isBySetup ? `The test runner's setup for ${file}` : file
    const message = `${importer} imports from ${folder}, which no manifest declares. A change there can break ${quote(gate.name)} and land.`
    const hint = 'Declare the dependency, or give the gate a "reach" that follows such imports.'
    yield finding('danger', 'import-undeclared', {file}, message, hint)
  }
}

/** Returns the graph too, for the checks of what each gate reads. */
export async function checkGraph(
  checkout: Checkout,
  policy: Policy
): Promise<{graph?: GraphReads; findings: Finding[]}> {
  const findings = policy.gates
    .filter(gate => usesGraph(gate) && !readsSubset(gate))
    .map(({name}) => {
      const message = `The gate ${quote(name)} has "reuse: false", so it runs for every change, whatever it reads.`
      return finding('warning', 'graph-unused', POLICY, message, 'Remove that, or its "packages" and "reach".')
    })
  const gates = policy.gates.filter(gate => usesGraph(gate) && readsSubset(gate))
  if (gates.length === 0) return {findings}
  const {files, facts} = await graphSourceOf(checkout)
  const graph = await GateGraph.read(files, gates, facts)
  const project = await Project.read(files, facts, {imports: true})
  findings.push(
    ...checkOpaque(graph),
    ...gates.flatMap(gate => [...checkGate(checkout, gate, graph, project)]),
    ...checkUnexplained(checkout, gates, graph)
  )
  return {graph, findings}
}
