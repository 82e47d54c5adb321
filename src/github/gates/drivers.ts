/** The driver of each kind of gate, and the questions about a whole policy that the drivers answer. */
import type {Problem} from '../../errors.js'
import type {Gate, Policy} from '../../policy/policy.js'
import {checksDriver} from './checks/checks-gate.js'
import {commandDriver} from './command-gate.js'
import {checkDispatch} from './dispatch-check.js'
import type {GateDriver, ReadFile} from './driver.js'
import {workflowDriver} from './workflow-gate.js'

/** A new kind of gate does not compile until it has a driver here. */
const DRIVERS: {[K in Gate['kind']]: GateDriver<Extract<Gate, {kind: K}>>} = {
  workflow: workflowDriver,
  command: commandDriver,
  checks: checksDriver
}

/** Give the driver only gates of this kind. */
export const driverFor = (kind: Gate['kind']): GateDriver<Gate> => DRIVERS[kind]

/** The workflow files that these gates dispatch. */
export function gateWorkflows(gates: readonly Gate[]): string[] {
  return gates.flatMap(gate => driverFor(gate.kind).workflows(gate))
}

/** Everything in the repository's files that would keep a gate or an `after-land` workflow from starting. */
export async function checkWorkflows(policy: Policy, readFile: ReadFile): Promise<Problem[]> {
  const problems: Problem[] = []
  for (const gate of policy.gates) problems.push(...(await driverFor(gate.kind).check(gate, readFile)))
  for (const workflow of policy.afterLand)
    problems.push(...(await checkDispatch({sender: '"after-land"', workflow}, readFile)))
  return problems
}
