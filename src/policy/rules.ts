/** Finds the mistakes in a policy that involve several keys, which the schema cannot see. */
import type {Gate} from './policy.js'
import {requestErrors} from './request-rules.js'
import {list, type GateFile, type PolicyFile} from './schema.js'

/** A mistake at a place in the policy file. */
export interface PolicyError {
  path: PropertyKey[]
  message: string
  hint: string
}

const GATES_MAX = 256

/** The keys that not every kind of gate has. A gate gets its kind from the key of that name. */
const OWN_KEYS: Record<Gate['kind'], (keyof GateFile)[]> = {
  workflow: ['inputs', 'jobs', 'may-skip', 'may-fail', 'artifacts', 'reuse-pr-run', 'skips'],
  checks: ['via', 'may-skip', 'may-fail', 'artifacts'],
  command: ['setup', 'pass-env', 'incomplete-exit-codes']
}
const KINDS = Object.keys(OWN_KEYS) as Gate['kind'][]

/** An empty list, an empty map and `false` are what the schema gives for a key that is left out. */
const isSet = (value: GateFile[keyof GateFile]): boolean =>
  typeof value === 'object' ? Object.keys(value).length > 0 : Boolean(value)

function needsItself(name: string, gates: PolicyFile['gates']): boolean {
  const reached = new Set(list(gates[name]?.needs ?? []))
  for (const other of reached) list(gates[other]?.needs ?? []).forEach(next => reached.add(next))
  return reached.has(name)
}

function* gateErrors(name: string, gate: GateFile, {gates, reuse}: PolicyFile): Generator<PolicyError> {
  const at = (...keys: string[]): string[] => ['gates', name, ...keys]
  const [kind, secondKind] = KINDS.filter(each => gate[each] !== undefined)
  if (!kind || secondKind) {
    yield {
      path: at(),
      message: 'needs either "workflow" or "command" or "checks"',
      hint: 'Give it exactly one of them.'
    }
    return
  }
  for (const key of new Set(KINDS.flatMap(other => OWN_KEYS[other]))) {
    if (isSet(gate[key]) && !OWN_KEYS[kind].includes(key))
      yield {path: at(key), message: `does not apply to a ${kind} gate`, hint: 'Remove it.'}
  }
  for (const key of ['must-run', 'quarantine', 'retries-in-report'] as const) {
    if (isSet(gate[key]) && !isSet(gate.records) && !isSet(gate.artifacts))
      yield {path: at(key), message: 'has no test reports to look in', hint: 'Add "records" to the gate.'}
  }
  if (gate['reuse-pr-run'] && ((gate.reuse ?? reuse) === false || isSet(gate.inputs))) {
    const message = 'cannot be combined with "inputs" or "reuse: false"'
    yield {path: at('reuse-pr-run'), message, hint: "Remove it: the pull request's run is not the same gate."}
  }
  for (const key of ['paths', 'packages', 'reach'] as const) {
    if (isSet(gate['only-paths']) && isSet(gate[key]))
      yield {path: at('only-paths'), message: `cannot be combined with "${key}"`, hint: 'Keep one of the two.'}
  }
  const names = Object.keys(gates)
  for (const need of list(gate.needs).filter(each => !names.includes(each))) {
    const hint = `Use one of: ${names.join(', ')}.`
    yield {path: at('needs'), message: `names the unknown gate ${JSON.stringify(need)}`, hint}
  }
  if (needsItself(name, gates)) yield {path: at('needs'), message: 'forms a cycle', hint: 'Remove one of its links.'}
}

/** A local train always lands by moving a ref, so the rules on `land-via` do not apply to it. */
export function* policyErrors(policy: PolicyFile, local: boolean): Generator<PolicyError> {
  if (Object.keys(policy.gates).length === 0) {
    yield {path: ['gates'], message: 'is empty', hint: 'Add a gate, such as "test: {workflow: ci.yml}".'}
  }
  if (Object.keys(policy.gates).length > GATES_MAX) {
    yield {
      path: ['gates'],
      message: `has more than ${GATES_MAX} gates`,
      hint: 'Make several of them jobs of one workflow.'
    }
    return
  }
  for (const [name, gate] of Object.entries(policy.gates)) yield* gateErrors(name, gate, policy)
  yield* requestErrors(policy)
  const has = (kind: Gate['kind']): boolean => Object.values(policy.gates).some(gate => gate[kind] !== undefined)
  if (policy['ride-behind-fixer'] && has('checks') && !has('workflow')) {
    const message = 'compares the failures of "workflow" gates, and there is none'
    yield {path: ['ride-behind-fixer'], message, hint: 'Remove it.'}
  }
  if (!local && policy.stamp && policy['land-via'] !== 'push') {
    yield {
      path: ['stamp'],
      message: 'needs "land-via: push", since a merge by GitHub would not hold the stamp that was tested',
      hint: 'Set "land-via: push", or remove "stamp".'
    }
  }
  if (!local && policy['land-via'] === 'push' && policy['merge-method'] !== 'merge') {
    yield {
      path: ['land-via'],
      message: `cannot be "push" with "merge-method: ${policy['merge-method']}", since GitHub would not mark the pull requests as merged`,
      hint: 'Use "land-via: api" or "merge-method: merge".'
    }
  }
}
