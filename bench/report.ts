/** Renders the benchmark's figures as Markdown, and compares them with the targets. */
import type {Row} from './measure.js'
import {WORKLOADS} from './workloads.js'

/** The product's mean time to land divided by a peer's may be at most `limits`, in the order of the workloads. */
const TARGETS = [
  {policy: 'batch', peer: 'fast+tools', limits: [1.08, 1.12, 1.1, 1.2]},
  {policy: 'batch', peer: 'careful+tools', limits: [1, 1, 0.6, 0.65]},
  {policy: 'batch-no-reports', peer: 'fast', limits: [1, 0.85, 0.95, 1]},
  {policy: 'each', peer: 'strict', limits: [1, 0.92, 0.93, 1.2]}
]
/** Limits on each of the product's rows, averaged over the workloads. */
const MISTAKES_MAX = {wronglyEjectedPer1000: 1, escapedPercent: 7}

function table(head: string[], body: string[][]): string {
  return [head, head.map(() => '---'), ...body].map(cells => `| ${cells.join(' | ')} |`).join('\n')
}

function rowOf(rows: readonly Row[], workload: string, policy: string): Row {
  const row = rows.find(other => other.workload === workload && other.policy === policy)
  if (!row) throw new Error(`${policy} was not measured on ${workload}.`)
  return row
}

function against(value: number, limit: number, digits: number): string {
  return `${value.toFixed(digits)} (≤ ${limit}${value <= limit ? '' : ', **missed**'})`
}

function speedTable(rows: readonly Row[]): string {
  const body = TARGETS.map(({policy, peer, limits}) => [
    `\`${policy}\` ÷ \`${peer}\``,
    ...WORKLOADS.map(({name}, index) =>
      against(rowOf(rows, name, policy).meanMin / rowOf(rows, name, peer).meanMin, limits[index] ?? 0, 3)
    )
  ])
  return table(['Mean time to land', ...WORKLOADS.map(({name}) => `\`${name}\``)], body)
}

function mistakeTable(rows: readonly Row[]): string {
  const mean = (policy: string, figure: keyof typeof MISTAKES_MAX): number =>
    WORKLOADS.reduce((sum, {name}) => sum + rowOf(rows, name, policy)[figure], 0) / WORKLOADS.length
  const body = [...new Set(TARGETS.map(({policy}) => policy))].map(policy => [
    `\`${policy}\``,
    against(mean(policy, 'wronglyEjectedPer1000'), MISTAKES_MAX.wronglyEjectedPer1000, 2),
    against(mean(policy, 'escapedPercent'), MISTAKES_MAX.escapedPercent, 1)
  ])
  return table(['Mean of the workloads', 'Good PRs ejected per 1,000', 'Defects escaped, %'], body)
}

/** Markdown: the targets, then a table for each workload. */
export function reportOf(rows: readonly Row[]): string {
  const head = [
    'Mean minutes',
    '95th percentile',
    'Runs per landed PR',
    'Good PRs ejected per 1,000',
    'Defects escaped, %'
  ]
  const tables = [...new Set(rows.map(({workload}) => workload))].map(name =>
    table(
      [`\`${name}\``, ...head],
      rows
        .filter(({workload}) => workload === name)
        .map(row => [
          `\`${row.policy}\``,
          row.meanMin.toFixed(1),
          row.p95Min.toFixed(0),
          row.runsPerLanded.toFixed(2),
          row.wronglyEjectedPer1000.toFixed(1),
          row.escapedPercent.toFixed(1)
        ])
    )
  )
  return [speedTable(rows), mistakeTable(rows), ...tables].join('\n\n')
}
