/** Renders the train as Markdown, for the dashboard issue and the job summary. */
import type {Board, EntryStatus, Landed} from '../state/schema.js'
import type {ReadonlyState} from '../state/state.js'
import type {Flake} from '../train/model.js'
import {describeAnnotation} from './annotations.js'
import {gateCell} from './gates.js'
import {MARKS} from './layout.js'
import {explain} from './reasons.js'
import {HEADLINES} from './reasons/headlines.js'
import {situationOf, type Situation} from './situation.js'
import {
  code,
  codeBlock,
  durationOf,
  link,
  listOf,
  nameOf,
  oneLine,
  paragraphs,
  shortSha,
  table,
  testCode,
  timeOf
} from './text.js'

const SHOWN = {picture: 6, line: 30, waiting: 30, landed: 10, ejected: 10, flakes: 10}

/** Mermaid shrinks a picture to the page's width, so its default gaps would make the labels too small to read. */
const LAYOUT = ['---', 'config:', '  flowchart: {rankSpacing: 15, padding: 8, minNodeWidth: 0}', '---', 'flowchart LR']

const COLOURS = {
  green: 'fill:#dafbe1,stroke:#1a7f37',
  blue: 'fill:#ddf4ff,stroke:#0969da',
  red: 'fill:#ffebe9,stroke:#cf222e',
  yellow: 'fill:#fff8c5,stroke:#9a6700',
  grey: 'fill:#f6f8fa,stroke:#8c959f'
}

const STATES: Record<Situation, {label: string; colour: keyof typeof COLOURS}> = {
  ready: {label: 'passed', colour: 'green'},
  testing: {label: 'testing', colour: 'blue'},
  fixing: {label: 'testing the fix', colour: 'blue'},
  queued: {label: 'not started', colour: 'grey'},
  failing: {label: 'failing', colour: 'red'},
  'not-fixing': {label: 'no fix', colour: 'red'},
  'stepped-aside': {label: 'stepped aside', colour: 'red'},
  'no-result': {label: 'no result', colour: 'yellow'},
  'failing-together': {label: 'cause unknown', colour: 'yellow'},
  'failing-ahead': {label: 'failure ahead', colour: 'yellow'},
  'needs-approval': {label: 'needs approval', colour: 'yellow'},
  outrun: {label: 'restarting', colour: 'yellow'},
  held: {label: 'held', colour: 'yellow'}
}

export type DashboardData = Pick<ReadonlyState, 'base' | 'board' | 'landed' | 'flakes' | 'minutes'>

/** In a Mermaid label, special characters are written as numeric entities. */
const mermaidText = (text: string): string => text.replace(/[^\w ./]/gu, each => `#${each.codePointAt(0)};`)

function picture(base: string, {line}: Board): string {
  const cars = line.slice(0, SHOWN.picture).map(entry => ({id: entry.id, ...STATES[situationOf(entry)]}))
  const more = line.length - cars.length
  const nodes = [
    `base(["${mermaidText(base)}"])`,
    ...cars.map(({id, label, colour}, index) => `s${index}["${mermaidText(nameOf(id))}<br>${label}"]:::${colour}`),
    ...(more > 0 ? [`more["${more} more"]:::grey`] : [])
  ]
  const colours = new Set([...cars.map(({colour}) => colour), ...(more > 0 ? ['grey' as const] : [])])
  const styles = [...colours].map(colour => `  classDef ${colour} ${COLOURS[colour]},color:#1f2328`)
  return codeBlock([...LAYOUT, `  ${nodes.join(' --- ')}`, ...styles].join('\n'), 'mermaid')
}

const titled = ({id, title}: {id: string; title: string}): string => `${nameOf(id)} ${code(title, 80)}`

const annotationsOf = (entryStatus: EntryStatus): string =>
  [titled(entryStatus), ...(entryStatus.remarks ?? []).map(remark => describeAnnotation(remark, gateCell))].join('<br>')

function section<T>(
  heading: string,
  items: readonly T[],
  most: number,
  header: string[],
  row: (item: T) => string[]
): string | false {
  const more = items.length - most
  return (
    items.length > 0 &&
    paragraphs(`### ${heading}`, table(header, items.slice(0, most).map(row)), more > 0 && `And ${more} more.`)
  )
}

function evidenceNote({flaky, quarantined = [], reused}: Landed): string {
  const notes = [
    flaky.length > 0 &&
      `flaky: ${listOf(
        flaky.map(id => testCode(id, 80)),
        3
      )}`,
    quarantined.length > 0 &&
      `quarantined: ${listOf(
        quarantined.map(id => testCode(id, 80)),
        3
      )}`,
    reused && 'reused a result on the same content'
  ]
  return notes.filter(Boolean).join('; ') || 'passed'
}

function holdBanner({hold, line}: Board): string | undefined {
  if (!hold) return undefined
  const {why, next} = explain(hold, code)
  const {mark, headline} = HEADLINES[hold.code]
  const fixers = line.filter(({isFixer, reason}) => isFixer && !reason).map(({id}) => nameOf(id))
  const lines = [
    `${MARKS[mark]} **${headline}.** ${why}${hold.url ? ` See ${link('the run', hold.url)}.` : ''}`,
    fixers.length > 0 ? `In line as the fix: ${listOf(fixers)}.` : undefined,
    next
  ]
  return paragraphs(...lines)
    .replace(/^/gm, '> ')
    .replaceAll('> \n', '>\n')
}

function ejectionTable({recentEjections = []}: Board): string | false {
  return section(
    'Recent ejections',
    recentEjections.toReversed(),
    SHOWN.ejected,
    ['Pull request', 'When', 'Why'],
    each => {
      const cases = listOf(each.cases.map(id => testCode(id, 80)))
      const run = each.url && `${link('The run', each.url)}${cases && `: ${cases}`}`
      return [titled(each), timeOf(each.atMs), [explain(each.reason, code).why, run].filter(Boolean).join('<br>')]
    }
  )
}

export function flakeTable(flakes: readonly Flake[]): string | false {
  return section('Top flakes', flakes, SHOWN.flakes, ['Test', 'Gate', 'Times', 'Last', 'Runs'], flake => [
    testCode(flake.id, 120),
    flake.gate,
    String(flake.count),
    timeOf(flake.lastAtMs),
    flake.runs.map((url, index) => link(String(index + 1), url)).join(', ')
  ])
}

function figures({landed, minutes}: DashboardData): string | false {
  const waits = landed.map(({askedAtMs, atMs}) => atMs - askedAtMs).sort((a, b) => a - b)
  const at = (share: number): string => durationOf(waits[Math.ceil(waits.length * share) - 1] ?? 0)
  const days = Object.entries(minutes).sort()
  const [lastDay, lastMinutes] = days.at(-1) ?? []
  const total = days.reduce((sum, [, count]) => sum + count, 0)
  const lines = [
    waits.length > 0 &&
      `- Time to land, over the last ${waits.length}: median ${at(0.5)}, 95th percentile ${at(0.95)}.`,
    lastDay &&
      `- Runner minutes of gates: ${lastMinutes} on ${lastDay}${days.length > 1 ? `, ${total} since ${days[0]?.[0]}` : ''}.`
  ].filter(Boolean)
  return lines.length > 0 && paragraphs('### Figures', lines.join('\n'))
}

/**
 * The train, for the dashboard issue and the job summary. It omits the current time, so it changes only with the train.
 */
export function dashboard(shown: DashboardData): string {
  const {base, board, landed, flakes} = shown
  return paragraphs(
    holdBanner(board),
    board.line.length > 0 ? picture(base, board) : 'The line is empty.',
    section('In line', board.line, SHOWN.line, ['Place', 'Pull request', 'State', 'Gates'], entryStatus => [
      String(entryStatus.slot),
      annotationsOf(entryStatus),
      STATES[situationOf(entryStatus)].label,
      entryStatus.gates.map(gate => `${gate.name}: ${gateCell(gate)}`).join('<br>')
    ]),
    section('Waiting', board.waiting, SHOWN.waiting, ['Pull request', 'Why', 'Next'], entryStatus => {
      const {why = '', next = ''} = entryStatus.reason
        ? explain(entryStatus.reason, code, nameOf, entryStatus.head)
        : {}
      return [annotationsOf(entryStatus), why, next]
    }),
    section(
      'Recent landings',
      landed.slice(-SHOWN.landed).reverse(),
      SHOWN.landed,
      ['Pull request', 'Commit', 'When', 'Took', 'Evidence'],
      each => [
        titled(each),
        shortSha(each.commit),
        timeOf(each.atMs),
        durationOf(each.atMs - each.askedAtMs),
        evidenceNote(each)
      ]
    ),
    ejectionTable(board),
    flakeTable(flakes),
    figures(shown)
  )
}

export function dashboardIssue(shown: DashboardData): {title: string; body: string} {
  const footer = `The train keeps this issue up to date. Comment ${code('/train help')} for its commands, or set ${code('dashboard: false')} to stop it.`
  return {title: `Merge train: ${oneLine(shown.base)}`, body: paragraphs(dashboard(shown), '---', footer)}
}
