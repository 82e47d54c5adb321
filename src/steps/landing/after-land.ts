/** Dispatches the policy's `after-land` workflows. */
import type {Tick} from '../tick.js'

/** Each stays in the checkpoint until it has been sent, so it is sent at least once. */
export async function dispatchAfterLand(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  const {host} = tick.ports
  checkpoint.pendingDispatches = checkpoint.pendingDispatches.filter(name => tick.policy.afterLand.includes(name))
  for (const workflow of checkpoint.pendingDispatches) {
    const isDue = !(await host.isForOtherBase?.(workflow, tick.baseCommit))
    if (isDue && !(await tick.bestEffort(`dispatch ${workflow}`, () => host.dispatchAfterLand(workflow)))) continue
    checkpoint.pendingDispatches = checkpoint.pendingDispatches.filter(other => other !== workflow)
    if (isDue) tick.emit({type: 'after-land', detail: workflow})
  }
}
