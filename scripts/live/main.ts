/** `npm run live -- OWNER/SCRATCH`: tries our assumptions, and the train, on a real GitHub. docs/limits.md explains it. */
import {mkdtemp, rm} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {createInterface} from 'node:readline/promises'
import {Command, InvalidArgumentError} from 'commander'
import {githubEnvironment} from '../../src/cli/environment.js'
import {Interruption} from '../../src/cli/interruption.js'
import {EXIT, print, printError, tolerateClosedPipes} from '../../src/cli/output.js'
import {TrainError} from '../../src/errors.js'
import {ApiError} from '../../src/github/api/errors.js'
import {addressOf} from './address.js'
import {actionFiles} from './files.js'
import {isBad, summarize} from './findings.js'
import {playRows, ROWS} from './play.js'
import {describeError, Scratch} from './scratch.js'
import type {Row} from './stage.js'

interface Options {
  confirm?: string
  only?: Row[]
  app?: boolean
  webhook?: string
  settle: number
  clean?: boolean
}

function rowsNamed(list: string): Row[] {
  const names = list.split(',')
  const unknown = names.find(name => !ROWS.some(row => row.name === name))
  if (unknown !== undefined) throw new InvalidArgumentError(`There is no row "${unknown}". --help lists them.`)
  return ROWS.filter(({name}) => names.includes(name))
}

function matching<T>(pattern: RegExp, form: string, convert: (value: string) => T): (value: string) => T {
  return value => {
    if (!pattern.test(value)) throw new InvalidArgumentError(`It must be ${form}.`)
    return convert(value)
  }
}

async function requireConfirmation(
  {address: {serverUrl, repository}}: Scratch,
  {confirm, clean}: Options
): Promise<void> {
  const effect = clean
    ? 'This deletes every branch and tag of URL, empties its default branch, and closes its issues and pull requests.'
    : 'This pushes to URL, opens pull requests, changes its rules and runs workflows, which use Actions minutes. Then it deletes every branch and tag there.'
  print(effect.replace('URL', `${serverUrl}/${repository}`))
  let typed = confirm
  if (typed === undefined && process.stdin.isTTY) {
    const terminal = createInterface({input: process.stdin, output: process.stderr})
    // Ctrl-C and Ctrl-D reject the question.
    typed = await terminal.question(`Type ${repository} to go on: `).catch(() => '')
    terminal.close()
  }
  if (typed?.trim() === repository) return
  const hint = `Type the name when asked, or without a terminal add --confirm ${repository}.`
  throw new TrainError({code: 'not-confirmed', message: 'Nothing was changed.', hint})
}

/** Returns whether nothing is left to do. */
async function cleanUp(scratch: Scratch): Promise<boolean> {
  print('\nCleaning up. This can take a few minutes.')
  const failures = await scratch.cleanUp().catch((error: unknown) => [describeError(error)])
  for (const failure of failures) printError(failure)
  if (failures.length > 0)
    printError(`Not all was cleaned up. Run: npm run live -- ${scratch.address.repository} --clean`)
  else
    print(
      'Cleaned up. Closed pull requests and issues, the logs of runs, and any fork stay until you delete the repositories.'
    )
  return failures.length === 0
}

async function live(scratch: Scratch, options: Options): Promise<number> {
  const actions = options.clean ? undefined : actionFiles()
  await (actions ? scratch.requireEmpty() : scratch.requireUnfinished())
  await requireConfirmation(scratch, options)
  // From here on a signal only ends the rows. No number of them cuts the cleaning short.
  const interruption = new Interruption()
  const {signal} = interruption
  let isGood = true
  try {
    if (actions) {
      await scratch.take(actions)
      const extras = {app: options.app, webhook: options.webhook, secondToken: process.env.LIVE_SECOND_TOKEN}
      const played = await playRows(scratch, options.only ?? ROWS, {...extras, signal, settleMs: options.settle * 1000})
      print(`\n${signal.aborted ? 'Interrupted. So far:\n' : ''}${summarize(played)}`)
      isGood = ![...played.values()].flat().some(isBad)
    }
  } finally {
    isGood = (await cleanUp(scratch)) && isGood
  }
  return signal.aborted ? interruption.exitCode : isGood ? EXIT.done : EXIT.badResult
}

async function main(repository: string, options: Options): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'merge-train-live-'))
  try {
    process.exitCode = await live(new Scratch(addressOf(repository, githubEnvironment()), folder), options)
  } catch (error) {
    if (!(error instanceof TrainError)) throw error
    printError(error instanceof ApiError ? describeError(error) : error.message)
    process.exitCode = EXIT.badUsage
  } finally {
    await rm(folder, {recursive: true, force: true})
  }
}

tolerateClosedPipes()
await new Command('npm run live --')
  .description('Tries the train on an empty repository, prints what GitHub did beside what we assume, and cleans up.')
  .argument(
    '<OWNER/SCRATCH>',
    'an empty repository, which the token in GITHUB_TOKEN or GH_TOKEN administers',
    matching(/^\w[\w-]*\/(?!\.+$)[\w.-]+$/, 'OWNER/NAME', String)
  )
  .option('--confirm <OWNER/SCRATCH>', 'the name again, in place of typing it when asked')
  .option('--only <rows>', 'play only these rows, separated by commas', rowsNamed)
  .option('--app', 'the environment "merge-train" holds the id and the key of an App')
  .option(
    '--webhook <url>',
    'an address of yours, to which GitHub may send the event of a push',
    matching(/^https?:\/\/[^\s#]+$/, 'an http or https address', String)
  )
  .option(
    '--settle <seconds>',
    'with no run for this long, stop waiting for something to happen',
    matching(/^[1-9]\d{0,2}$/, 'from 1 to 999', Number),
    60
  )
  .option('--clean', 'only clean up, after a run that was killed')
  .addHelpText('after', `\nRows:\n${ROWS.map(({name, title}) => `  ${name.padEnd(16)}${title}`).join('\n')}`)
  .exitOverride(({exitCode}) => process.exit(exitCode === 0 ? EXIT.done : EXIT.badUsage))
  .action(main)
  .parseAsync()
