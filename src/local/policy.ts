/** Works out a local train's policy from the base's policy file and the command's flags. */
import {TrainError} from '../errors.js'
import {parsePolicy, policyFrom} from '../policy/parse.js'
import {gatesOfKind, POLICY_PATH, type CommandGate, type Gate, type MergeMethod, type Policy} from '../policy/policy.js'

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
}

export interface LocalPolicy {
  policy: Policy
  /** The workflow gates, which only GitHub can run. */
  notRun: string[]
}

/** The flags as a policy of their own, checked by the rules for a file. Undefined values take their defaults. */
function policyOfFlags(flags: Overrides, file: Policy | undefined): Policy {
  const {records = [], timeout} = flags
  const given = (flags.gates ?? []).map((gate, index, all): [string, object] => [
    all.length === 1 ? 'gate' : `gate-${index + 1}`,
    {command: gate.command, records: [...records, ...gate.records], timeout}
  ])
  // With no --gate, a placeholder gate carries --records and --timeout through the same checks.
  const gates = Object.fromEntries(given.length > 0 ? given : [['gate', {command: 'false', records, timeout}]])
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
    records: records.length > 0 ? records : gate.records,
    timeoutMs: flags.timeout === undefined ? gate.timeoutMs : timeoutMs,
    needs: gate.needs.filter(name => gates.some(other => other.name === name))
  }))
}

/** The policy that a local train obeys, from the base's policy file if it has one. */
export function localPolicy(source: Uint8Array | undefined, flags: Overrides): LocalPolicy {
  const file = source && parsePolicy(source, {local: true})
  const own = policyOfFlags(flags, file)
  const isGiven = Boolean(flags.gates?.length)
  const gates = isGiven ? own.gates : commandGates(file, flags, own.gates[0] as Gate)
  const notRun = isGiven ? [] : (file?.gates ?? []).filter(({kind}) => kind !== 'command').map(({name}) => name)
  if (gates.length === 0) {
    const cause = file
      ? `${POLICY_PATH} has only workflow gates (${notRun.join(', ')})`
      : `the base has no ${POLICY_PATH}`
    throw new TrainError({
      code: 'policy-no-gate',
      message: `There is no gate to run: ${cause}.`,
      hint: 'Name a command with --gate, as in --gate "npm test", or commit a "command" gate to the policy.'
    })
  }
  // Budgets, `after-land` and the rules on who may ask are about GitHub, so they keep their defaults.
  return {policy: {...own, gates, freezeWindows: file?.freezeWindows ?? [], stamp: file?.stamp}, notRun}
}
