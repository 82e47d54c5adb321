/** Handles Ctrl-C and termination signals. */
import {constants} from 'node:os'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
type Signal = (typeof SIGNALS)[number]

/** Turns the signals that would end the process into an abort, so that a command can clean up first. */
export class Interruption {
  private readonly controller = new AbortController()
  readonly signal = this.controller.signal
  private readonly listener = (name: Signal): void => this.controller.abort(name)

  constructor() {
    for (const name of SIGNALS) process.on(name, this.listener)
  }

  /** What a shell reports for a process that the signal ended. */
  get exitCode(): number {
    return 128 + constants.signals[this.signal.reason as Signal]
  }

  close(): void {
    for (const name of SIGNALS) process.off(name, this.listener)
  }
}
