/** `merge-train run`: its flags, output and exit status. */
import type {Command} from 'commander'
import type {Overrides} from '../local/policy.js'
import type {RunResult} from '../local/result.js'
import {Interruption} from './interruption.js'
import {addGateOptions, addPlaceOptions, eventsOption, type PlaceFlags} from './local-flags.js'
import {examples, printJson} from './output.js'
import {Prompt} from './run-prompt.js'
import {Screen} from './run-screen.js'
import {printResult, type OutputFlags} from './run-summary.js'

interface Flags extends PlaceFlags, OutputFlags {
  push?: boolean
  deleteMerged?: boolean
  confirm?: boolean
  dryRun?: boolean
}

export function registerRun(program: Command): void {
  const command = program
    .command('run')
    .summary('land local branches through a train on this machine')
    .description(
      'Test local branches on top of the base and of each other, and land those that pass. ' +
        'Flags override the policy of the base. Exits with 0 only if every branch has landed.'
    )
    .argument('<branch...>', 'the branches, or patterns such as "agent/*", in the order in which they should land')
  const readOverrides = addGateOptions(addPlaceOptions(command))
  command
    .option('--push', 'also push the base, with a lease')
    .option('--delete-merged', 'delete landed branches and their clean work trees')
    .option('--confirm', 'ask before each landing')
    .option('--dry-run', 'print the order and the conflicts; run no gate and change nothing')
    .option('--json', 'print the result as JSON')
    .addOption(eventsOption())
    .addHelpText(
      'after',
      examples(
        'merge-train run --setup "npm ci" --gate "npm test" fix-login add-search',
        'merge-train run --gate "pytest --junitxml=report.xml" --records report.xml --merge-method squash a b c',
        'merge-train run --dry-run --gate "make check" a b c',
        'merge-train run --push --delete-merged "agent/*"'
      )
    )
    .action((branches: string[], flags: Flags) => run(branches, flags, readOverrides()))
}

async function run(branches: string[], flags: Flags, overrides: Overrides): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {runLocalTrain} = await import(/* webpackMode: "eager" */ '../local/run.js')
  const interruption = new Interruption()
  const {signal} = interruption
  const screen = new Screen(process.stderr)
  const prompt = new Prompt(screen, signal)
  let result: RunResult | undefined
  try {
    result = await runLocalTrain({
      ...flags,
      branches,
      overrides,
      signal,
      log: screen.log,
      show: board => screen.show(board),
      // Lines on standard output would tear the live view.
      onStart: flags.events ? undefined : (base, runs) => screen.watch(base, runs),
      onEvent: flags.events ? printJson : undefined,
      approve: flags.confirm ? entries => prompt.ask(`Land ${entries.map(({id}) => id).join(', ')}?`) : undefined
    })
  } catch (error) {
    if (!signal.aborted) throw error
  } finally {
    interruption.close()
    prompt.close()
    screen.close()
  }
  if (result) printResult(result, flags)
  if (!result || result.interrupted) process.exitCode = interruption.exitCode
}
