/** The flags that the commands of the local train share. */
import {Option, type Command} from 'commander'
import type {Overrides} from '../local/policy.js'
import {someText, wholeNumber} from './arguments.js'

export interface PlaceFlags {
  repo: string
  base?: string
}

type GateFlags = Omit<Overrides, 'gates' | 'records' | 'reuse'> & {reuse: boolean}

export function addPlaceOptions(command: Command): Command {
  return command
    .option('--repo <dir>', 'the repository', '.')
    .option('--base <branch>', 'the branch to land on (default: the default branch)')
}

/** Adds the flags that override the policy. Returns a function that reads them, once the command line is parsed. */
export function addGateOptions(command: Command): () => Overrides {
  const given: Required<Pick<Overrides, 'gates' | 'records'>> = {gates: [], records: []}
  const collect = (path: string, paths: string[] = []): string[] => [...paths, someText(path)]
  command
    .option(
      '--gate <command>',
      "a shell command that must pass; repeatable (default: the remembered gates, or the policy's command gates)",
      someText
    )
    .option(
      '--records <glob>',
      'test reports that the --gate before it writes, or else every gate; repeatable',
      someText
    )
    .option('--setup <command>', 'installs what the gates need; repeated only when a lock file changes', someText)
    .option('--copy <file>', "an untracked file, such as .env, to copy into the gates' work trees; repeatable", collect)
    .option('--timeout <time>', 'the longest a gate may run, such as 90s or 2h (default: 60m)')
    .addOption(new Option('--merge-method <method>', 'how branches land').choices(['merge', 'squash', 'rebase']))
    .addOption(
      new Option('--verify <which>', 'prove the tree after each branch, or each batch').choices(['each', 'batch'])
    )
    .option('--max-prefixes <n>', 'how many prefixes are under test at once (default: 5)', wholeNumber)
    .option(
      '--reruns <n>',
      'how often a red run is repeated, at least, before anyone is blamed (default: 1)',
      wholeNumber
    )
    .option('--no-reuse', 'test again what an earlier run found green')
    .on('option:gate', (command: string) => given.gates.push({command, records: []}))
    .on('option:records', (glob: string) => (given.gates.at(-1) ?? given).records.push(glob))
  return () => {
    const {timeout, mergeMethod, verify, maxPrefixes, reruns, setup, copy, reuse} = command.opts<GateFlags>()
    return {...given, timeout, mergeMethod, verify, maxPrefixes, reruns, setup, copy, reuse: reuse ? undefined : false}
  }
}

export const eventsOption = (): Option =>
  new Option('--events', 'print each event as a line of JSON, and the result last').implies({json: true})
