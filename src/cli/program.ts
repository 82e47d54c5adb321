/** Assembles the commands into one program, runs it, and prints its errors. */
import {Command, CommanderError} from 'commander'
import {hasCode, messageOf, TrainError, type Problem} from '../errors.js'
import {registerAffected} from './affected.js'
import {registerCut} from './cut.js'
import {registerDoctor} from './doctor.js'
import {registerInit} from './init.js'
import {examples, EXIT, printable, printError, printJson, tolerateClosedPipes} from './output.js'
import {registerPrune} from './prune.js'
import {registerPlan} from './plan.js'
import {registerAdd, registerRemove, registerServe} from './queue.js'
import {registerRecords} from './records.js'
import {registerRemember} from './remember.js'
import {registerRun} from './run.js'
import {registerStatus} from './status.js'

/** A test keeps this equal to the version in package.json. */
const VERSION = '0.1.0'

/** Each adds its command with `program.command()`, which passes on the settings below. */
const COMMANDS: ((program: Command) => void)[] = [
  registerInit,
  registerDoctor,
  registerRun,
  registerAdd,
  registerRemove,
  registerRemember,
  registerServe,
  registerPlan,
  registerAffected,
  registerStatus,
  registerPrune,
  registerCut,
  registerRecords
]

const EXIT_HELP = '\nExit status: 0 done, 1 a bad result, 2 bad usage or policy, 75 busy.'

export function createProgram(): Command {
  const program = new Command('merge-train')
    .description('A merge queue that lands only trees that it tested.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('Add --help for usage and examples.')
    .configureOutput({outputError: (text, write) => write(printable(text))})
    .addHelpText(
      'after',
      examples(
        'merge-train init --dry-run',
        'merge-train run --setup "npm ci" --gate "npm test" fix-login add-search',
        'merge-train help run'
      )
    )
    .addHelpText('afterAll', EXIT_HELP)
  for (const register of COMMANDS) register(program)
  return program
}

export async function runCli(args: string[], program = createProgram()): Promise<void> {
  tolerateClosedPipes()
  try {
    await program.parseAsync(args, {from: 'user'})
  } catch (error) {
    process.exitCode = renderError(error, args.includes('--json'), args.includes('--events'))
  }
}

/** The one place where errors are shown. Returns the exit status. */
function renderError(error: unknown, json: boolean, events: boolean): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done
  const problems = problemsOf(error)
  if (json || events) printJson({...(events && {type: 'error'}), errors: problems})
  // Commander has already said what is wrong.
  if (error instanceof CommanderError) return EXIT.badUsage
  for (const {code, message, hint} of problems) printError(`error [${code}]: ${message}\n  ${hint}`)
  if (hasCode(error, 'busy')) return EXIT.busy
  if (error instanceof TrainError) return EXIT.badUsage
  if (error instanceof Error && error.stack) printError(error.stack)
  return EXIT.badResult
}

function problemsOf(error: unknown): Problem[] {
  if (error instanceof TrainError) return error.problems
  const message = messageOf(error)
  if (error instanceof CommanderError) {
    return [{code: 'usage', message: message.replace(/^error: /, ''), hint: 'Add --help for usage and examples.'}]
  }
  return [{code: 'unexpected', message, hint: 'If it happens again, report it with this output.'}]
}
