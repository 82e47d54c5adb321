import {isMap, isNode, isScalar, LineCounter, parseDocument} from 'yaml'
import {z} from 'zod'
import {messageOf} from '../../errors.js'
import type {Place} from './diagnostic.js'

// These schemas never fail. GitHub's own parser says what is wrong with a file; here it reads as absent.
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)
const text = scalar.optional().catch(undefined)
const texts = z.record(z.string(), scalar.catch('')).catch({})
const list = z
  .union([z.array(scalar), scalar.transform(value => [value])])
  .optional()
  .catch(undefined)
const group = z
  .union([scalar, z.object({group: scalar}).transform(value => value.group)])
  .optional()
  .catch(undefined)
const permissions = z
  .union([z.string(), z.record(z.string(), z.string())])
  .optional()
  .catch(undefined)

function lenient<T extends z.ZodRawShape>(shape: T): z.ZodCatch<z.ZodObject<T>> {
  const schema = z.object(shape)
  return schema.catch(() => schema.parse({}))
}

const stepSchema = lenient({name: text, if: text, uses: text, run: text, with: texts, env: texts})
const jobSchema = lenient({
  name: text,
  if: text,
  needs: list,
  uses: text,
  with: texts,
  env: texts,
  environment: z.unknown().optional(),
  concurrency: group,
  permissions,
  'continue-on-error': text,
  'timeout-minutes': text,
  steps: z.array(stepSchema).catch([])
})
const inputSchema = lenient({required: text, default: text, type: text, options: list})
const triggerSchema = lenient({
  types: list,
  workflows: list,
  branches: list,
  'branches-ignore': list,
  tags: list,
  'tags-ignore': list,
  paths: list,
  'paths-ignore': list,
  inputs: z.record(z.string(), inputSchema).catch({})
})

/** `on` may be one event, a list of them, or a map. */
export function eventsOf(on: unknown): object {
  const isListed = typeof on === 'string' || Array.isArray(on)
  return isListed ? Object.fromEntries([on].flat().map(name => [String(name), null])) : (on ?? {})
}

const triggersSchema = z.preprocess(eventsOf, z.record(z.string(), triggerSchema))
const workflowSchema = lenient({
  name: text,
  on: triggersSchema.catch({}),
  env: texts,
  concurrency: group,
  permissions,
  jobs: z.record(z.string(), jobSchema).catch({})
})

export type Step = z.output<typeof stepSchema>
export type Job = z.output<typeof jobSchema>
export type Trigger = z.output<typeof triggerSchema>

export interface Workflow extends z.output<typeof workflowSchema> {
  path: string
  file: string
  text: string
  /** Why the file is not YAML, if it is not. */
  flaw?: string
  /** Where a key stands, or else its nearest parent. */
  at(...keys: (string | number)[]): Place
}

export function parseWorkflowFile(path: string, source: string): Workflow {
  const lineCounter = new LineCounter()
  const document = parseDocument(source, {lineCounter, schema: 'core'})
  let value: unknown
  let flaw = document.errors[0]?.message.split('\n')[0]?.replace(/:$/, '')
  try {
    value = flaw ? undefined : document.toJS()
  } catch (error) {
    // An alias without its anchor.
    flaw = messageOf(error)
  }
  const at = (...keys: (string | number)[]): Place => {
    if (keys.length === 0) return {file: path}
    const parent = document.getIn(keys.slice(0, -1), true)
    const node = isMap(parent)
      ? parent.items.find(({key}) => isScalar(key) && key.value === keys.at(-1))?.key
      : document.getIn(keys, true)
    const offset = isNode(node) ? node.range?.[0] : undefined
    return offset === undefined ? at(...keys.slice(0, -1)) : {file: path, line: lineCounter.linePos(offset).line}
  }
  const file = path.slice(path.lastIndexOf('/') + 1)
  return {...workflowSchema.parse(value), path, file, text: source, flaw, at}
}

/** The name by which `workflow_run` and `github.workflow` know a workflow. */
export const titleOf = (workflow: Workflow): string => workflow.name ?? workflow.path

export const stepsOf = (workflow: Workflow): Step[] => Object.values(workflow.jobs).flatMap(job => job.steps)

export function stepName(step: Step): string {
  return step.name ?? step.uses?.split('@')[0] ?? step.run?.trim().split('\n')[0] ?? ''
}
