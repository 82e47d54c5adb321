/** `merge-train status`: its flags and output. */
import type {Command} from 'commander'
import {examples, print, printJson} from './output.js'
import {logText, statusText} from './status-view.js'
import type {TargetFlags} from './find-train.js'

/** The options and the help by which `status` and `prune` find their train. */
export function addTargetOptions(command: Command): Command {
  const where =
    'The train is that of GITHUB_REPOSITORY, or else of the "origin" remote, reached with the token in GITHUB_TOKEN or GH_TOKEN ' +
    '(at GITHUB_SERVER_URL and GITHUB_API_URL, if they are set). With --local, or with no remote on GitHub, it is the local train.'
  return command
    .description(`${command.description()} ${where}`)
    .option('--repo <dir>', 'the repository', '.')
    .option('--base <branch>', "the train's base (default: the one that its workflow names, or the default branch)")
    .option('--local', 'the train of "merge-train run", even if there is a remote on GitHub')
}

export function registerStatus(program: Command): void {
  const command = program
    .command('status')
    .summary('show the line, who waits and why, landings and flakes')
    .description(
      'Show the train as it was saved last: the line, who waits and why, any hold, recent landings and the worst flakes. ' +
        'It only reads, so it works while a tick is running.'
    )
  addTargetOptions(command)
    .option('--log', 'show the event log instead, oldest first; with --json, add it as "events"')
    .option('--json', 'print the status as JSON')
    .addHelpText(
      'after',
      examples(
        'GH_TOKEN=$(gh auth token) merge-train status',
        'merge-train status --base release/1.4 --log',
        'merge-train status --local --json'
      )
    )
    .action(status)
}

async function status(flags: TargetFlags & {log?: boolean; json?: boolean}): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {fetchStatusReport} = await import(/* webpackMode: "eager" */ './status-report.js')
  const report = await fetchStatusReport(flags)
  if (flags.json) printJson({...report, events: flags.log ? report.events : undefined})
  else print(flags.log ? logText(report) : statusText(report))
}
