/** `merge-train cut`: its flags, output and exit status. */
import {InvalidArgumentError, type Command} from 'commander'
import {hasCode} from '../errors.js'
import {summaryOf} from '../release/summary.js'
import {Interruption} from './interruption.js'
import {examples, EXIT, print, printError, printJson} from './output.js'

interface Flags {
  repo: string
  base?: string
  from?: string
  pick?: string[]
  append?: boolean
  gate?: string[]
  records?: string[]
  timeout?: string
  dryRun?: boolean
  json?: boolean
}

/** Collects a repeated flag. It refuses an empty value, since an empty gate would pass everything. */
function collect(text: string, earlier: string[] = []): string[] {
  if (text.trim() === '') throw new InvalidArgumentError('It must not be empty.')
  return [...earlier, text]
}

export function registerCut(program: Command): void {
  program
    .command('cut')
    .summary('make or extend a release branch from commits of the base')
    .description(
      'Make a release branch on origin from a start and some picks, or add picks to one. All must be commits of the base. ' +
        'Everything is checked before the one push, which is never forced. Your checkout, index and refs are left alone. ' +
        'Exits with 1 if a gate fails, and with 2 if the cut is refused.'
    )
    .argument('<branch>', 'the release branch on origin')
    .option(
      '--from <commit>',
      'where a new branch starts; with --append it is optional, and must be that start or the tip that you expect'
    )
    .option('--pick <commit...>', 'the commits to apply, in this order; repeatable')
    .option('--append', 'extend a branch that exists')
    .option('--gate <command>', 'a shell command that must pass after each pick; repeatable', collect)
    .option('--records <glob>', 'test reports that every gate writes; repeatable', collect)
    .option('--timeout <time>', 'the longest a gate may run, such as 90s or 2h (default: 60m)')
    .option('--repo <dir>', 'the repository', '.')
    .option('--base <branch>', "the branch on origin that the commits come from (default: origin's default branch)")
    .option('--dry-run', 'check everything and print the picks; run no gate and push nothing')
    .option('--json', 'print the result as JSON')
    .addHelpText(
      'after',
      examples(
        'merge-train cut release/1.4 --from v1.4.0 --pick 3f2a91c 8be07d4 --dry-run',
        'merge-train cut release/1.4 --from v1.4.0 --pick 3f2a91c 8be07d4 --gate "npm ci && npm test"',
        'merge-train cut release/1.4 --append --pick c41d5e0'
      )
    )
    .action(cut)
}

async function cut(branch: string, {pick = [], gate = [], ...flags}: Flags): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {cutRelease} = await import(/* webpackMode: "eager" */ '../release/cut.js')
  const interruption = new Interruption()
  const {signal} = interruption
  try {
    const gates = gate.map(command => ({command, records: []}))
    const log = {info: printError, warn: printError}
    const result = await cutRelease({...flags, branch, picks: pick, gates, log, signal})
    if (flags.json) printJson(result)
    else print(summaryOf(result))
    if (result.failure) process.exitCode = EXIT.badResult
  } catch (error) {
    // Ctrl-C also reaches the git commands that are under way, so it can surface as any error.
    if (!signal.aborted || hasCode(error, 'push-unconfirmed')) throw error
    if (flags.json) printJson({outcome: 'interrupted', branch})
    else printError('Interrupted. The same command starts afresh, and picks nothing twice.')
    process.exitCode = interruption.exitCode
  } finally {
    interruption.close()
  }
}
