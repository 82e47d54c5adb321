/** `merge-train add`, `remove` and `serve`: the local train as a queue that any work tree can join. */
import type {Command} from 'commander'
import type {Overrides} from '../local/policy.js'
import {oneLine, shortSha} from '../messages/text.js'
import {Interruption} from './interruption.js'
import {addGateOptions, addPlaceOptions, eventsOption, type PlaceFlags} from './local-flags.js'
import {examples, EXIT, print, printError, printJson} from './output.js'
import {Screen} from './run-screen.js'
import {printResult, type OutputFlags} from './run-summary.js'

type Flags = PlaceFlags & OutputFlags & {wait?: boolean; push?: boolean}

const BRANCHES = 'the branches, or patterns such as "agent/*" (default: the current branch)'

export function registerAdd(program: Command): void {
  const command = program
    .command('add')
    .summary('join the local train, and start it if none is running')
    .description(
      'Ask the local train to land a branch. The train runs in the background, and ends when it is empty. ' +
        'With --wait, exits with 0 only if every branch has landed.'
    )
    .argument('[branch...]', BRANCHES)
    .option('--wait', 'wait until the branches have landed or left')
  const readOverrides = addGateOptions(addPlaceOptions(command))
  command
    .option('--push', 'also push the base, with a lease')
    .option('--json', 'print the result as JSON')
    .addOption(eventsOption().implies({wait: true}))
    .addHelpText(
      'after',
      examples(
        'merge-train add --wait',
        'merge-train add --wait --json --setup "npm ci" --gate "npm test"',
        'merge-train add "agent/*"'
      )
    )
    .action((branches: string[], flags: Flags) => add(branches, flags, readOverrides()))
}

export function registerRemove(program: Command): void {
  const command = program
    .command('remove')
    .summary('leave the local train')
    .description('Withdraw branches from the local train. Exits with 0 once none of them can land any more.')
    .argument('[branch...]', BRANCHES)
  addPlaceOptions(command)
    .option('--json', 'print the result as JSON')
    .addHelpText('after', examples('merge-train remove', 'merge-train remove "agent/*"'))
    .action(remove)
}

export function registerServe(program: Command): void {
  const command = program
    .command('serve')
    .summary('work through the requests of add, in the foreground')
    .description(
      'This is what add starts in the background. Run it yourself to resume requests after a restart of the machine. ' +
        'It ends when no request is left, or at once if another process serves them.'
    )
  addPlaceOptions(command)
    .option('--events', 'print each event as a line of JSON')
    .addHelpText('after', examples('merge-train serve'))
    .action(serve)
}

/** Runs a task that Ctrl-C can end. */
async function interruptible(task: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interruption = new Interruption()
  try {
    await task(interruption.signal)
  } catch (error) {
    if (!interruption.signal.aborted) throw error
  } finally {
    interruption.close()
  }
  if (interruption.signal.aborted) process.exitCode = interruption.exitCode
}

async function add(branches: string[], flags: Flags, overrides: Overrides): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {addToTrain} = await import(/* webpackMode: "eager" */ '../local/queue/add.js')
  const program = [process.execPath, ...process.execArgv, process.argv[1] ?? '']
  const onLine = {log: printError, events: flags.events ? print : undefined}
  const {log} = new Screen(process.stderr)
  await interruptible(async signal => {
    const result = await addToTrain({...flags, branches, overrides, signal, log, program, onLine})
    if (!('queued' in result)) return printResult(result, flags)
    if (flags.json) return printJson(result)
    for (const {id, head} of result.queued) print(`queued   ${oneLine(id)} at ${shortSha(head)}`)
    print(`"merge-train status --local" shows the train. Its log: ${result.log}`)
  })
}

async function remove(branches: string[], flags: Flags): Promise<void> {
  const {removeFromTrain} = await import(/* webpackMode: "eager" */ '../local/queue/remove.js')
  const result = await removeFromTrain({...flags, branches})
  const rows = [
    ...result.removed.map(id => `removed  ${id}`),
    ...result.landed.map(id => `landed   ${id}: it was too late`)
  ]
  if (flags.json) printJson(result)
  else print(rows.map(oneLine).join('\n'))
  if (result.landed.length > 0) process.exitCode = EXIT.badResult
}

async function serve(flags: Flags): Promise<void> {
  const {serveQueue} = await import(/* webpackMode: "eager" */ '../local/queue/serve.js')
  const {log} = new Screen(process.stderr)
  await interruptible(signal => serveQueue({...flags, log, signal, onEvent: flags.events ? printJson : undefined}))
}
