/** `add`: asks the local train to land some branches, sees that one is running, and perhaps waits for the outcome. */
import {setTimeout as sleep} from 'node:timers/promises'
import {hasCode, TrainError} from '../../errors.js'
import {explainLocally} from '../../messages/local.js'
import type {Log} from '../../ports.js'
import {warnAboutBranches} from '../branch-warnings.js'
import {asDiskError} from '../disk.js'
import {landingsOf, readJournal} from '../journal.js'
import {findOwner} from '../lock.js'
import type {Overrides} from '../policy.js'
import {
  fromMainWorkTree,
  openLocalRepo,
  policyFor,
  preflight,
  readPreviousRun,
  type LocalRepo,
  type RunRequest
} from '../preflight.js'
import type {RunResult} from '../result.js'
import {tidy, withRemembered} from '../settings.js'
import {Warnings, type Warning} from '../warnings.js'
import {follow} from './follow.js'
import {Inbox, type Outcome, type Ticket} from './inbox.js'
import {ServerProcess} from './server-process.js'

const CHECK_MS = 300

export interface AddOptions extends RunRequest {
  wait?: boolean
  log: Log
  signal: AbortSignal
  /** The program and the arguments that run `merge-train`. */
  program: string[]
  /** Given each line that the train writes while the caller waits: to its log, and as an event. */
  onLine: {log: (line: string) => void; events?: (line: string) => void}
}

export interface Queued {
  base: string
  queued: {id: string; head: string}[]
  /** The file to which the train writes its progress. */
  log: string
  warnings?: Warning[]
}

/** A caller for whom neither flags nor the policy name a gate joins the train that is running or is about to. */
async function settleOverrides(localRepo: LocalRepo, flags: Overrides): Promise<Overrides> {
  const {repository, paths} = localRepo
  const own = await withRemembered(repository, flags)
  const hasGate = await policyFor(localRepo, own).then(Boolean, (error: unknown) => !hasCode(error, 'policy-no-gate'))
  if (hasGate) return own
  const queued = (await new Inbox(paths).pending()).at(-1)?.settings.overrides
  const running = (await findOwner(paths.locks)) && (await readJournal(paths.requests))
  return {...(queued ?? (running?.isFinished ? undefined : running?.overrides)), ...tidy(own)}
}

/** One result for several branches, from their outcomes in the order in which they came. */
function combine(base: string, results: RunResult[], warnings: Warning[]): RunResult {
  const all = <T>(pick: (result: RunResult) => T[] | undefined): T[] => [
    ...new Map(results.flatMap(result => pick(result) ?? []).map(item => [JSON.stringify(item), item])).values()
  ]
  const logs = all(result => result.logs)
  const quarantined = all(result => result.quarantinedCases)
  const remarks = [...warnings, ...all(result => result.warnings)]
  return {
    base,
    landed: all(result => result.landed),
    ejected: all(result => result.ejected),
    held: all(result => result.held),
    flakyCases: all(result => result.flakyCases),
    ...(quarantined.length > 0 && {quarantinedCases: quarantined}),
    runs: logs.length,
    logs,
    gatesNotRun: all(result => result.gatesNotRun),
    ...(remarks.length > 0 && {warnings: remarks})
  }
}

async function outcomesOf(tickets: Ticket[], inbox: Inbox): Promise<Outcome[]> {
  const outcomes = await Promise.all(tickets.map(({nonce}) => inbox.outcomeOf(nonce)))
  return outcomes.filter(outcome => outcome !== undefined).sort((a, b) => a.atMs - b.atMs)
}

async function add(options: AddOptions): Promise<Queued | RunResult> {
  const {signal, onLine} = options
  const localRepo = await openLocalRepo(options)
  const {repository, base, paths} = localRepo
  const inbox = new Inbox(paths)
  const {changes, overrides} = await preflight(options, place => settleOverrides(place, options.overrides))
  const warnings = new Warnings(options.log, warning =>
    onLine.events?.(JSON.stringify({type: 'warning', atMs: Date.now(), ...warning}))
  )
  const previous = await readPreviousRun(localRepo)
  const known = [
    ...(await inbox.pending()),
    ...(previous.journal?.ejected ?? []),
    ...(previous.journal?.requests ?? []).filter(({exit}) => exit?.reason.code !== 'already-landed'),
    ...landingsOf(previous)
  ]
  await warnAboutBranches(localRepo, {changes, known}, warnings)

  const readers = {log: await follow(inbox.output.log), events: await follow(inbox.output.events)}
  const tickets = await inbox.add(changes, {overrides: tidy(overrides), push: options.push === true})
  const server = new ServerProcess(inbox, {folder: repository.git.folder, base}, options.program)
  const isOpen = async (): Promise<boolean> => (await outcomesOf(tickets, inbox)).length < tickets.length
  const relay = async (): Promise<void> => {
    for (const line of await readers.log()) onLine.log(line)
    for (const line of onLine.events ? await readers.events() : []) onLine.events?.(line)
  }
  try {
    do {
      await server.ensure(isOpen, signal)
      if (!options.wait) return {base, queued: changes, log: inbox.output.log, warnings: warnings.all}
      await sleep(CHECK_MS, undefined, {signal})
      await relay()
    } while (await isOpen())
    await relay()
  } catch (error) {
    if (!signal.aborted) throw error
  }
  const outcomes = await outcomesOf(tickets, inbox)
  const errors = outcomes.find(outcome => outcome.errors)?.errors
  if (errors) throw new TrainError(errors)
  const result = combine(
    base,
    outcomes.flatMap(outcome => outcome.result ?? []),
    warnings.all
  )
  const open = tickets.filter(({id}) => !outcomes.some(outcome => outcome.id === id))
  const held = open.map(({id}) => ({
    id,
    reason: 'interrupted' as const,
    ...explainLocally('unwatched'),
    failedCases: []
  }))
  return held.length > 0 ? {...result, held: [...result.held, ...held], interrupted: true} : result
}

export async function addToTrain(options: AddOptions): Promise<Queued | RunResult> {
  try {
    return await add(await fromMainWorkTree(options))
  } catch (error) {
    throw asDiskError(error)
  }
}
