/** The comment that is kept up to date while a pull request is in the train. */
import type {Board, EntryStatus, GateStatus} from '../state/schema.js'
import type {Reason} from '../train/model.js'
import {describeAnnotation} from './annotations.js'
import {describeJob, gateCell, testList} from './gates.js'
import {bullets, folded, notice, type Notice} from './layout.js'
import {explain} from './reasons.js'
import {reasonNotice} from './reasons/headlines.js'
import {failingGates, situationOf, type Situation} from './situation.js'
import {code, link, listOf, nameOf, shortSha, table, timeOf} from './text.js'

/** Only this many entries are told their exact place. Otherwise each landing would edit every entry's comment. */
const PLACES_EXACT = 10
/** An estimate that ends sooner could be past by the time that the comment is written: a rate limit can add two minutes. */
const ESTIMATE_LEAD_MS = 150_000

export interface TrainView {
  base: string
  board: Board
  nowMs: number
}

interface Facts {
  entry: EntryStatus
  board: Board
  /** The base's name, quoted. */
  base: string
  /** Such as `2nd in line`. */
  place: string
  /** Who is ahead of it. Empty for the first. */
  ahead: string
}

const names = (ids: readonly string[]): string => listOf([...new Set(ids)].map(nameOf), 5)
const gateNames = (gates: readonly GateStatus[]): string =>
  listOf(
    gates.map(({name}) => code(name)),
    3
  )
const idsIn = (gates: readonly GateStatus[]): string => names(gates.flatMap(({failure}) => failure?.ids ?? []))
const runOf = ([gate]: readonly GateStatus[]): string => link('its run', gate?.failure?.url)

const needsNoRun = ({gates}: EntryStatus): boolean =>
  gates.length > 0 && gates.every(({state}) => state === 'green' || state === 'unaffected')

function factsOf(entry: EntryStatus, {base, board}: TrainView): Facts {
  const {slot = 0} = entry
  const ahead = board.line.slice(0, Math.max(0, slot - 1)).map(({id}) => nameOf(id))
  const common = {entry, board, base: code(base)}
  if (slot > PLACES_EXACT)
    return {...common, place: `behind ${ahead.at(-1)}`, ahead: `${ahead.at(-1)} and those before it`}
  return {...common, place: `${slot}${['st', 'nd', 'rd'][slot - 1] ?? 'th'} in line`, ahead: listOf(ahead)}
}

function whatFailed(gates: readonly GateStatus[]): string {
  const lines = gates.flatMap(({cases, failure}) => {
    const jobs = failure?.jobs ?? []
    // Without a test report, the cases only repeat the jobs.
    const isJob = (id: string): boolean => jobs.some(({job, step}) => id === (step ? `${job}: ${step}` : job))
    const tests = cases.filter(id => !isJob(id) && !jobs.some(job => !job.isFromLog && job.tests.includes(id)))
    return [...jobs.map(job => describeJob(job, tests)), tests.length > 0 && `Failed: ${testList(tests, 5)}.`]
  })
  return lines.some(Boolean) ? `**What failed:**\n${bullets(lines)}` : ''
}

const testedOn = ({base, ahead}: Facts): string => `the newest ${base}${ahead && `, together with ${ahead}`}`

const landsWhen = ({ahead}: Facts): string =>
  ahead
    ? 'It lands by itself once its tests, and those of the pull requests ahead, have passed.'
    : 'It lands by itself once its tests have passed.'

function failing(facts: Facts): Notice {
  const gates = failingGates(facts.entry, 'own')
  const isEarly = gates.every(({state}) => state === 'running')
  return {
    mark: 'failing',
    headline: `${gateNames(gates)} failed, and the train is finding out why`,
    actor: 'reader',
    why: isEarly
      ? `A job has failed in ${runOf(gates)}, which is still going on. The cause may be this change, a flaky test or ${facts.base} itself.`
      : `It failed in ${runOf(gates)}. The cause may be this change, a flaky test or ${facts.base} itself.`,
    next: 'It is ejected only if the failure is proved, by a run without it that passes. If a retry passes instead, it lands as usual.',
    body: [whatFailed(gates)]
  }
}

/** What an author can do about a hold of the whole train is nearly always nothing, whatever those who run it can. */
function held({entry, board, base}: Facts): Notice {
  const reason = entry.reason as Reason
  const common = reasonNotice(reason)
  const fixers = names(board.line.filter(other => other.isFixer && !other.reason).map(({id}) => id))
  const fix = fixers && ` In line as the fix: ${fixers}.`
  const offer =
    !fixers &&
    !entry.isFixer &&
    !board.stopsFixers &&
    folded(
      'If you have a fix for the base',
      `Comment ${code('/train add --fixes-base')} on the pull request with the fix, and it goes first.`
    )
  if (reason.code.startsWith('base-')) {
    const why = `${common.why}${reason.url ? ` See ${link(`the run on ${base}`, reason.url)}.` : ''}`
    return {...common, why, next: `It keeps its place, and goes on by itself once ${base} passes.${fix}`, body: [offer]}
  }
  if (reason.code === 'day-budget') return {...common, next: `It keeps its place. ${common.next}`}
  if (common.mark !== 'frozen') return {...common, next: 'It keeps its place, and goes on by itself when that is over.'}
  const stopped = entry.isFixer && board.stopsFixers ? ' The policy lets no fix through this freeze.' : ''
  const next = needsNoRun(entry)
    ? 'It has passed its own tests and keeps its place. It goes on by itself after the freeze.'
    : 'It keeps its place and is tested meanwhile. If it passes, it lands by itself after the freeze.'
  return {...common, next: `${next}${stopped}${fix}`}
}

function failingAhead(facts: Facts): Notice {
  const gates = failingGates(facts.entry, 'ahead', 'base', 'outage')
  const ids = idsIn(gates)
  const isOutage = gates.every(({failure}) => failure?.cause === 'outage')
  const where = ids ? `in the run of ${ids}, ahead of it` : `on ${facts.base}`
  return {
    mark: 'queued',
    headline: `Waiting for a failure elsewhere to be settled, ${facts.place}`,
    actor: 'nobody',
    why: isOutage
      ? `${gateNames(gates)} failed in ${runOf(gates)}, at a time when it also failed without this pull request. That does not count.`
      : `${gateNames(gates)} failed in ${runOf(gates)}, but it also fails without this pull request: ${where}.`,
    next: isOutage ? 'It is tested again.' : 'It is tested again once that is settled.'
  }
}

const NOTICES: Record<Situation, (facts: Facts) => Notice> = {
  failing,
  held,
  'failing-ahead': failingAhead,
  'stepped-aside': facts => ({
    ...failing(facts),
    headline: `${gateNames(failingGates(facts.entry, 'own'))} failed, so it has stepped aside`,
    next: `Pull requests that pass land first, and this one is tried again behind them, perhaps several times. If it passes, it lands. If it keeps failing where a run without it passes, it is ejected.`
  }),
  'no-result': ({entry, place}) => {
    const gates = entry.gates.filter(({failure}) => failure)
    return {
      mark: 'testing',
      headline: `${gateNames(gates)} gave no result, ${place}`,
      actor: 'nobody',
      why: `No test failed, but ${runOf(gates)} was cut short or left something out.`,
      next: 'It is tested again. It is ejected only if that keeps happening while a run without it passes.'
    }
  },
  'not-fixing': ({entry, base}) => {
    const gates = failingGates(entry, 'base')
    return {
      mark: 'failing',
      headline: `${gateNames(gates)} still fails with this fix`,
      actor: 'reader',
      why: `It is in line as the fix for ${base}, but ${runOf(gates)} fails as ${base} does.`,
      next: `It is tried again, in turn with any other fix. If it is incomplete, push the rest and comment ${code('/train add --fixes-base')}.`,
      body: [whatFailed(gates)]
    }
  },
  'failing-together': ({entry, place}) => {
    const gates = failingGates(entry, 'shared')
    return {
      mark: 'testing',
      headline: `A run with several pull requests failed, ${place}`,
      actor: 'nobody',
      why: `${gateNames(gates)} failed in ${runOf(gates)}, which also held ${idsIn(gates)}. Any of them may be the cause, or a flaky test.`,
      next: 'The train narrows it down, and says so here if it points to this change.',
      body: [folded('The failure', whatFailed(gates))]
    }
  },
  'needs-approval': ({place}) => ({
    mark: 'blocked',
    headline: `Waiting for a run to be approved, ${place}`,
    actor: 'maintainer',
    why: 'One of its runs waits for an approval, which the train cannot give.',
    next: 'Get the run approved. It keeps its place meanwhile.'
  }),
  outrun: ({base, place}) => ({
    mark: 'blocked',
    headline: `Its tests keep starting again, ${place}`,
    actor: 'maintainer',
    why: `Commits reach ${base} outside the train faster than the tests can finish.`,
    next: 'Pause the pushes to the base, or exempt their files. Otherwise it may never land.'
  }),
  fixing: facts => ({
    mark: 'testing',
    headline: `Being tested as the fix for ${facts.base}, ${facts.place}`,
    actor: 'nobody',
    why: `It is tested on ${testedOn(facts)}.`,
    next: `${landsWhen(facts)}${facts.board.hold ? ' What holds the other pull requests does not hold this one.' : ''}`
  }),
  ready: facts => ({
    mark: 'ready',
    headline: `Passed, ${facts.place}`,
    actor: 'nobody',
    why: `It has passed on ${testedOn(facts)}.`,
    next: facts.ahead
      ? 'It lands once the pull requests ahead have. If one of them drops out, it may be tested again.'
      : 'It is about to land.'
  }),
  testing: facts => ({
    mark: 'testing',
    headline: `Being tested, ${facts.place}`,
    actor: 'nobody',
    why: `It is tested on ${testedOn(facts)}.`,
    next: landsWhen(facts)
  }),
  queued: facts => ({
    mark: 'queued',
    headline: `Queued, ${facts.place}`,
    actor: 'nobody',
    why: needsNoRun(facts.entry)
      ? `It needs no more tests of its own, but those of ${facts.ahead || facts.base} have yet to pass.`
      : `It waits for its turn to be tested on ${testedOn(facts)}.`,
    next: landsWhen(facts)
  })
}

function estimateOf({slot = 0, dueAtMs = 0}: EntryStatus, nowMs: number): string {
  const isShown = slot <= PLACES_EXACT && dueAtMs > nowMs + ESTIMATE_LEAD_MS
  return isShown ? ` Going by past runs, it should land by about ${timeOf(dueAtMs)}.` : ''
}

export function statusComment(entry: EntryStatus, view: TrainView): string {
  const {slot, head, reason, gates, edits, remarks = []} = entry
  const situation = situationOf(entry)
  const main = !slot && reason ? reasonNotice(reason, head) : NOTICES[situation](factsOf(entry, view))
  const isInHeadline = (kind: string): boolean => kind === 'moved' && situation === 'stepped-aside'
  const notes = [
    slot !== undefined && reason && situation !== 'held' && explain(reason, code).why,
    ...remarks.filter(({kind}) => !isInHeadline(kind)).map(remark => describeAnnotation(remark, gateCell)),
    edits.length > 0 &&
      `Note that it changes ${listOf(edits.map(path => code(path)))}. A gate runs the workflow as changed, and a new policy applies once this has landed.`
  ]
  const rows = gates.map(gate => [code(gate.name), gateCell(gate)])
  return notice({
    ...main,
    next: `${main.next}${estimateOf(entry, view.nowMs)}`,
    body: [
      ...(main.body ?? []),
      notes.some(Boolean) && `**Also:**\n${bullets(notes)}`,
      rows.length > 0 && folded(`Test runs for commit ${shortSha(head)}`, table(['Gate', 'Result'], rows))
    ]
  })
}
