/** `merge-train plan`: prints the merge order of a pull request's dependencies. */
import {resolve} from 'node:path'
import type {Command} from 'commander'
import {TrainError} from '../errors.js'
import {planText} from '../messages/plan.js'
import {githubEnvironment} from './environment.js'
import {examples, EXIT, print, printError, printJson} from './output.js'

interface Options {
  repo: string
  json?: boolean
}

export function registerPlan(program: Command): void {
  program
    .command('plan')
    .summary('check all that a pull request depends on, and print the merge order')
    .description(
      'Follow the Depends-On lines and the stack of a pull request through every repository. Report all problems of access, target branches, pins and cycles, or else print the merge order. It only reads, with the token in GITHUB_TOKEN or GH_TOKEN, at GITHUB_API_URL if that is set. Exits with 1 if it finds a problem.'
    )
    .argument('<pr>', 'a number, owner/repo#12, or the address of a pull request')
    .option('--repo <dir>', 'the checkout whose origin a bare number refers to, unless GITHUB_REPOSITORY is set', '.')
    .option('--json', 'print the plan as JSON')
    .addHelpText('after', examples('GH_TOKEN=$(gh auth token) merge-train plan 12', 'merge-train plan owner/repo#12'))
    .action(plan)
}

async function plan(word: string, options: Options): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const [{planFor, pullNamed}, {Api}, {systemClock}, {openCheckout}] = await Promise.all([
    import(/* webpackMode: "eager" */ '../github/dependencies/merge-plan.js'),
    import(/* webpackMode: "eager" */ '../github/api/client.js'),
    import(/* webpackMode: "eager" */ '../github/connect.js'),
    import(/* webpackMode: "eager" */ '../setup/analysis/checkout.js')
  ])
  const {token, repository, apiUrl = 'https://api.github.com'} = githubEnvironment()
  const isBare = /^#?\d+$/.test(word.trim())
  const home = isBare ? (repository ?? (await openCheckout(resolve(options.repo))).facts.repository) : ''
  const root = pullNamed(word, home)
  if (!token)
    throw new TrainError({code: 'token-missing', message: 'There is no token.', hint: 'Set GITHUB_TOKEN or GH_TOKEN.'})
  const api = new Api({token, repository: root.repository, apiUrl, clock: systemClock})
  const {steps, problems} = await planFor(api, root)
  if (options.json) printJson({ok: problems.length === 0, order: steps, errors: problems})
  else if (problems.length === 0) print(planText(steps).join('\n'))
  else for (const {code, message, hint} of problems) printError(`error [${code}]: ${message}\n  ${hint}`)
  if (problems.length > 0) process.exitCode = EXIT.badResult
}
