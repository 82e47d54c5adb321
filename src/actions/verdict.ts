/** The `verdict` action: its inputs and outputs. */
import {verdict} from '../steps/verdict.js'
import {idsOf, type Action} from './action.js'
import {keepingFindings} from './recovery.js'

export const verdictAction: Action = {
  name: 'verdict',
  prepare(inputs) {
    const waitMs = inputs.durationMs('wait', '10m')
    return {
      trains: 'awake',
      async run(_session, ports, {dryRun, limit, pause}) {
        const outcome = await keepingFindings(ports.store, dryRun, () =>
          verdict(ports, {dryRun, waitMs, waitLeftMs: () => limit.waitLeftMs(), pause})
        )
        const reasons = (await ports.store.peek())?.tick.reasons ?? []
        return {...outcome, endsWait: outcome.landable || outcome.status === 'running' || reasons.length > 0}
      }
    }
  },
  outputs: ({events, landable}) => ({
    ejected: idsOf(events, 'ejected'),
    flaky: JSON.stringify([...new Set(events.flatMap(({type, cases = []}) => (type === 'flake' ? cases : [])))]),
    landable
  })
}
