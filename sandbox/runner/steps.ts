import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs'
import {dirname, isAbsolute, join, resolve, sep} from 'node:path'
import {fileURLToPath} from 'node:url'
import {parse} from 'yaml'
import {holds, interpolate, interpolateAll, valueOf, type Scalar} from '../core/expressions.js'
import {entryType, listFiles, resolve as resolveRevision} from '../core/git.js'
import type {Conclusion, Json, Step} from '../core/model.js'
import {stepName, type StepDefinition} from '../core/workflow-file.js'
import {BUILT_IN} from './built-in.js'
import {plainResult, type Machine, type StepResult} from './machine.js'

type Texts = Record<string, string>

interface Manifest {
  inputs?: Record<string, {default?: Scalar}>
  outputs?: Record<string, {value?: Scalar}>
  runs: {using: string; main?: string; pre?: string; post?: string; steps?: StepDefinition[]}
}

/** What the steps of one job, or of one composite action, share. */
export interface Scope {
  contexts: Json
  env: Texts
  defaults?: Pick<StepDefinition, 'shell' | 'working-directory'>
}

export interface StepsResult {
  failed: boolean
  steps: Step[]
  results: StepResult[]
  /** The contexts after the last step, for outputs. */
  contexts: Json
}

const PROJECT = resolve(fileURLToPath(import.meta.url), '../../..')
const OWN_ACTION = /^(?:[^/]+\/merge-train|\.|\$)(\/[^@]*)?(?:@.+)?$/
const manifests = new Map<string, Manifest>()

function manifestOf(dir: string): Manifest {
  const text = readFileSync(join(dir, 'action.yml'), 'utf8')
  const manifest = manifests.get(text) ?? (parse(text) as Manifest)
  manifests.set(text, manifest)
  return manifest
}

function bundleOf(dir: string, main: string): string {
  const [path, dist] = [resolve(dir, main), join(PROJECT, 'dist')]
  return path.startsWith(dist + sep)
    ? resolve(PROJECT, process.env.MERGE_TRAIN_DIST ?? 'dist', path.slice(dist.length + 1))
    : path
}

async function runFolder(machine: Machine, dir: string, given: Texts, env: Texts): Promise<StepResult> {
  const {inputs: declared = {}, outputs = {}, runs} = manifestOf(dir)
  const contexts = machine.contexts()
  const defaults = Object.entries(declared).map(
    ([name, input]) => [name, interpolate(input.default, contexts)] as const
  )
  // As on a real runner, a missing required input is the action's business, and an unknown one only earns a warning.
  const inputs = {...Object.fromEntries(defaults), ...given}
  const unexpected = Object.keys(given).filter(name => !(name in declared))
  let result: StepResult
  if (runs.using === 'composite') {
    const scope = {
      contexts: {...contexts, secrets: {}, inputs, github: {...contexts.github, action_path: dir}},
      env: {...env, GITHUB_ACTION_PATH: dir}
    }
    const inner = await runSteps(machine, runs.steps ?? [], scope)
    const values = Object.entries(outputs).map(([name, {value}]) => [name, interpolate(value, inner.contexts)] as const)
    result = {...joined(inner.results), exitCode: inner.failed ? 1 : 0, outputs: Object.fromEntries(values)}
  } else {
    if (!runs.using.startsWith('node') || !runs.main || runs.pre || runs.post)
      throw new Error(`${dir}: only \`runs.main\` on Node is modelled.`)
    const variables = Object.entries(inputs).map(
      ([name, value]) => [`INPUT_${name.replaceAll(' ', '_').toUpperCase()}`, value] as const
    )
    const all = {...machine.exported, ...env, ...machine.actionEnv(), ...Object.fromEntries(variables)}
    result = report(machine, await machine.spawn(process.execPath, [bundleOf(dir, runs.main)], all))
  }
  if (unexpected.length > 0)
    result.annotations.push({level: 'warning', message: `Unexpected input(s) '${unexpected.join("', '")}'`})
  return result
}

function report(machine: Machine, result: StepResult): StepResult {
  machine.job.log += result.log
  machine.onStep(result)
  return result
}

function joined(results: StepResult[]): Omit<StepResult, 'exitCode' | 'outputs'> {
  return {
    log: results.map(result => result.log).join(''),
    summary: results.map(result => result.summary).join(''),
    annotations: results.flatMap(result => result.annotations),
    commands: results.flatMap(result => result.commands)
  }
}

export function runAction(machine: Machine, name: string, inputs: Texts, env: Texts): Promise<StepResult> {
  if (isAbsolute(name)) return runFolder(machine, name, inputs, env)
  return runFolder(machine, name === '.' ? PROJECT : join(PROJECT, 'actions', name), inputs, env)
}

/** The folder of `OWNER/REPO/PATH@REF`, if the stand-in has that repository. Each commit is written out once. */
function hostedAction({job, sharedDir}: Machine, uses: string): string | undefined {
  const [, name = '', path = '', ref = ''] = /^([^/]+\/[^/@]+)([^@]*)@(.+)$/.exec(uses) ?? []
  const git = job.run.repo.hub.findRepo(name)?.git
  const sha = git && resolveRevision(git, ref)
  if (!git || !sha) return undefined
  const dir = join(sharedDir, `action-${sha}`)
  for (const [file, entry] of existsSync(dir) ? [] : listFiles(git, git.commit(sha).tree)) {
    mkdirSync(dirname(join(dir, file)), {recursive: true})
    if (entryType(entry) === 'blob') writeFileSync(join(dir, file), git.blob(entry.oid))
  }
  return join(dir, path)
}

async function runUses(machine: Machine, uses: string, inputs: Texts, env: Texts): Promise<StepResult> {
  const builtIn = BUILT_IN[uses.split('@')[0] ?? '']
  if (builtIn) return report(machine, await builtIn(machine, inputs))
  const local = join(machine.workspace, uses)
  if (uses.startsWith('./') && existsSync(join(local, 'action.yml'))) return runFolder(machine, local, inputs, env)
  const hosted = hostedAction(machine, uses)
  if (hosted) return runFolder(machine, hosted, inputs, env)
  const own = OWN_ACTION.exec(uses)
  if (!own) throw new Error(`The action ${uses} is not modelled.`)
  return runFolder(machine, join(PROJECT, own[1] ?? ''), inputs, env)
}

async function runStep(machine: Machine, step: StepDefinition, contexts: Json, env: Texts): Promise<StepResult> {
  if (step.uses) return runUses(machine, step.uses, interpolateAll(step.with, contexts), env)
  if (![undefined, 'bash', 'sh'].includes(step.shell)) throw new Error(`The shell ${step.shell} is not modelled.`)
  const cwd = resolve(machine.workspace, interpolate(step['working-directory'], contexts))
  if (!existsSync(cwd)) return report(machine, plainResult(1, `No such working directory: ${cwd}\n`))
  const script = machine.scratch('step.sh')
  writeFileSync(script, interpolate(step.run, contexts))
  // Only a step that names bash gets `pipefail`.
  const flags = step.shell === 'bash' ? ['--noprofile', '--norc', '-eo', 'pipefail'] : ['-e']
  return report(machine, await machine.spawn(step.shell ?? 'bash', [...flags, script], {...env, ...machine.env()}, cwd))
}

export async function runSteps(machine: Machine, definitions: StepDefinition[], scope: Scope): Promise<StepsResult> {
  const byId: Json = {}
  const done: StepsResult = {failed: false, steps: [], results: [], contexts: {...scope.contexts, steps: byId}}
  for (const step of definitions) {
    if (machine.job.status === 'completed') break
    const {cancelled} = machine
    const status = (cancelled && 'cancelled') || (done.failed ? 'failure' : 'success')
    const outer = {...done.contexts, job: {status}, env: {...scope.env, ...machine.exported}}
    const env = {...outer.env, ...interpolateAll(step.env, outer)}
    const contexts = {...outer, env}
    const runs = holds(step.if, contexts, {success: status === 'success', failure: done.failed, cancelled})
    const result = runs ? await runStep(machine, {...scope.defaults, ...step}, contexts, env) : undefined
    const ending = machine.cancelled && !cancelled ? 'cancelled' : 'failure'
    const outcome: Conclusion = result ? (result.exitCode === 0 ? 'success' : ending) : 'skipped'
    const conclusion =
      outcome === 'failure' && valueOf(step['continue-on-error'], contexts) === true ? 'success' : outcome
    if (result) done.results.push(result)
    if (step.id) byId[step.id] = {outputs: result?.outputs ?? {}, outcome, conclusion}
    done.failed ||= conclusion === 'failure'
    done.steps.push({name: interpolate(stepName(step), contexts), conclusion})
  }
  done.contexts.env = {...scope.env, ...machine.exported}
  return done
}
