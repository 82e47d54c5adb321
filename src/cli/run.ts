/** `merge-train run`: its flags, output and exit status. */
import {Option, type Command} from 'commander'
import type {Overrides} from '../local/policy.js'
import type {RunResult} from '../local/result.js'
import {branchName} from '../messages/text.js'
import {someText, wholeNumber} from './arguments.js'
import {Interruption} from './interruption.js'
import {examples, EXIT, print, printJson} from './output.js'
import {Prompt} from './run-prompt.js'
import {Screen} from './run-screen.js'
import {summaryOf} from './run-summary.js'

interface Flags extends Pick<Overrides, 'timeout' | 'mergeMethod' | 'verify' | 'maxPrefixes' | 'reruns'> {
  repo: string
  base?: string
  push?: boolean
  deleteMerged?: boolean
  confirm?: boolean
  dryRun?: boolean
  json?: boolean
}

export function registerRun(program: Command): void {
  const given: Required<Pick<Overrides, 'gates' | 'records'>> = {gates: [], records: []}
  program
    .command('run')
    .summary('land local branches through a train on this machine')
    .description(
      'Test local branches on top of the base and of each other, and land those that pass. ' +
        'Flags override the policy of the base. Exits with 0 only if every branch has landed.'
    )
    .argument('<branch...>', 'the branches, in the order in which they should land')
    .option('--repo <dir>', 'the repository', '.')
    .option('--base <branch>', 'the branch to land on (default: the default branch)')
    .option(
      '--gate <command>',
      "a shell command that must pass; repeatable (default: the policy's command gates)",
      someText
    )
    .option(
      '--records <glob>',
      'test reports that the --gate before it writes, or else every gate; repeatable',
      someText
    )
    .option('--timeout <time>', 'the longest a gate may run, such as 90s or 2h (default: 60m)')
    .addOption(new Option('--merge-method <method>', 'how branches land').choices(['merge', 'squash', 'rebase']))
    .addOption(
      new Option('--verify <which>', 'prove the tree after each branch, or each batch').choices(['each', 'batch'])
    )
    .option('--max-prefixes <n>', 'how many prefixes are under test at once (default: 5)', wholeNumber)
    .option('--reruns <n>', 'how often a red run is repeated before anyone is blamed (default: 1)', wholeNumber)
    .option('--push', 'also push the base, with a lease')
    .option('--delete-merged', 'delete landed branches and their clean work trees')
    .option('--confirm', 'ask before each landing')
    .option('--dry-run', 'print the order and the conflicts; run no gate and change nothing')
    .option('--json', 'print the result as JSON')
    .on('option:gate', (command: string) => given.gates.push({command, records: []}))
    .on('option:records', (glob: string) => (given.gates.at(-1) ?? given).records.push(glob))
    .addHelpText(
      'after',
      examples(
        'merge-train run --gate "npm ci && npm test" fix-login add-search',
        'merge-train run --gate "pytest --junitxml=report.xml" --records report.xml --merge-method squash a b c',
        'merge-train run --dry-run --gate "make check" a b c',
        'merge-train run --push --delete-merged $(git branch --list "agent/*" --format "%(refname:short)")'
      )
    )
    .action((branches: string[], flags: Flags) => run(branches, flags, given))
}

async function run(branches: string[], flags: Flags, given: Overrides): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {runLocalTrain} = await import(/* webpackMode: "eager" */ '../local/run.js')
  const {timeout, mergeMethod, verify, maxPrefixes, reruns} = flags
  const interruption = new Interruption()
  const {signal} = interruption
  const screen = new Screen(process.stderr)
  const prompt = new Prompt(screen, signal)
  let result: RunResult | undefined
  try {
    result = await runLocalTrain({
      ...flags,
      branches,
      overrides: {...given, timeout, mergeMethod, verify, maxPrefixes, reruns},
      signal,
      log: {info: line => screen.info(line), warn: line => screen.warn(line), naming: branchName},
      show: board => screen.show(board),
      onStart: (base, runs) => screen.watch(base, runs),
      approve: flags.confirm ? entries => prompt.ask(`Land ${entries.map(({id}) => id).join(', ')}?`) : undefined
    })
  } catch (error) {
    if (!signal.aborted) throw error
  } finally {
    interruption.close()
    prompt.close()
    screen.close()
  }
  if (result && flags.json) printJson(result)
  else if (result) print(summaryOf(result))
  if (!result || result.interrupted) process.exitCode = interruption.exitCode
  else process.exitCode = result.ejected.length + result.held.length === 0 ? EXIT.done : EXIT.badResult
}
