/** Dispatches the policy's `after-land` workflows. */
import type {Tick} from '../tick.js'

/** Each stays in the checkpoint until it has been sent, so it is sent at least once. */
export async function dispatchAfterLand(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  checkpoint.pendingDispatches = checkpoint.pendingDispatches.filter(name => tick.policy.afterLand.includes(name))
  for (const workflow of checkpoint.pendingDispatches) {
    if (!(await tick.bestEffort(`dispatch ${workflow}`, () => tick.ports.host.dispatchAfterLand(workflow)))) continue
    checkpoint.pendingDispatches = checkpoint.pendingDispatches.filter(other => other !== workflow)
    tick.emit({type: 'after-land', detail: workflow})
  }
}
