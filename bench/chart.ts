/** Draws the benchmark's mean times to land as an SVG bar chart. */
import type {Row} from './measure.js'
import {PEERS} from './peers.js'
import {WORKLOADS} from './workloads.js'

const PANEL = {width: 430, height: 278, label: 125, bar: 235, row: 21}
const TOP = 72
/** A bar this many times the panel's median is cut short, or it would flatten the rest. */
const CUT = 3
const COLOUR = {product: '#0969da', peer: '#8c959f', oracle: '#d0d7de', text: '#1f2328'}

function colourOf(policy: string): string {
  if (policy.startsWith('oracle')) return COLOUR.oracle
  return policy in PEERS ? COLOUR.peer : COLOUR.product
}

function panel(rows: Row[], title: string, index: number): string[] {
  const means = rows.map(({meanMin}) => meanMin).sort((a, b) => a - b)
  const full = Math.min(means.at(-1) ?? 1, CUT * (means[Math.floor(means.length / 2)] ?? 1))
  const bars = rows.flatMap(({policy, meanMin}, slot) => {
    const y = 12 + slot * PANEL.row
    const end = PANEL.label + Math.round(PANEL.bar * Math.min(1, meanMin / full))
    return [
      `<text x="${PANEL.label - 8}" y="${y + 12}" text-anchor="end">${policy}</text>`,
      `<rect x="${PANEL.label}" y="${y}" width="${end - PANEL.label}" height="15" fill="${colourOf(policy)}"/>`,
      ...(meanMin > full ? [`<path d="M${end - 20} ${y + 17}l8 -19" stroke="#fff" stroke-width="4"/>`] : []),
      `<text x="${end + 6}" y="${y + 12}">${meanMin.toFixed(meanMin < 100 ? 1 : 0)}</text>`
    ]
  })
  const [x, y] = [16 + (index % 2) * PANEL.width, TOP + Math.floor(index / 2) * PANEL.height]
  return [`<g transform="translate(${x} ${y})">`, `<text font-weight="bold">${title}</text>`, ...bars, '</g>']
}

/** The mean time to land, a panel for each workload. */
export function chartOf(rows: readonly Row[]): string {
  const [width, height] = [2 * PANEL.width + 16, TOP + Math.ceil(WORKLOADS.length / 2) * PANEL.height - 20]
  const panels = WORKLOADS.flatMap(({name, perHour, defective, flaky}, index) => {
    const title = `${name}: ${perHour} PRs/h, ${Math.round(defective * 100)}% defective, ${Math.round(flaky * 100)}% flaky`
    return panel(
      rows.filter(({workload}) => workload === name),
      title,
      index
    )
  })
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`,
    ` font-family="Helvetica, Arial, sans-serif" font-size="13" fill="${COLOUR.text}">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="16" y="24" font-size="16" font-weight="bold">Mean minutes to land, simulated (shorter is better)</text>',
    '<text x="16" y="44">Blue is merge-train. Grey bars are models of other queues. Each panel has its own scale; a slash marks a cut bar.</text>',
    ...panels,
    '</svg>\n'
  ].join('\n')
}
