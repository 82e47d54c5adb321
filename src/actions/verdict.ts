/** The `verdict` action: its inputs and outputs. */
import {createGitHubPorts} from '../github/ports.js'
import {verdict} from '../steps/verdict.js'
import {idsOf, type Action} from './action.js'
import {keepingFindings} from './recovery.js'

export const verdictAction: Action = {
  name: 'verdict',
  prepare(inputs) {
    const waitMs = inputs.durationMs('wait', '10m')
    return {
      run(session, dryRun, limit) {
        const ports = createGitHubPorts(session)
        return keepingFindings(ports.store, dryRun, () =>
          verdict(ports, {dryRun, waitMs, waitLeftMs: () => limit.waitLeftMs()})
        )
      }
    }
  },
  outputs: ({events, landable}) => ({
    ejected: idsOf(events, 'ejected'),
    flaky: JSON.stringify([...new Set(events.flatMap(({type, cases = []}) => (type === 'flake' ? cases : [])))]),
    landable
  })
}
