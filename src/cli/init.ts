/** `merge-train init`: shows the planned changes, asks, and writes them. */
import {realpathSync} from 'node:fs'
import {resolve} from 'node:path'
import {createInterface} from 'node:readline/promises'
import {InvalidArgumentError, type Command} from 'commander'
import {TrainError} from '../errors.js'
import type {InitPlan} from '../setup/init/init.js'
import {someText} from './arguments.js'
import {githubEnvironment} from './environment.js'
import {examples, EXIT, print} from './output.js'

interface Options {
  repo: string
  yes?: boolean
  dryRun?: boolean
  uses?: string
  app?: boolean
  dispatch?: boolean
  command?: string
  offline?: boolean
  verbose?: boolean
}

const NEXT =
  'Next: get these files onto the default branch, run "merge-train doctor", and comment "/train add" on a pull request.'

function address(value: string): string {
  if (/^[\w.-]+\/[\w.-]+@\w[\w./-]*$/.test(value)) return value
  throw new InvalidArgumentError('It must have the form OWNER/REPO@REF.')
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .summary('set up the train in a repository')
    .description(
      "Write the policy and the train's workflows, and prepare the workflows that the train will dispatch. With a token in GITHUB_TOKEN or GH_TOKEN, the gates follow the required checks. It changes nothing on GitHub, commits nothing, and never rewrites a policy."
    )
    .option('--repo <dir>', 'the checkout to set up', '.')
    .option('-y, --yes', 'write without asking')
    .option('--dry-run', 'show the changes, and write nothing')
    .option(
      '--uses <owner/repo@ref>',
      'where the workflow gets the actions; by default, where this program came from',
      address
    )
    .option(
      '--app',
      'act as a GitHub App: your workflows run unedited on drafts, and landings start your push workflows'
    )
    .option('--dispatch', 'with an App too, dispatch the workflows and open no drafts')
    .option('--command <command>', 'judge entries by this shell command, instead of by your workflows', someText)
    .option('--offline', 'ask GitHub nothing')
    .option('--verbose', 'show every finding in full')
    .addHelpText(
      'after',
      examples(
        'merge-train init --dry-run',
        'GH_TOKEN=$(gh auth token) merge-train init --app',
        'merge-train init --yes --uses OWNER/merge-train@v1',
        'merge-train init --command "make test"'
      )
    )
    .action(init)
}

/** Undefined for Ctrl-C or Ctrl-D. */
async function ask(question: string): Promise<string | undefined> {
  if (!process.stdin.isTTY) {
    const message = 'Nothing was written, since there is no terminal to ask on.'
    throw new TrainError({code: 'not-confirmed', message, hint: 'Run it again with --yes.'})
  }
  const terminal = createInterface({input: process.stdin, output: process.stderr})
  const answer = await terminal.question(question).catch(() => undefined)
  terminal.close()
  return answer?.trim()
}

async function askForWay(): Promise<string | undefined> {
  const answer = await ask('Which one? [1/2] ')
  return answer === undefined || ['1', '2'].includes(answer) ? answer : askForWay()
}

function writeNothing(): void {
  process.exitCode = EXIT.badResult
  print('Nothing was written.')
}

/** A first setup, for which no flag has chosen the way. */
const leavesChoice = ({app, suggestion}: InitPlan): boolean => !app && suggestion !== undefined

async function init(options: Options): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const setup = await import(/* webpackMode: "eager" */ '../setup/index.js')
  const environment = githubEnvironment()
  const local = await setup.openCheckout(resolve(options.repo))
  const {checkout, repository, settings, whyUnknown} = await setup.askGitHub(local, {...options, ...environment})
  // The program is dist/cli/index.js of its package.
  const source = await setup.findOwnSource(resolve(realpathSync(process.argv[1] ?? '.'), '../../..'))
  const planWith = (app?: boolean): Promise<InitPlan> => setup.planInit(checkout, {...options, app, source, settings})
  let plan = await planWith(options.app)
  const asksForWay = leavesChoice(plan) && !options.yes && !options.dryRun && process.stdin.isTTY
  if (asksForWay) {
    print(setup.describeWays(plan, ['1.', '2.']))
    const way = await askForWay()
    if (!way) return writeNothing()
    if (way === '1') plan = await planWith(true)
  }
  const show = (heading: string): void => {
    if (leavesChoice(plan) && !asksForWay) print(setup.describeWays(plan, ['With --app:', 'As below:  ']))
    print(setup.describePlan(plan, {heading, verbose: options.verbose, whyUnknown}))
  }
  const showAppSteps = (): void => {
    if (plan.needsApp) print(`\n${setup.appSteps({...environment, repository, branch: checkout.facts.base})}`)
  }
  if (options.dryRun || plan.changes.length === 0) {
    show('Would write:')
    return showAppSteps()
  }
  if (!options.yes) {
    show('To write:')
    if (!/^y(es)?$/i.test((await ask('\nWrite these files? [y/N] ')) ?? '')) return writeNothing()
  }
  setup.writeChanges(checkout, plan.changes)
  if (options.yes) show('Wrote:')
  showAppSteps()
  const isBlocked = plan.findings.some(({level}) => level === 'error' || level === 'danger')
  print(`\n${isBlocked ? 'DO NOT PUSH YET: first settle what is marked "error" or "WARNING" above.' : NEXT}`)
}
