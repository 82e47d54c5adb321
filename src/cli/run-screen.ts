/** Writes the progress of `merge-train run` to a terminal or a pipe. */
import type {RunNote} from '../local/gates.js'
import {branchName, oneLine} from '../messages/text.js'
import type {Log} from '../ports.js'
import type {Board} from '../state/schema.js'
import {printable} from './output.js'
import {frameOf} from './run-view.js'

const REDRAW_MS = 1000
/** Lines that do not wrap are one row each, so the view can be erased by counting them. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h`
const eraseRows = (count: number): string => (count > 0 ? `\r\x1b[${count}A\x1b[J` : '')

export type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'rows'> & {write(text: string): unknown}

/** Progress as plain lines. On a terminal, a live view of the train stays below them. */
export class Screen implements Log {
  /** Its methods need no `this`, so it can be spread. */
  readonly log: Log = {info: line => this.info(line), warn: line => this.warn(line), naming: branchName}
  private board: Board = {line: [], waiting: []}
  private watched: {base: string; runs: () => RunNote[]; startedAtMs: number} | undefined
  private timer: NodeJS.Timeout | undefined
  private rowsDrawn = 0
  private isPaused = false

  constructor(
    private readonly terminal: Terminal,
    private readonly env = process.env
  ) {}

  info(line: string): void {
    this.draw(`${oneLine(line)}\n`)
  }

  warn(line: string): void {
    this.info(`warning: ${line}`)
  }

  watch(base: string, runs: () => RunNote[]): void {
    if (!this.terminal.isTTY || this.env.TERM === 'dumb') return
    this.watched = {base, runs, startedAtMs: Date.now()}
    this.timer = setInterval(() => this.draw(), REDRAW_MS)
  }

  show(board: Board): void {
    this.board = board
    this.draw()
  }

  /** Erases the live view, and prints a question in its place. */
  pause(question: string): void {
    this.isPaused = true
    this.draw(printable(question))
  }

  resume(text: string): void {
    this.isPaused = false
    this.draw(text)
  }

  close(): void {
    clearInterval(this.timer)
    this.watched = undefined
    this.draw()
  }

  private draw(above = ''): void {
    const rows = this.isPaused ? [] : this.frame()
    const text = eraseRows(this.rowsDrawn) + above + (rows.length > 0 ? unwrapped(`${rows.join('\n')}\n`) : '')
    this.rowsDrawn = rows.length
    if (text) this.terminal.write(text)
  }

  private frame(): string[] {
    if (!this.watched) return []
    const {base, runs, startedAtMs} = this.watched
    const rowsMax = (this.terminal.rows || 24) - 1
    return frameOf({
      base,
      board: this.board,
      runs: runs(),
      startedAtMs,
      nowMs: Date.now(),
      rowsMax,
      colour: !this.env.NO_COLOR
    })
  }
}
