import {data, Evaluator, Lexer, Parser} from '@actions/expressions'
import {parse} from 'yaml'
import {z} from 'zod'
import {decodeText} from '../../policy/text.js'

const EXPRESSION = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/g
const CONTEXTS = ['github', 'inputs', 'vars', 'needs', 'matrix', 'strategy']
const UNIQUE_TO_A_RUN = ['ref_name', 'sha', 'run_id', 'run_number', 'workflow_ref', 'workflow_sha']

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
