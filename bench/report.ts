/** Renders the benchmark's figures as Markdown, and compares them with the targets. */
import type {Row} from './measure.js'
import {WORKLOADS} from './workloads.js'

type Lookup = (policy: string) => Row

interface Target {
  name: string
  /** In the order of the workloads. */
  limits: number[]
  figure: (of: Lookup) => number
}

export const TARGETS: Target[] = [
  {
    name: 'Mean time: `each` ÷ the better of `github` and `zuul`',
    limits: [1, 0.65, 0.8, 0.8],
    figure: of => of('each').meanMin / Math.min(of('github').meanMin, of('zuul').meanMin)
  },
  {
    name: 'Mean time: `batch` ÷ the better vendor policy',
    limits: [1, 0.95, 0.5, 0.25],
    figure: of => of('batch').meanMin / Math.min(of('vendor').meanMin, of('vendor-batches').meanMin)
  },
  {
    name: 'Runs per landed PR: `each` ÷ `github`',
    limits: [1.15, 0.85, 0.9, 0.9],
    figure: of => of('each').runsPerLanded / of('github').runsPerLanded
  },
  {
    name: 'Good PRs ejected per 1,000: the worse of `each` and `batch`',
    limits: [1, 5, 2, 1],
    figure: of => Math.max(of('each').wronglyEjectedPer1000, of('batch').wronglyEjectedPer1000)
  }
]

function table(head: string[], body: string[][]): string {
  return [head, head.map(() => '---'), ...body].map(cells => `| ${cells.join(' | ')} |`).join('\n')
}

function lookupIn(rows: readonly Row[], workload: string): Lookup {
  return policy => {
    const row = rows.find(other => other.workload === workload && other.policy === policy)
    if (!row) throw new Error(`${policy} was not measured on ${workload}.`)
    return row
  }
}

function targetTable(rows: readonly Row[]): string {
  const body = TARGETS.map(({name, limits, figure}) => [
    name,
    ...WORKLOADS.map((workload, index) => {
      const [value, limit = 0] = [figure(lookupIn(rows, workload.name)), limits[index]]
      return `${value.toFixed(3)} (≤ ${limit}${value <= limit ? '' : ', **missed**'})`
    })
  ])
  return table(['Target', ...WORKLOADS.map(({name}) => `\`${name}\``)], body)
}

/** Markdown: the targets, then a table for each workload. */
export function reportOf(rows: readonly Row[]): string {
  const tables = [...new Set(rows.map(({workload}) => workload))].map(name =>
    table(
      [`\`${name}\``, 'Mean minutes', '95th percentile', 'Runs per landed PR', 'Good PRs ejected per 1,000'],
      rows
        .filter(({workload}) => workload === name)
        .map(({policy, meanMin, p95Min, runsPerLanded, wronglyEjectedPer1000}) => [
          `\`${policy}\``,
          meanMin.toFixed(1),
          p95Min.toFixed(0),
          runsPerLanded.toFixed(2),
          wronglyEjectedPer1000.toFixed(1)
        ])
    )
  )
  return [targetTable(rows), ...tables].join('\n\n')
}
