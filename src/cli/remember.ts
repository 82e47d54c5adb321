/** `merge-train remember`: keeps a local train's flags in the git folder, so that no file has to be committed. */
import type {Command} from 'commander'
import {TrainError} from '../errors.js'
import type {Overrides} from '../local/policy.js'
import {flagsOf} from '../messages/local.js'
import {addGateOptions, type PlaceFlags} from './local-flags.js'
import {examples, print, printJson} from './output.js'

type Flags = PlaceFlags & {forget?: boolean; json?: boolean}

export function registerRemember(program: Command): void {
  const command = program
    .command('remember')
    .summary('keep the gates of the local train, without committing a file')
    .description(
      'Keep these flags for run and add, in every work tree of this clone. They replace those that were kept before. ' +
        'With no flags, print what is kept.'
    )
    .option('--repo <dir>', 'the repository', '.')
    .option('--base <branch>', 'the branch whose policy the flags are checked with (default: the default branch)')
  const readOverrides = addGateOptions(command)
  command
    .option('--forget', 'keep nothing')
    .option('--json', 'print what is kept as JSON')
    .addHelpText(
      'after',
      examples('merge-train remember --setup "npm ci" --gate "npm test" --copy .env', 'merge-train remember --forget')
    )
    .action((flags: Flags) => rememberFlags(flags, readOverrides()))
}

async function rememberFlags(flags: Flags, overrides: Overrides): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {openLocalRepo, preflight} = await import(/* webpackMode: "eager" */ '../local/preflight.js')
  const {readRemembered, remember, tidy} = await import(/* webpackMode: "eager" */ '../local/settings.js')
  const {repository} = await openLocalRepo(flags)
  if (Object.keys(tidy(overrides)).length > 0) {
    if (flags.forget)
      throw new TrainError({
        code: 'usage',
        message: '--forget goes with no flag to keep.',
        hint: 'Give one or the other.'
      })
    await preflight({...flags, branches: [], overrides}, () => Promise.resolve(overrides))
    await remember(repository, overrides)
  } else if (flags.forget) await remember(repository, undefined)
  const kept = await readRemembered(repository)
  if (flags.json) printJson({remembered: kept ?? null})
  else print(kept ? `Remembered: ${flagsOf(kept)}` : 'Nothing is remembered.')
}
