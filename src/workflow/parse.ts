/** Parses a workflow file, for the running train and for `init` and `doctor`. */
import {isMap, isNode, isScalar} from 'yaml'
import {z} from 'zod'
import {readYaml} from '../text/yaml.js'

/** GitHub starts no run of a larger file. */
const BYTES_MAX = 512_000

// These schemas never fail: a value of the wrong shape reads as absent. `doctor` has GitHub's own parser report those.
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

const stepSchema = lenient({id: text, name: text, if: text, uses: text, run: text, with: texts, env: texts})
const jobSchema = lenient({
  name: text,
  if: text,
  needs: list,
  uses: text,
  with: texts,
  env: texts,
  outputs: texts,
  environment: z.unknown().optional(),
  strategy: z.unknown().optional(),
  concurrency: group,
  permissions,
  'continue-on-error': text,
  'timeout-minutes': text,
  steps: z.array(stepSchema).catch([])
})
const inputFields = lenient({required: text, default: text, type: text, options: list})
const mandatoryInput = z.object({required: z.literal(true), default: z.undefined().optional()})
const inputSchema = z.unknown().transform(input => ({
  ...inputFields.parse(input),
  /** GitHub refuses a dispatch that leaves this input out. */
  isMandatory: mandatoryInput.safeParse(input).success
}))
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

/** `on` as a map of events. It may also be written as one event or as a list. */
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

const requiredKeys = z.object({
  on: z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]),
  jobs: z.record(z.string(), z.unknown())
})

export type Step = z.output<typeof stepSchema>
export type Job = z.output<typeof jobSchema>
export type Trigger = z.output<typeof triggerSchema>

export interface Place {
  file?: string
  line?: number
}

export interface YamlError {
  message: string
  position?: {line: number; col: number}
  /** The file was refused for its size, and should be given to no other parser. */
  isLimit?: boolean
}

export interface Workflow extends z.output<typeof workflowSchema> {
  path: string
  /** The last part of `path`. */
  file: string
  text: string
  /** Set if the file is not valid YAML, or too large. It then reads as an empty workflow. */
  yamlError?: YamlError
  /** It has `on` and `jobs`. */
  hasRequiredKeys: boolean
  /** The line of the key at this path, or else of its nearest parent. */
  at(...keys: (string | number)[]): Place
}

function sizeError(source: string): YamlError | undefined {
  if (source.length <= BYTES_MAX && new TextEncoder().encode(source).length <= BYTES_MAX) return undefined
  return {message: `It has more than ${BYTES_MAX.toLocaleString('en')} bytes, which is GitHub's limit`, isLimit: true}
}

/** Never throws. */
export function parseWorkflow(path: string, source: string): Workflow {
  const oversized = sizeError(source)
  const {document, lineCounter, value, faults} = readYaml(oversized ? '' : source, {schema: 'core'})
  const [fault] = faults
  const yamlError =
    oversized ??
    (fault && {message: fault.message, position: lineCounter.linePos(fault.offset), isLimit: fault.isLimit})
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
  const hasRequiredKeys = requiredKeys.safeParse(value).success
  return {...workflowSchema.parse(value), path, file, text: source, yamlError, hasRequiredKeys, at}
}

/** The name by which `workflow_run` and `github.workflow` know a workflow. */
export const titleOf = (workflow: Workflow): string => workflow.name ?? workflow.path

export const stepsOf = (workflow: Workflow): Step[] => Object.values(workflow.jobs).flatMap(job => job.steps)

export function stepName(step: Step): string {
  return step.name ?? step.uses?.split('@')[0] ?? step.run?.trim().split('\n')[0] ?? ''
}
