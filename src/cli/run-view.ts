/** Lays out the live view of `merge-train run` as rows of text. */
import type {RunNote} from '../local/gates.js'
import {oneLine, shorten} from '../messages/text.js'
import type {Board, GateStatus, EntryStatus} from '../state/schema.js'

const NAME_LENGTH_MAX = 32
const [BOLD, DIM, RED, GREEN, YELLOW] = [1, 2, 31, 32, 33]
const STYLES: Record<GateStatus['state'] | EntryStatus['phase'], number> = {
  waiting: DIM,
  queued: DIM,
  unaffected: DIM,
  running: YELLOW,
  rerunning: YELLOW,
  testing: YELLOW,
  green: GREEN,
  ready: GREEN,
  red: RED,
  incomplete: RED,
  suspect: RED,
  held: RED
}

export interface ViewData {
  base: string
  board: Board
  runs: RunNote[]
  startedAtMs: number
  nowMs: number
  rowsMax: number
  colour: boolean
}

function clockOf(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`
}

/** The rows of the live view: the slots, the waiting entries, and the runs that belong to no slot, such as controls. */
export function frameOf({base, board, runs, startedAtMs, nowMs, rowsMax, colour}: ViewData): string[] {
  const paint = (style: number, text: string): string => (colour ? `\x1b[${style}m${text}\x1b[0m` : text)
  const running = runs.filter(({outcome}) => outcome === 'running')
  const entries = [...board.line, ...board.waiting]
  const nameOf = ({id}: EntryStatus): string => shorten(oneLine(id), NAME_LENGTH_MAX)
  const width = Math.max(0, ...entries.map(entryStatus => nameOf(entryStatus).length))
  const gateOf = ({name, state, url}: GateStatus): string => {
    const run = running.find(({log}) => log === url)
    return `${name} ${paint(STYLES[state], state)}${run ? ` ${clockOf(nowMs - run.startedAtMs)}` : ''}`
  }
  const slots = entries.map(entryStatus => {
    const {slot, phase, reason, gates} = entryStatus
    const details = reason ? [reason.code] : gates.map(gateOf)
    const cells = [nameOf(entryStatus).padEnd(width), paint(STYLES[phase], phase.padEnd(7)), ...details]
    return `${String(slot ?? '-').padStart(3)}  ${cells.join('  ')}`
  })
  const shown = new Set(board.line.flatMap(({gates}) => gates.map(({url}) => url)))
  const others = running
    .filter(({log}) => !shown.has(log))
    .map(run => `  +  ${run.gate} ${clockOf(nowMs - run.startedAtMs)} on ${oneLine([base, ...run.prefix].join(' + '))}`)
  const title = `${paint(BOLD, `Train on ${oneLine(base)}`)}  ${clockOf(nowMs - startedAtMs)}  ${running.length} running`
  const rows = ['', title, ...slots, ...others]
  return rows.length > rowsMax ? [...rows.slice(0, rowsMax - 1), `     and ${rows.length - rowsMax + 1} more`] : rows
}
