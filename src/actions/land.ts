/** The `land` action: its outputs. */
import {createGitHubPorts} from '../github/ports.js'
import {land} from '../steps/land.js'
import {idsOf, type Action} from './action.js'

export const landAction: Action = {
  name: 'land',
  prepare: () => ({run: (session, dryRun) => land(createGitHubPorts(session), {dryRun})}),
  outputs: ({tickEvents, nextTick}) => ({
    landed: idsOf(tickEvents, 'landed'),
    ejected: idsOf(tickEvents, 'ejected'),
    sha: tickEvents.findLast(({type}) => type === 'landed')?.commit ?? '',
    'next-tick': nextTick
  })
}
