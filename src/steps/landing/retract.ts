/** Takes back the status that passes an entry, after a landing that did not happen. */
import type {Change} from '../../train/admission/shared-commits.js'
import type {Tick} from '../tick.js'

/** If the host fails, the state keeps the debt. Every later step tries again, and the other entries go on meanwhile. */
export async function retract(tick: Tick, {id, head}: Change): Promise<void> {
  const {checkpoint} = tick.state
  const isDone = await tick.bestEffort(`take back the status of ${id}`, () => tick.ports.lander.retract({id, head}))
  const others = checkpoint.owedRetractions?.filter(other => other.head !== head) ?? []
  const owed = isDone ? others : [...others, {id, head}]
  checkpoint.owedRetractions = owed.length > 0 ? owed : undefined
}

/** A head that has landed since keeps its status. */
export async function retractOwed(tick: Tick): Promise<void> {
  const {checkpoint, landed} = tick.state
  const owed = checkpoint.owedRetractions?.filter(({head}) => !landed.some(other => other.head === head)) ?? []
  checkpoint.owedRetractions = owed.length > 0 ? owed : undefined
  for (const change of owed) await retract(tick, change)
}
