/** Expands a job's matrix into its legs, and names each leg as GitHub does. */
import {isDeepStrictEqual} from 'node:util'
import {z} from 'zod'
import {asWildcard, fill, type Contexts} from './expressions.js'
import type {Job, Workflow} from './parse.js'

/** GitHub's own limits. It cuts a longer name, and ends it with three dots. */
const LEGS_MAX = 256
const NAME_LENGTH_MAX = 100

type Values = Record<string, unknown>

export interface Leg {
  /** The display name, with `*` for whatever only a run knows. */
  name: string
  /** The `matrix` context. */
  matrix: Values
}

const rows = z.array(z.record(z.string(), z.unknown())).default([])
const strategySchema = z.object({matrix: z.object({include: rows, exclude: rows}).catchall(z.array(z.unknown()))})

function holds(value: unknown, filter: unknown): boolean {
  if (typeof filter !== 'object' || filter === null || Array.isArray(filter)) return isDeepStrictEqual(value, filter)
  return Object.entries(filter).every(([key, wanted]) => holds((value as Values | null)?.[key], wanted))
}

function leavesOf(value: unknown): string[] {
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(leavesOf)
  return value === '' ? [] : [typeof value === 'string' ? value : JSON.stringify(value)]
}

function nameOf(template: string, shown: Values, matrix: Values, contexts: Contexts): string {
  if (!template.includes('${{')) {
    const name = asWildcard(`${template} (${leavesOf(shown).join(', ')})`)
    return name.length > NAME_LENGTH_MAX ? `${name.slice(0, NAME_LENGTH_MAX - 3)}...` : name
  }
  return asWildcard(fill(template, {...contexts, matrix}, 'complete')).trim()
}

/** Undefined if the job has no matrix, or one that an expression computes. */
export function legsOf(key: string, job: Job, contexts: Contexts): Leg[] | undefined {
  const parsed = strategySchema.safeParse(job.strategy).data
  if (!parsed) return undefined
  const {include, exclude, ...axes} = parsed.matrix
  if (Object.values(axes).reduce((size, axis) => size * axis.length, 1) > LEGS_MAX) return undefined
  let product: Values[] = Object.keys(axes).length > 0 ? [{}] : []
  for (const [name, axis] of Object.entries(axes))
    product = product.flatMap(values => axis.map(value => ({...values, [name]: value})))
  const kept = product.filter(values => !exclude.some(row => holds(values, row)))
  const extend = (row: Values, values: Values): boolean =>
    Object.keys(axes).every(name => !(name in row) || holds(values[name], row[name]))
  // What `include` adds to a leg of the product is not part of that leg's name.
  const leg = (shown: Values, added: Values[]): Leg => {
    const matrix = Object.assign({}, ...added, shown) as Values
    return {name: nameOf(job.name ?? key, shown, matrix, contexts), matrix}
  }
  return [
    ...kept.map(values =>
      leg(
        values,
        include.filter(row => extend(row, values))
      )
    ),
    ...include.filter(row => !kept.some(values => extend(row, values))).map(row => leg(row, []))
  ]
}

/** How many jobs a run has. Infinity if only the run can tell, as with a called workflow or a computed matrix. */
export function jobCountOf({jobs}: Workflow): number {
  const counts = Object.entries(jobs).map(([key, job]) => {
    if (job.uses) return Infinity
    return job.strategy === undefined ? 1 : (legsOf(key, job, {})?.length ?? Infinity)
  })
  return counts.reduce((sum, count) => sum + count, 0) || Infinity
}
