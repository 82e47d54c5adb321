/** Asks the user to confirm a step of `merge-train run`. */
import {createInterface, type Interface} from 'node:readline'
import type {Screen} from './run-screen.js'

/** Yes-or-no questions on standard input. Anything but a yes is a no, and so is the end of the input. */
export class Prompt {
  private input: {reader: Interface; lines: AsyncIterator<string, undefined>} | undefined

  constructor(
    private readonly screen: Screen,
    private readonly signal: AbortSignal
  ) {}

  async ask(question: string): Promise<boolean> {
    this.signal.throwIfAborted()
    if (!this.input) {
      const reader = createInterface({input: process.stdin, terminal: false, signal: this.signal})
      this.input = {reader, lines: reader[Symbol.asyncIterator]()}
    }
    this.screen.pause(`${question} [y/N] `)
    const {value} = await this.input.lines.next()
    // A terminal echoes the user's line end. With a pipe, we write one.
    this.screen.resume(value !== undefined && process.stdin.isTTY ? '' : '\n')
    this.signal.throwIfAborted()
    return /^y(es)?$/i.test(value?.trim() ?? '')
  }

  close(): void {
    this.input?.reader.close()
    // An open pipe would keep the process alive.
    if (this.input) process.stdin.destroy()
  }
}
