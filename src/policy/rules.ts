import {declaresReports, type Gate, type Policy} from './policy.js'

/** A mistake at a place in the policy file. */
export interface PolicyError {
  path: PropertyKey[]
  message: string
  hint: string
}

function needsItself(gate: Gate, gates: Gate[]): boolean {
  const reached = new Set(gate.needs)
  for (const name of reached) gates.find(other => other.name === name)?.needs.forEach(next => reached.add(next))
  return reached.has(gate.name)
}

function misplacedKeys(gate: Gate): string[] {
  const used =
    gate.command === undefined
      ? {'pass-env': gate.passEnv.length, 'incomplete-exit-codes': gate.incompleteExitCodes.length}
      : {
          inputs: Object.keys(gate.inputs).length,
          jobs: gate.jobs.length,
          'may-skip': gate.maySkip.length,
          'may-fail': gate.mayFail.length,
          artifacts: gate.artifacts.length,
          'reuse-pr-run': gate.reusePrRun
        }
  return Object.entries(used).flatMap(([key, value]) => (value ? [key] : []))
}

function* gateErrors(gate: Gate, gates: Gate[]): Generator<PolicyError> {
  const at = (...keys: string[]): string[] => ['gates', gate.name, ...keys]
  if ((gate.workflow === undefined) === (gate.command === undefined)) {
    yield {path: at(), message: 'needs either "workflow" or "command"', hint: 'Give it exactly one of the two.'}
    return
  }
  const kind = gate.command === undefined ? 'workflow' : 'command'
  for (const key of misplacedKeys(gate)) {
    yield {path: at(key), message: `does not apply to a ${kind} gate`, hint: 'Remove it.'}
  }
  if (gate.mustRun.length > 0 && !declaresReports(gate)) {
    yield {path: at('must-run'), message: 'has no test reports to look in', hint: 'Add "records" to the gate.'}
  }
  if (gate.reusePrRun && (gate.byCommit || Object.keys(gate.inputs).length > 0)) {
    const message = 'cannot be combined with "inputs" or "reuse: false"'
    yield {path: at('reuse-pr-run'), message, hint: "Remove it: the pull request's run is not the same gate."}
  }
  for (const name of gate.needs.filter(need => !gates.some(other => other.name === need))) {
    const hint = `Use one of: ${gates.map(other => other.name).join(', ')}.`
    yield {path: at('needs'), message: `names the unknown gate ${JSON.stringify(name)}`, hint}
  }
  if (needsItself(gate, gates)) yield {path: at('needs'), message: 'forms a cycle', hint: 'Remove one of its links.'}
}

/** The mistakes that span several keys. A local train lands by moving a ref whatever the method, so it is exempt. */
export function* policyErrors(policy: Policy, local: boolean): Generator<PolicyError> {
  if (policy.gates.length === 0) {
    yield {path: ['gates'], message: 'is empty', hint: 'Add a gate, such as "test: {workflow: ci.yml}".'}
  }
  for (const gate of policy.gates) yield* gateErrors(gate, policy.gates)
  if (!local && policy.stamp && policy.landVia !== 'push') {
    yield {
      path: ['stamp'],
      message: 'needs "land-via: push", since a merge by GitHub would not hold the stamp that was tested',
      hint: 'Set "land-via: push", or remove "stamp".'
    }
  }
  if (!local && policy.landVia === 'push' && policy.mergeMethod !== 'merge') {
    yield {
      path: ['land-via'],
      message: `cannot be "push" with "merge-method: ${policy.mergeMethod}", since GitHub would not mark the pull requests as merged`,
      hint: 'Use "land-via: api" or "merge-method: merge".'
    }
  }
}
