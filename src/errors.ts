/** Expected failures: each has a stable code, its cause and the next step. */

/** Something that a person has to put right. The code is stable, and docs/troubleshooting.md lists it. */
export interface Problem {
  /** Lower-case words joined by hyphens, such as `policy-missing`. */
  code: string
  /** What is wrong, as a sentence. */
  message: string
  /** The next step, as a sentence. */
  hint: string
}

/** An expected failure, as opposed to a bug. It carries every problem found, so that all can be fixed at once. */
export class TrainError extends Error {
  readonly problems: Problem[]

  constructor(problems: Problem | Problem[], options?: ErrorOptions) {
    const all = [problems].flat()
    super(all.map(formatProblem).join('\n'), options)
    this.name = 'TrainError'
    this.problems = all
  }
}

export function formatProblem({code, message, hint}: Problem): string {
  return `[${code}] ${message} ${hint}`
}

export function hasCode(error: unknown, code: string): error is TrainError {
  return error instanceof TrainError && error.problems.some(problem => problem.code === code)
}

/** For code that catches whatever a library throws: these come from a mistake in a program, never from the world. */
export function isBug(error: unknown): boolean {
  return [TypeError, RangeError, ReferenceError].some(kind => error instanceof kind)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
