/** Carries out one attempt in its slot: readies a work tree, runs the gate there, and looks at what it left. */
import {mkdir} from 'node:fs/promises'
import {basename, dirname} from 'node:path'
import {ambientEnv} from '../git/git.js'
import {NOTICES} from '../messages/local.js'
import type {CommandGate} from '../policy/policy.js'
import type {Log} from '../ports.js'
import type {Observation} from '../train/evidence.js'
import {parseEntryRef, type Attempt} from '../train/model.js'
import {writeCopies, type Copy} from './copies.js'
import {diskFull, ranOutOfSpace} from './disk.js'
import {tailOf} from './gate-log.js'
import {runGate, type Launch} from './gate-run.js'
import {findLeaks} from './leaks.js'
import {readLogFailure} from './log-failure.js'
import type {WarmTrees} from './warm-trees.js'
import type {Warnings} from './warnings.js'
import type {WorkTrees} from './work-trees.js'

/** Names under which a `setup` has most likely left something that it built from the source. */
const BUILT = /^(dist|build|_build|lib|out|bin|esm|cjs|generated|gen|\.next)$/

/** What all the jobs of a train share. */
export interface Workplace {
  base: string
  workTrees: WorkTrees
  warmTrees: WarmTrees
  readCopies: () => Promise<Copy[]>
  /** The command is its last argument. */
  shell: string[]
  log: Log
  warnings: Warnings
}

export interface JobOrder {
  gate: CommandGate
  attempt: Attempt
  slot: number
  /** Nothing of an earlier run may be in its work tree. */
  isClean: boolean
  log: string
  signal: AbortSignal
}

export interface JobResult {
  observation: Observation
  /** It ran on what an earlier `setup` had left. */
  isWarm: boolean
}

export const branchesOf = ({members}: Attempt): string[] => members.map(member => parseEntryRef(member).id)

/** The variables that the train gives to a gate. */
export function gateVariables(attempt: Attempt, slot: number): Record<string, string> {
  return {
    MERGE_TRAIN_GATE: attempt.gate,
    MERGE_TRAIN_BASE_SHA: attempt.parent ?? attempt.base,
    MERGE_TRAIN_BRANCHES: branchesOf(attempt).join(' '),
    MERGE_TRAIN_SLOT: String(slot)
  }
}

async function runIn(
  tree: Pick<Launch, 'folder' | 'setup' | 'onGroup'>,
  order: JobOrder,
  place: Workplace
): Promise<Observation> {
  const {folder} = tree
  const {gate, attempt, slot, log, signal} = order
  const env = {...ambientEnv(), PWD: folder, ...gateVariables(attempt, slot)}
  const heading = `# ${[place.base, ...branchesOf(attempt)].join(' + ')} at ${attempt.commit}\n`
  await mkdir(dirname(log), {recursive: true})
  const observation = await runGate({...tree, gate, shell: place.shell, env, log, heading, signal})
  if (observation.kind !== 'exit') return observation
  const isInDoubt = observation.exitCode !== 0 || observation.reports.some(({verdict}) => verdict !== 'green')
  if (isInDoubt && (await ranOutOfSpace(folder, (await tailOf(log)) ?? ''))) throw diskFull(NOTICES.noRoom(folder, log))
  const checkouts = (await place.workTrees.list()).map(({path}) => path)
  const leaks = await findLeaks({folder, checkouts, env, script: `${gate.setup ?? ''}\n${gate.command}`})
  if (leaks.length > 0) place.warnings.add({code: 'reads-other-checkout', message: NOTICES.leaks(gate.name, leaks)})
  return observation.exitCode === 0 ? observation : {...observation, job: {log: await readLogFailure(log, gate)}}
}

async function inFreshTree(order: JobOrder, place: Workplace): Promise<JobResult> {
  const {workTrees} = place
  const lease = await workTrees.add(order.attempt.nonce, order.attempt.commit)
  await writeCopies(lease.folder, await place.readCopies())
  const onGroup = (group: number): Promise<void> => workTrees.note({...lease, group})
  return {observation: await runIn({folder: lease.folder, onGroup}, order, place), isWarm: false}
}

async function inWarmTree(command: string, order: JobOrder, place: Workplace): Promise<JobResult> {
  const {gate, attempt, slot, isClean} = order
  const tree = await place.warmTrees.open(gate.name, slot)
  const onStuck = (folder: string): void => place.log.warn(NOTICES.stuck(folder))
  const copies = await place.readCopies()
  const cause = await tree.prepare({commit: attempt.commit, setup: command, copies, isClean, onStuck})
  if (cause !== undefined) place.log.info(NOTICES.settingUp(gate.name, slot, cause))
  const onPassed = async (): Promise<void> => {
    const built = (await tree.keepInstallation()).filter(path => BUILT.test(basename(path)))
    if (built.length > 0) place.warnings.add({code: 'setup-output-kept', message: NOTICES.built(gate.name, built)})
  }
  const setup = cause === undefined ? undefined : {command, onPassed}
  const observation = await runIn({folder: tree.folder, setup, onGroup: group => tree.note(group)}, order, place)
  await tree.note(undefined)
  return {observation, isWarm: cause === undefined}
}

/** A fresh work tree is left for the caller to remove, so that the result need not wait for that. */
export function runJob(order: JobOrder, place: Workplace): Promise<JobResult> {
  const {setup} = order.gate
  return setup === undefined ? inFreshTree(order, place) : inWarmTree(setup, order, place)
}
