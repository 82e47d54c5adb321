import type {LoggedRequest} from '../api/traffic.js'
import {commitsBetween} from '../core/git.js'
import {MINUTE} from './agenda.js'
import type {Outcome as Trial} from './ci.js'
import {contentFor, failuresIn} from './content.js'
import {indexOfRequest, type Change} from './people.js'
import type {Site} from './site.js'

/** The hidden marker of a comment that ends a request, which is documented for bots. */
interface Outcome {
  kind: string
  request: string
  head: string
  reason: string
  gate?: string
}

const outcomeIn = (body: unknown): Outcome | undefined => {
  const marker = JSON.parse(/^<!-- merge-train (\{.*?\}) -->/.exec(String(body))?.[1] ?? '{}') as Outcome
  return marker.kind === 'outcome' ? marker : undefined
}

/** Whether the gate runs only what a diff calls for, and no revert can be run: it takes only pull requests into the base. */
function isBeyondControl({gate}: Trial): boolean {
  return (
    gate.via === 'pull-request' && gate.selects !== undefined && JSON.stringify(gate.workflow).includes('"branches"')
  )
}

/** Why an ejection by a gate is not proved by the runs that really took place. */
function flawInBlame(
  site: Site,
  {file, heads}: Change,
  {head, gate, reason}: Outcome,
  text: string
): string | undefined {
  const {ci, repo, plan} = site
  const trials = ci.outcomes.filter(trial => trial.gate.name === gate)
  const holdsIt = (commit: string): boolean => repo.file(file, commit) === heads.get(head)
  // An entry can bring a gate's files back to what they were in a run without it, whose failure is then its own too.
  const holding = ci.outcomes.map(({commit}) => commit).filter(holdsIt)
  const alike = (trial: Trial): string[] =>
    holding.filter(commit => contentFor(site, trial.gate, commit) === contentFor(site, trial.gate, trial.commit))
  const own = trials.filter(trial => alike(trial).length > 0)
  const failures = own.filter(({failedAtMs}) => failedAtMs !== undefined)
  const unstarted = reason === 'incomplete' && !plan.gates.some(({via}) => via) ? ci.unstarted : []
  const needed = reason === 'incomplete' ? 3 : plan.reruns + 1
  const times = [...failures.map(({failedAtMs = 0}) => failedAtMs), ...unstarted]
  if (times.length < needed) return `it failed ${times.length} times`
  // Where no control can be made to run what failed, green jobs count, but the ejection must say so.
  const admitsIt = text.includes('its green jobs are all the proof there is')
  const hasControl = trials.some(
    ({isGreen, seemsTestless, commit, requestedAtMs}) =>
      (isGreen || (admitsIt && seemsTestless)) && !holdsIt(commit) && requestedAtMs >= Math.min(...times)
  )
  if (!hasControl) return 'no later run without it was green'
  const isGuiltyIn = (trial: Trial): boolean =>
    trial.culprits.includes(file) ||
    alike(trial).some(commit =>
      failuresIn(site, trial.gate, commit).some(
        ({test, files}) => trial.culprits.includes(test) && files.includes(file)
      )
    )
  if (failures.some(isGuiltyIn)) return undefined
  if (admitsIt && failures.every(isBeyondControl)) return undefined
  // It is innocent. Bad luck may eject it. Other people's bugs may not, nor an outage, unless that ended in the very
  // moment between the start of its last run and that of the control.
  const excusable = failures.filter(({culprits, isUnlucky}) => isUnlucky || culprits.length === 0)
  const isAtEdge = failures.some(({requestedAtMs}) => Math.abs(ci.outage.untilMs - requestedAtMs) <= MINUTE)
  const isUnlucky = unstarted.length > 0 || failures.some(trial => trial.isUnlucky)
  return excusable.length + unstarted.length >= needed && (isUnlucky || isAtEdge) ? undefined : 'it is innocent'
}

/** Whether a head conflicts with any commit that has been the tip of the base. */
function hasConflicted({repo, plan}: Site, head: string): boolean {
  const {git, activity} = repo.model
  const tips = activity.filter(({ref}) => ref === 'refs/heads/main').map(({after}) => after)
  return tips.some(
    tip =>
      !git.merge(tip, head) ||
      (plan.method === 'rebase' && !git.replay(commitsBetween(git, [tip], head)[0] ?? head, tip))
  )
}

/** Judges a comment by which the train ends a request. */
export function checkOutcome(site: Site, {route, path, body, status}: LoggedRequest): void {
  const {world, people} = site
  const outcome = route.startsWith('POST') && status === 201 ? outcomeIn(body.body) : undefined
  const change = people.changes.find(({pull}) => path.endsWith(`/issues/${pull.number}/comments`))
  if (!outcome || !change) return
  const name = `#${change.pull.number} (${outcome.reason})`
  const told = change.pull.comments().filter(comment => outcomeIn(comment.body)?.request === outcome.request)
  if (told.length > 1 && outcome.request !== 'none') world.violate('write-repeated', `${name} was told twice`)
  // A push to the base can land one just as it is closed, and someone can then open it again and ask.
  const isOnBase = outcome.reason === 'already-landed' && site.checker.landings.landed.has(outcome.head)
  for (const wish of isOnBase ? change.wishes : []) wish.isGranted ||= wish.head === outcome.head
  if (!['culprit', 'unstable', 'incomplete', 'conflict', 'merge-refused'].includes(outcome.reason)) return
  const flaw =
    outcome.reason === 'merge-refused'
      ? world.faults['base modified'] === undefined && 'GitHub refused nothing'
      : outcome.reason === 'conflict'
        ? !hasConflicted(site, outcome.head) && 'it has no conflict with the base'
        : flawInBlame(site, change, outcome, String(body.body))
  if (flaw) world.violate('blame-unproved', `${name}: ${flaw}`)
  // A request that was made after the one that is answered stands.
  const answered = indexOfRequest(change.wishes, outcome.request)
  if (answered < 0) world.violate('not-asked-for', `${name}: nobody made the request ${outcome.request}`)
  for (const wish of change.wishes.slice(0, answered + 1)) wish.answer ??= outcome.reason
}
