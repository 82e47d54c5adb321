import {InvalidArgumentError, type Command, type OptionValues} from 'commander'

export function wholeNumber(least: number): (text: string) => number {
  return text => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text)
    throw new InvalidArgumentError(`Use a whole number from ${least}.`)
  }
}

/** Bad usage ends with status 2, since 1 means that a check has failed. */
export function commandLine<T extends OptionValues>(command: Command): T {
  return command
    .exitOverride(({exitCode}) => process.exit(exitCode === 0 ? 0 : 2))
    .parse()
    .opts<T>()
}
