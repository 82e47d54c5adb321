import {getInput} from '@actions/core'
import {TrainError, type Problem} from '../errors.js'
import {parseDuration} from '../policy/duration.js'

/** Reads an action's inputs, and gathers what is wrong with them. */
export class Inputs {
  private readonly problems: Problem[] = []

  text(name: string): string {
    return getInput(name)
  }

  flag(name: string): boolean {
    const value = getInput(name).toLowerCase()
    if (!['', 'true', 'false'].includes(value)) this.refuse(name, 'Use true or false.')
    return value === 'true'
  }

  durationMs(name: string, fallback: string): number {
    const value = parseDuration(getInput(name) || fallback)
    if (value === undefined) this.refuse(name, 'Use 0, or a time with its unit, such as 10m.')
    return value ?? 0
  }

  env(name: string): string {
    const value = process.env[name]
    const hint =
      'Run this as a step of a GitHub Actions workflow. For a train on your own machine, use "merge-train run".'
    if (!value) this.problems.push({code: 'not-on-actions', message: `${name} is not set.`, hint})
    return value ?? ''
  }

  check(): void {
    if (this.problems.length > 0) throw new TrainError(this.problems)
  }

  private refuse(name: string, hint: string): void {
    this.problems.push({code: 'input-invalid', message: `The input "${name}" cannot be "${getInput(name)}".`, hint})
  }
}
