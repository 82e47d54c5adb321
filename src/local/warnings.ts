/** The warnings of a local train. Each is said once, and kept for the result. */
import type {Log} from '../ports.js'

export interface Warning {
  code:
    | 'uncommitted-work'
    | 'no-commits'
    | 'carried-branch'
    | 'package-unknown'
    | 'reads-other-checkout'
    | 'setup-output-kept'
    | 'fewer-tests'
    | 'green-reused'
    | 'failed-when-shared'
  /** The branch that it is about. Absent if it is about the whole train. */
  id?: string
  message: string
}

export class Warnings {
  private known: Warning[] = []

  constructor(
    private readonly log: Pick<Log, 'warn'>,
    private readonly onWarning?: (warning: Warning) => void
  ) {}

  get all(): Warning[] {
    return [...this.known]
  }

  add(warning: Warning): void {
    if (this.note(warning)) this.log.warn(warning.message)
  }

  /** For what the log has said already. Returns whether it is new. */
  note(warning: Warning): boolean {
    if (this.known.some(({id, message}) => id === warning.id && message === warning.message)) return false
    this.known.push(warning)
    this.onWarning?.(warning)
    return true
  }

  /** Once a branch has left, its warnings are no longer kept, and may be said again. */
  forget(id: string): void {
    this.known = this.known.filter(warning => warning.id !== id)
  }
}
