import {readFileSync} from 'node:fs'
import {parse} from 'yaml'
import {perform} from '../../src/actions/action.js'
import {buildTrainAction} from '../../src/actions/build-train.js'
import {landAction} from '../../src/actions/land.js'
import type {Runner} from '../../src/actions/runner.js'
import {verdictAction} from '../../src/actions/verdict.js'
import {Api} from '../../src/github/api/client.js'
import type {Address, Connection} from '../../src/github/connect.js'
import {virtualClock} from '../core/hub.js'
import type {Job} from '../core/model.js'
import {runContexts} from '../core/runs.js'
import {GitHub} from '../handles/github.js'
import type {JobHandle, RunningAction} from '../handles/run.js'
import {parseCommands} from '../runner/commands.js'
import {annotationsOf, plainResult, type StepResult} from '../runner/machine.js'
import {MemoryGit} from './memory-git.js'
import {MemoryRemote} from './memory-remote.js'
import {MemoryRepo} from './memory-repo.js'
import {MemoryStorage} from './memory-storage.js'
import {Process} from './process.js'

const ACTIONS = {'build-train': buildTrainAction, verdict: verdictAction, land: landAction}

export type StepName = keyof typeof ACTIONS

export interface StepOptions {
  /** Called when the step sleeps. By default the clock is advanced. */
  sleep?: (ms: number) => unknown
  /** Is given what the step would do by a timer, since there are none in virtual time. */
  onTimer?: (act: () => Promise<void>) => void
}

/** What the steps of one job share. */
const disks = new WeakMap<Job, {clones: Map<string, MemoryGit>; documents: Map<string, string>}>()
const declaredInputs = new Map<StepName, Record<string, {default?: string}>>()

/** A GitHub with no socket, no disk and no real time. */
export function memoryGitHub({seed}: {seed?: number} = {}): GitHub {
  return new GitHub({git: ({parent}) => new MemoryGit(parent as MemoryGit | undefined), clock: virtualClock(), seed})
}

function defaultOf(step: StepName, input: string, job: JobHandle): string {
  if (!declaredInputs.has(step)) {
    const manifest = readFileSync(new URL(`../../actions/${step}/action.yml`, import.meta.url), 'utf8')
    declaredInputs.set(step, (parse(manifest) as {inputs: Record<string, object>}).inputs)
  }
  return (declaredInputs.get(step)?.[input]?.default ?? '').replace('${{ github.token }}', job.token)
}

function envOf({run}: Job): Runner['env'] {
  const texts = Object.entries(runContexts(run).github).filter(([, value]) => typeof value === 'string')
  const variables = texts.map(([name, value]) => [`GITHUB_${name.toUpperCase()}`, value as string] as const)
  return {...Object.fromEntries(variables), RUNNER_TEMP: '/temp'}
}

async function connect(process: Process, job: Job, address: Address): Promise<Connection> {
  const disk = disks.get(job) ?? {clones: new Map<string, MemoryGit>(), documents: new Map<string, string>()}
  const clone = disk.clones.get(address.repository) ?? new MemoryGit()
  disk.clones.set(address.repository, clone)
  disks.set(job, disk)
  const remote = new MemoryRemote(process, clone, address)
  return {
    api: new Api({...address, clock: process, fetch: process.fetch}),
    remote,
    repo: new MemoryRepo(clone, remote),
    storage: new MemoryStorage(process, job, disk.documents),
    defaultBranch: await remote.defaultBranch()
  }
}

function resultOf(exitCode: number | null, lines: string[]): StepResult {
  const commands = parseCommands(lines)
  const log = lines.map(line => `${line}\n`).join('')
  return {...plainResult(exitCode, log), commands, annotations: annotationsOf(commands)}
}

/** Runs one of the three actions in this process, on a job of `memoryGitHub()`. It ends when its job does. */
export function runStep(
  job: JobHandle,
  name: StepName,
  inputs: Record<string, string | number | boolean> = {},
  {sleep, onTimer}: StepOptions = {}
): RunningAction {
  const {github} = job.run.repo
  const process = new Process(github, sleep ?? (ms => github.clock.advance(ms)))
  const lines: string[] = []
  const runner: Runner = {
    env: envOf(job.model),
    input: input => String(inputs[input] ?? defaultOf(name, input, job)).trim(),
    info: line => lines.push(line),
    annotate: (level, line) => lines.push(`::${level}::${line.replaceAll('%', '%25')}`),
    connect: address => connect(process, job.model, address),
    repeat(act) {
      onTimer?.(act)
      return () => undefined
    }
  }
  let kill = (): void => undefined
  const result = new Promise<StepResult>((resolve, reject) => {
    kill = () => {
      process.kill()
      resolve(resultOf(null, lines))
    }
    job.model.cleanups.push(kill)
    if (job.model.status === 'completed') return kill()
    perform(ACTIONS[name], runner).then(
      ({failed, outputs, summary}) => resolve({...resultOf(failed ? 1 : 0, lines), outputs, summary}),
      reject
    )
  })
  return Object.assign(result, {kill})
}
