import {gatePlan} from '../plan.js'
import type {Feature} from '../site.js'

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
    }
  }
}
