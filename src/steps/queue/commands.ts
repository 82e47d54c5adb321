/** Has the host carry out the commands that people have given, and enters what follows from them in the state. */
import type {Tick} from '../tick.js'

export async function processCommands(tick: Tick): Promise<void> {
  const {checkpoint} = tick.state
  const {cursor, unfreeze, hasMore} = await tick.ports.changes.processCommands(tick)
  checkpoint.cursor = cursor
  if (unfreeze && checkpoint.freeze) {
    // An answered command is never read again, so its effect is saved before it is answered.
    checkpoint.freeze = undefined
    await tick.save()
    return processCommands(tick)
  }
  if (hasMore) tick.needAnotherTick('commands-left')
}
