import {data, Evaluator, Lexer, Parser} from '@actions/expressions'
import {closest} from 'fastest-levenshtein'
import {parse} from 'yaml'
import {z} from 'zod'
import {messageOf, type Problem} from '../../errors.js'
import {workflowOf, WORKFLOWS_FOLDER, type Gate, type Policy} from '../../policy/policy.js'
import {decodeText} from '../../policy/text.js'

const EXPRESSION = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/g
const CONTEXTS = ['github', 'inputs', 'vars', 'needs', 'matrix', 'strategy']
const UNIQUE_TO_A_RUN = ['ref_name', 'sha', 'run_id', 'run_number', 'workflow_ref', 'workflow_sha']
const RUNNER_INPUTS = ['gate', 'command', 'tree', 'pass-env', 'timeout-seconds', 'records']

const concurrency = z
  .union([z.string(), z.object({group: z.string()}).transform(({group}) => group)])
  .optional()
  .catch(undefined)
const input = z.object({required: z.boolean().optional(), default: z.unknown().optional()}).catch({})
const dispatch = z.object({inputs: z.record(z.string(), input).catch({})}).catch({inputs: {}})
const job = z
  .object({if: z.unknown().optional(), concurrency, strategy: z.unknown().optional(), uses: z.unknown().optional()})
  .catch({})
const workflow = z.object({
  on: z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]),
  concurrency,
  jobs: z.record(z.string(), job)
})

/** What the train needs to know of a workflow file. */
export interface WorkflowFile {
  text: string
  /** Undefined without a `workflow_dispatch` trigger. */
  inputs?: Record<string, z.infer<typeof input>>
  groups: string[]
  /** It has one job, so no job can fail before the run ends. */
  isSingleJob: boolean
}

export type ReadFile = (path: string) => Promise<Uint8Array | undefined>

/** Throws if the file is no workflow. */
export function parseWorkflow(bytes: Uint8Array): WorkflowFile {
  const text = decodeText(bytes)
  const parsed = workflow.safeParse(parse(text, {merge: true, logLevel: 'error', prettyErrors: false}))
  if (!parsed.success) throw new Error('it needs "on" and "jobs"')
  const {on} = parsed.data
  const triggers =
    typeof on === 'string' || Array.isArray(on) ? Object.fromEntries([on].flat().map(name => [name, null])) : on
  const jobs = Object.values(parsed.data.jobs)
  return {
    text,
    inputs: 'workflow_dispatch' in triggers ? dispatch.parse(triggers.workflow_dispatch).inputs : undefined,
    groups: [parsed.data, ...jobs.filter(each => mayRunUnderDispatch(each.if))].flatMap(
      owner => owner.concurrency ?? []
    ),
    isSingleJob: jobs.length === 1 && !jobs[0]?.strategy && !jobs[0]?.uses
  }
}

/** Evaluates an expression as it would be in a run that the train dispatched. `run` stands for all that is unique to it. */
function underDispatch(source: string, run: string, contextNames: string[]): string {
  const inputs = {nonce: run}
  const ref = `refs/heads/${run}`
  const github = {event_name: 'workflow_dispatch', event: {inputs, ref}, head_ref: '', base_ref: '', ref}
  const unique = Object.fromEntries(UNIQUE_TO_A_RUN.map(key => [key, run]))
  const contexts = {...Object.fromEntries(CONTEXTS.map(name => [name, {}])), inputs, github: {...github, ...unique}}
  const dictionary = JSON.parse(JSON.stringify(contexts), data.reviver) as data.Dictionary
  const expression = new Parser(new Lexer(source).lex().tokens, contextNames, []).parse()
  return new Evaluator(expression, dictionary).evaluate().coerceString()
}

function groupUnderDispatch(group: string, run: string): string {
  return group.replace(EXPRESSION, (_, source: string) => underDispatch(source, run, CONTEXTS))
}

/** False only for a condition on the event or the branch that rules a prefix out, as that of a deployment does. */
function mayRunUnderDispatch(condition: unknown): boolean {
  if (typeof condition !== 'string' || /github\.(?!(event_name|ref|ref_name)\b)/.test(condition)) return true
  try {
    const source = condition.trim().replace(/^\$\{\{([^]*)\}\}$/, '$1')
    return underDispatch(`!(${source})`, 'train-prefix/run', ['github']) === 'false'
  } catch {
    return true
  }
}

/** Whether the runs of different prefixes would share a concurrency group, and so cancel each other. */
export function isSerial({groups}: WorkflowFile): boolean {
  return groups.some(group => {
    try {
      return groupUnderDispatch(group, 'one') === groupUnderDispatch(group, 'other')
    } catch {
      return true
    }
  })
}

function* inputProblems(name: string, file: WorkflowFile, given: string[], user: string): Generator<Problem> {
  const declared = Object.keys(file.inputs ?? {})
  for (const key of given.filter(each => !declared.includes(each))) {
    const hint =
      declared.length > 0 ? `Declare it there. Or did you mean "${closest(key, declared)}"?` : 'Declare it there.'
    yield {
      code: 'workflow-input-unknown',
      message: `${user} sends the input "${key}", which ${name} does not declare.`,
      hint
    }
  }
  const supplied = user.startsWith('The gate') ? [...given, 'nonce', 'base-sha'] : given
  for (const [key, {required, default: fallback}] of Object.entries(file.inputs ?? {})) {
    if (!required || fallback !== undefined || supplied.includes(key)) continue
    const hint = 'Give it a default, or for a gate a value under "inputs".'
    yield {
      code: 'workflow-input-missing',
      message: `${name} requires the input "${key}". ${user} does not send it.`,
      hint
    }
  }
}

async function problemsOfUse(name: string, gate: Gate | undefined, readFile: ReadFile): Promise<Problem[]> {
  const user = gate ? `The gate "${gate.name}"` : '"after-land"'
  const path = `${WORKFLOWS_FOLDER}/${name}`
  const bytes = await readFile(path)
  if (!bytes) {
    const hint = gate?.command
      ? 'Run "merge-train init" to write it.'
      : 'Correct the name in the policy, or add the workflow.'
    return [{code: 'workflow-unknown', message: `${user} needs ${path}, which does not exist.`, hint}]
  }
  let file: WorkflowFile
  try {
    file = parseWorkflow(bytes)
  } catch (error) {
    return [
      {code: 'workflow-invalid', message: `${path} is not a workflow: ${messageOf(error)}.`, hint: 'Correct the file.'}
    ]
  }
  if (!file.inputs) {
    const hint = 'Add "workflow_dispatch:" under its "on:", or run "merge-train init".'
    return [
      {code: 'workflow-no-dispatch', message: `${user} needs to dispatch ${path}, which has no such trigger.`, hint}
    ]
  }
  const unlisted = (gate?.passEnv ?? []).filter(secret => !new RegExp(`secrets\\.${secret}\\b`, 'i').test(file.text))
  return [
    ...inputProblems(name, file, gate?.command ? RUNNER_INPUTS : Object.keys(gate?.inputs ?? {}), user),
    ...unlisted.map(secret => ({
      code: 'workflow-secret-unlisted',
      message: `${user} passes the secret ${secret}, which ${path} does not list.`,
      hint: 'Run "merge-train init" again.'
    }))
  ]
}

/** Everything that would keep the policy's workflows from being dispatched. */
export async function workflowProblems(policy: Policy, readFile: ReadFile): Promise<Problem[]> {
  const problems: Problem[] = []
  for (const gate of policy.gates.filter(({workflow, command}) => workflow ?? command)) {
    problems.push(...(await problemsOfUse(workflowOf(gate), gate, readFile)))
  }
  for (const name of policy.afterLand) problems.push(...(await problemsOfUse(name, undefined, readFile)))
  return problems
}
