/** Reads an action's inputs and environment. */
import {TrainError, type Problem} from '../errors.js'
import {parseDuration} from '../policy/duration.js'
import type {Runner} from './runner.js'

/** Gathers what is wrong with the inputs, so that `check` can report it all at once. */
export class Inputs {
  private readonly problems: Problem[] = []

  constructor(private readonly runner: Runner) {}

  text(name: string): string {
    return this.runner.input(name)
  }

  token(): string {
    const token = this.text('token')
    const hint = 'Check the secret that "token" names.'
    if (!token) this.problems.push({code: 'input-invalid', message: 'The token is empty.', hint})
    return token
  }

  flag(name: string): boolean {
    const value = this.text(name).toLowerCase()
    if (!['', 'true', 'false'].includes(value)) this.refuse(name, 'Use true or false.')
    return value === 'true'
  }

  durationMs(name: string, fallback: string): number {
    const value = parseDuration(this.text(name) || fallback)
    if (value === undefined) this.refuse(name, 'Use 0, or a time with its unit, such as 10m.')
    return value ?? 0
  }

  env(name: string): string {
    const value = this.runner.env[name]
    const hint =
      'Run this as a step of a GitHub Actions workflow. For a train on your own machine, use "merge-train run".'
    if (!value) this.problems.push({code: 'not-on-actions', message: `${name} is not set.`, hint})
    return value ?? ''
  }

  check(): void {
    if (this.problems.length > 0) throw new TrainError(this.problems)
  }

  private refuse(name: string, hint: string): void {
    this.problems.push({code: 'input-invalid', message: `The input "${name}" cannot be "${this.text(name)}".`, hint})
  }
}
