import {parse, YAMLError} from 'yaml'
import {interpolate, valueOf, type Scalar} from './expressions.js'
import {entryAt, entryType, TREE_MODE, type Git} from './git.js'
import {tipOf, type Json, type Permissions, type Repo, type Workflow} from './model.js'

export interface StepDefinition {
  id?: string
  name?: string
  if?: Scalar
  uses?: string
  run?: string
  shell?: string
  with?: Record<string, Scalar>
  env?: Record<string, Scalar>
  'working-directory'?: string
  'continue-on-error'?: Scalar
}

export type Concurrency = string | {group: string; 'cancel-in-progress'?: Scalar; queue?: string}

interface Shared {
  name?: string
  env?: Record<string, Scalar>
  permissions?: Permissions | 'read-all' | 'write-all'
  concurrency?: Concurrency
  defaults?: {run?: {shell?: string; 'working-directory'?: string}}
}

export interface JobDefinition extends Shared {
  'runs-on'?: unknown
  needs?: string | string[]
  if?: Scalar
  uses?: string
  strategy?: {matrix?: unknown; 'fail-fast'?: Scalar}
  outputs?: Record<string, Scalar>
  steps?: StepDefinition[]
  'continue-on-error'?: Scalar
}

export interface InputDefinition {
  required?: boolean
  default?: Scalar
  type?: string
  options?: Scalar[]
}

type Filter = 'types' | 'workflows' | `${'branches' | 'tags' | 'paths'}${'' | '-ignore'}`
export type Trigger = Partial<Record<Filter, string | string[]>> & {inputs?: Record<string, InputDefinition | null>}

export interface WorkflowFile extends Shared {
  'run-name'?: string
  on: Record<string, Trigger | undefined>
  jobs: Record<string, JobDefinition>
}

const FOLDER = '.github/workflows'
const parsed = new Map<string, WorkflowFile>()

/** The blob of each file in the workflows folder, by path. */
export function workflowBlobs(git: Git, sha: string): Map<string, string> {
  const folder = entryAt(git, sha, FOLDER)
  const entries = folder?.mode === TREE_MODE ? git.tree(folder.oid) : []
  return new Map(
    entries.filter(entry => entryType(entry) === 'blob').map(entry => [`${FOLDER}/${entry.name}`, entry.oid])
  )
}

/** A file that is not valid YAML listens to nothing. */
function parseWorkflow(text: string): WorkflowFile {
  try {
    const {on, jobs, ...rest} = (parse(text, {logLevel: 'error'}) ?? {}) as Partial<Omit<WorkflowFile, 'on'>> & {
      on?: string | string[] | Json
    }
    const listed =
      typeof on === 'string' || Array.isArray(on)
        ? [on].flat().map(event => [event, {}] as const)
        : Object.entries(on ?? {})
    return {...rest, jobs: jobs ?? {}, on: Object.fromEntries(listed.map(([event, trigger]) => [event, trigger ?? {}]))}
  } catch (error) {
    if (error instanceof YAMLError) return {on: {}, jobs: {}}
    throw error
  }
}

export function workflowFiles(git: Git, sha: string | undefined): Map<string, WorkflowFile> {
  const files = new Map<string, WorkflowFile>()
  for (const [path, oid] of sha ? workflowBlobs(git, sha) : []) {
    if (!/\.ya?ml$/.test(path)) continue
    const text = git.blob(oid).toString()
    const file = parsed.get(text) ?? parseWorkflow(text)
    parsed.set(text, file)
    files.set(path, file)
  }
  return files
}

export function workflowAt(repo: Repo, path: string): Workflow {
  const workflow = repo.workflows.get(path) ?? {id: repo.hub.nextId(), path, state: 'active'}
  repo.workflows.set(path, workflow)
  return workflow
}

/** Only the default branch's workflows can be listed or dispatched. */
export function listWorkflows(repo: Repo): Workflow[] {
  return [...workflowFiles(repo.git, tipOf(repo)).keys()].map(path => workflowAt(repo, path))
}

export function findWorkflow(repo: Repo, idOrFile: string): Workflow | undefined {
  return listWorkflows(repo).find(({id, path}) => [String(id), path, path.slice(FOLDER.length + 1)].includes(idOrFile))
}

/** The labels that a job asks of its runner. Expressions and groups are not modelled. */
export function runnerLabelsOf(job: JobDefinition | undefined): string[] {
  return [job?.['runs-on'] ?? 'ubuntu-latest'].flat().filter(label => typeof label === 'string')
}

export function needsOf(job: JobDefinition | undefined): string[] {
  return [job?.needs ?? []].flat()
}

function combinations(definition: unknown, contexts: Json): Json[] {
  const {include, exclude, ...axes} = valueOf(definition, contexts) as Json
  const listOf = (value: unknown): Json[] => (valueOf(value, contexts) ?? []) as Json[]
  const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b)
  let rows: Json[] = Object.keys(axes).length > 0 ? [{}] : []
  for (const [axis, values] of Object.entries(axes))
    rows = rows.flatMap(row => listOf(values).map(value => ({...row, [axis]: value})))
  rows = rows.filter(
    row => !listOf(exclude).some(unwanted => Object.keys(unwanted).every(key => same(row[key], unwanted[key])))
  )
  const added: Json[] = []
  for (const extra of listOf(include)) {
    const fitting = rows.filter(row => Object.keys(extra).every(key => !(key in axes) || same(row[key], extra[key])))
    for (const row of fitting) Object.assign(row, extra)
    if (fitting.length === 0) added.push(extra)
  }
  return [...rows, ...added]
}

/** The jobs that one key of a workflow becomes, under the names that the API shows. */
export function expandJob(key: string, job: JobDefinition, contexts: Json): {name: string; matrix: Json}[] {
  if (!job.strategy?.matrix) return [{name: interpolate(job.name ?? key, contexts), matrix: {}}]
  return combinations(job.strategy.matrix, contexts).map(matrix => {
    const values = Object.values(matrix).flatMap(
      value => (typeof value === 'object' ? Object.values(value ?? {}) : [value]) as Scalar[]
    )
    const suffix = job.name?.includes('matrix.') ? '' : ` (${values.join(', ')})`
    const name = interpolate(job.name ?? key, {...contexts, matrix}) + suffix
    return {name: name.length > 100 ? `${name.slice(0, 97)}...` : name, matrix}
  })
}

export function stepName(step: StepDefinition): string {
  return step.name ?? `Run ${step.uses ?? String(step.run).trim().split('\n')[0]}`
}
