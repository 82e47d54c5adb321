/** Works out a local train's policy from the base's policy file and the command's flags. */
import {TrainError} from '../errors.js'
import {parsePolicy, policyFrom} from '../policy/parse.js'
import {gatesOfKind, POLICY_PATH, type CommandGate, type Gate, type MergeMethod, type Policy} from '../policy/policy.js'
import type {State} from '../state/state.js'
import {forgetSpareGreens} from '../steps/reset.js'

/** What the command line says. It overrides the policy of the base. */
export interface Overrides {
  gates?: {command: string; records: string[]}[]
  /** For every gate. */
  records?: string[]
  timeout?: string
  mergeMethod?: MergeMethod
  verify?: Policy['verify']
  maxPrefixes?: number
  reruns?: number
  /** For every gate. */
  setup?: string
  /** Untracked files to copy into each gate's work tree, by their paths from its top. */
  copy?: string[]
  /** No green from before a request counts for it. */
  reuse?: false
}

export interface LocalPolicy {
  policy: Policy
  /** The `workflow` and `checks` gates, which only GitHub can run. */
  notRun: string[]
}

/** The flags as a policy of their own, checked by the rules for a file. Undefined values take their defaults. */
function policyOfFlags(flags: Overrides, file: Policy | undefined): Policy {
  const {records = [], timeout, setup} = flags
  const given = (flags.gates ?? []).map((gate, index, all): [string, object] => [
    all.length === 1 ? 'gate' : `gate-${index + 1}`,
    {command: gate.command, records: [...records, ...gate.records], timeout, setup}
  ])
  // With no --gate, a placeholder gate carries --records and --timeout through the same checks.
  const gates = Object.fromEntries(given.length > 0 ? given : [['gate', {command: 'false', records, timeout, setup}]])
  const value = {
    gates,
    'merge-method': flags.mergeMethod ?? file?.mergeMethod,
    verify: flags.verify ?? file?.verify,
    'max-prefixes': flags.maxPrefixes ?? file?.maxPrefixes,
    reruns: flags.reruns ?? file?.reruns
  }
  return policyFrom(value, {local: true})
}

function commandGates(file: Policy | undefined, flags: Overrides, {records, timeoutMs}: Gate): CommandGate[] {
  const gates = gatesOfKind(file?.gates ?? [], 'command')
  return gates.map(gate => ({
    ...gate,
    setup: flags.setup ?? gate.setup,
    records: records.length > 0 ? records : gate.records,
    timeoutMs: flags.timeout === undefined ? gate.timeoutMs : timeoutMs,
    needs: gate.needs.filter(name => gates.some(other => other.name === name))
  }))
}

/** A gate from the command line reuses results no more freely than the policy's gates do. */
function withReuseOf(file: Policy | undefined, gate: Gate): Gate {
  if (!file) return gate
  const reuseMs = Math.min(...file.gates.map(each => each.reuseMs))
  return {...gate, reuseMs, byCommit: file.gates.every(each => each.byCommit)}
}

/** Forgets the greens that a new request may not use. One for the same commit counts as reuse too. */
export function forgetUnreusable(state: State, {gates}: Policy, {reuse}: Overrides): void {
  forgetSpareGreens(state, name => reuse === false || gates.some(gate => gate.name === name && gate.byCommit))
}

/** The policy that a local train obeys, from the base's policy file if it has one. */
export function localPolicy(source: Uint8Array | undefined, flags: Overrides): LocalPolicy {
  const file = source && parsePolicy(source, {local: true})
  const own = policyOfFlags(flags, file)
  const isGiven = Boolean(flags.gates?.length)
  const gates = isGiven
    ? own.gates.map(gate => withReuseOf(file, gate))
    : commandGates(file, flags, own.gates[0] as Gate)
  const notRun = isGiven ? [] : (file?.gates ?? []).filter(({kind}) => kind !== 'command').map(({name}) => name)
  if (gates.length === 0) {
    const kinds = [...new Set(file?.gates.map(({kind}) => kind))]
    const cause = file
      ? `${POLICY_PATH} has only ${kinds.join(' and ')} gates (${notRun.join(', ')}), which run only on GitHub`
      : `the base has no ${POLICY_PATH}`
    throw new TrainError({
      code: 'policy-no-gate',
      message: `There is no gate to run: ${cause}.`,
      hint: 'Name a command with --gate, as in --gate "npm test", keep one with "merge-train remember", or commit a "command" gate to the policy.'
    })
  }
  // Budgets, `after-land` and the rules on who may ask are about GitHub, so they keep their defaults.
  return {policy: {...own, gates, freezeWindows: file?.freezeWindows ?? [], stamp: file?.stamp}, notRun}
}
