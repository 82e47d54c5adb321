/** `merge-train prune`: removes what a train no longer needs. */
import type {Command} from 'commander'
import type {Removed} from '../github/maintenance.js'
import type {Pruned} from '../local/maintenance.js'
import {NOTICES} from '../messages/local.js'
import {oneLine} from '../messages/text.js'
import {examples, EXIT, print, printJson} from './output.js'
import {addTargetOptions} from './status.js'
import type {TargetFlags} from './find-train.js'

type Flags = TargetFlags & {dryRun?: boolean; json?: boolean}
type Result = {dryRun: boolean} & (
  ({train: 'github'; repository: string; base: string} & Removed) | ({train: 'local'} & Pruned)
)

export function registerPrune(program: Command): void {
  const command = program
    .command('prune')
    .summary('remove what the train made and no longer needs')
    .description(
      'On GitHub, delete the prefix branches that no live attempt uses, after cancelling their runs, and the state artifacts that have been superseded. ' +
        'Nothing of another base or workflow is touched, and it is safe beside a running tick. ' +
        "Locally, delete the gates' work trees, warm ones too, and the logs that nothing refers to. " +
        'Exits with 75 if it cannot be done safely now.'
    )
  addTargetOptions(command)
    .option('--dry-run', 'list what would be removed, and change nothing')
    .option('--json', 'print the result as JSON')
    .addHelpText(
      'after',
      examples('GH_TOKEN=$(gh auth token) merge-train prune --dry-run', 'merge-train prune --local')
    )
    .action(prune)
}

async function pruneTarget(flags: Flags): Promise<Result> {
  const dryRun = flags.dryRun ?? false
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {findGitHubTarget, requireBase, withTempClone} = await import(/* webpackMode: "eager" */ './find-train.js')
  const {pruneTrain} = await import(/* webpackMode: "eager" */ '../github/maintenance.js')
  const {localPrune} = await import(/* webpackMode: "eager" */ '../local/maintenance.js')
  const target = await findGitHubTarget(flags)
  if (!target) return {train: 'local', dryRun, ...(await localPrune(flags, {dryRun}))}
  return withTempClone(target, 'write', async train => {
    const removed = await pruneTrain(train, {dryRun})
    // The base may have been deleted, and what its train left is still worth removing.
    if (removed.branches.length + removed.artifacts.length === 0) await requireBase(train)
    return {train: 'github', repository: target.repository, base: train.base, dryRun, ...removed}
  })
}

function summaryOf(result: Result): string {
  const [cancelled, deleted] = result.dryRun ? ['would cancel', 'would delete'] : ['cancelled', 'deleted']
  const [rows, notes] =
    result.train === 'local'
      ? [
          [
            ...result.workTrees.map(folder => `${deleted} work tree ${folder}`),
            ...result.logs.map(log => `${deleted} log ${log}`)
          ],
          result.stuck.map(NOTICES.stuck)
        ]
      : [
          [
            ...result.runs.map(id => `${cancelled} run ${id}`),
            ...result.branches.map(branch => `${deleted} branch ${branch}`),
            ...result.artifacts.map(({name, bytes}) => `${deleted} artifact ${name} (${Math.ceil(bytes / 1024)} KiB)`)
          ],
          result.more
            ? ['More state artifacts may be left. It stopped to spare the rate limit: run it again later.']
            : []
        ]
  const train = result.train === 'local' ? 'The local train' : `The train of ${result.repository} on ${result.base}`
  const lines = [...rows, ...notes]
  return (lines.length > 0 ? lines : [`${train} has left nothing to remove.`]).map(oneLine).join('\n')
}

async function prune(flags: Flags): Promise<void> {
  const result = await pruneTarget(flags)
  if (flags.json) printJson(result)
  else print(summaryOf(result))
  if (result.train === 'local' && result.stuck.length > 0) process.exitCode = EXIT.badResult
}
