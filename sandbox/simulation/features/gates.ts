import {CANARY, EXTRA} from '../ci.js'
import {gatePlan, type GatePlan, type Plan} from '../plan.js'
import type {Random} from '../random.js'
import type {Feature} from '../site.js'

/** Half of the gates choose what to run from a diff. Some have a job that may fail, or a second job with a report. */
function makeUntidy(gate: GatePlan, plan: Plan, random: Random): void {
  if (random.chance(0.2)) {
    gate.jobs.push(CANARY)
    gate.policy['may-fail'] = [CANARY]
  }
  if (gate.hasRecords && random.chance(0.25)) {
    gate.jobs.push(EXTRA)
    gate.policy.artifacts = ['junit*', EXTRA]
  }
  // What another lane lands on is a green of the base alone, which a gate that then leaves no report can never give.
  if (random.chance(0.5) || (gate.hasRecords && gate.folder)) return
  const since = plan.policy.reuse === false ? 'base-sha' : random.pick(['HEAD^', 'base-sha'] as const)
  gate.selects = {what: gate.hasRecords ? 'tests' : 'step', since}
  gate.workflow.on = {...(gate.workflow.on as object), workflow_dispatch: {inputs: {'base-sha': {required: false}}}}
}

/** One gate, lanes, or a gate that needs another; with and without records, shared groups and borrowed runs. */
export const gates: Feature = {
  plan(plan, {random}) {
    const shape = random.pick(['one', 'one', 'lanes', 'needs'] as const)
    if (shape === 'lanes') {
      plan.gates = [gatePlan('api', 'api'), gatePlan('web', 'web')]
      plan.folders = ['api', 'api', 'web', 'web', 'lib']
    }
    if (shape === 'needs') plan.gates = [gatePlan('quick'), {...gatePlan('slow'), policy: {needs: ['quick']}}]
    if (random.chance(0.1)) plan.policy.reuse = false
    for (const gate of plan.gates) {
      gate.hasRecords = random.chance(0.5)
      if (random.chance(0.3)) gate.jobs.push('lint')
      if (random.chance(0.1)) gate.workflow.concurrency = gate.name
      else if (plan.policy.reuse !== false && random.chance(0.25)) {
        gate.policy['reuse-pr-run'] = true
        gate.workflow.on = {workflow_dispatch: null, pull_request: null}
      }
      makeUntidy(gate, plan, random)
    }
  }
}
