/** The `verdict` action: its inputs and outputs, and its rounds of waiting and acting. */
import {createGitHubPorts, type GitHubPorts} from '../github/ports.js'
import type {Session} from '../github/session.js'
import type {Outcome} from '../steps/tick.js'
import {verdict} from '../steps/verdict.js'
import {idsOf, type Action} from './action.js'
import {keepingFindings} from './recovery.js'
import type {StepOutcome, StepSettings} from './trains.js'

/**
 * Runs the step until it has something for `land` or for the next tick, or `waitMs` is over. Ports keep what they read,
 * so each round has new ones. With several trains there is one round, since only `build-train` wakes a train.
 */
async function runRounds(
  session: Session,
  firstPorts: GitHubPorts,
  {dryRun, limit, pause}: StepSettings,
  waitMs: number
): Promise<StepOutcome> {
  const options = {dryRun, pause, isRepeatable: !pause, waitLeftMs: () => limit.waitLeftMs()}
  const rounds: Outcome[] = []
  // An idle train asks GitHub for nothing, not even its time.
  if ((await firstPorts.store.peek())?.idle === false) await session.api.synchronize()
  const deadlineMs = session.api.nowMs() + waitMs
  for (let ports = firstPorts, leftMs = waitMs; ; ports = createGitHubPorts(session)) {
    const outcome = await keepingFindings(ports.store, dryRun, () => verdict(ports, {...options, waitMs: leftMs}))
    rounds.push(outcome)
    leftMs = Math.min(deadlineMs - session.api.nowMs(), outcome.waitsOn ? await limit.waitLeftMs() : 0)
    if (leftMs > 0) continue
    const reasons = (await ports.store.peek())?.tick.reasons ?? []
    const problems = rounds.flatMap(round => round.problems)
    return {
      ...outcome,
      events: rounds.flatMap(({events}) => events),
      problems: [...new Map(problems.map(problem => [problem.message, problem])).values()],
      endsWait: outcome.landable || outcome.status === 'running' || reasons.length > 0
    }
  }
}

export const verdictAction: Action = {
  name: 'verdict',
  prepare(inputs) {
    const waitMs = inputs.durationMs('wait', '10m')
    return {trains: 'awake', run: (session, ports, settings) => runRounds(session, ports, settings, waitMs)}
  },
  outputs: ({events, landable}) => ({
    ejected: idsOf(events, 'ejected'),
    flaky: JSON.stringify([...new Set(events.flatMap(({type, cases = []}) => (type === 'flake' ? cases : [])))]),
    landable
  })
}
