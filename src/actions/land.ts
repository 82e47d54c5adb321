/** The `land` action: its outputs. */
import {land} from '../steps/land.js'
import {idsOf, type Action} from './action.js'

export const landAction: Action = {
  name: 'land',
  isLast: true,
  prepare: () => ({trains: 'awake', run: (_session, ports, {dryRun}) => land(ports, {dryRun})}),
  outputs: ({tickEvents, nextTick, runsWanted = false}) => ({
    landed: idsOf(tickEvents, 'landed'),
    ejected: idsOf(tickEvents, 'ejected'),
    sha: tickEvents.findLast(({type}) => type === 'landed')?.commit ?? '',
    'next-tick': nextTick,
    'runs-wanted': runsWanted
  })
}
