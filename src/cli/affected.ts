/** `merge-train affected`: its flags and its output. */
import {InvalidArgumentError, type Command} from 'commander'
import {examples, print, printError, printJson} from './output.js'

interface Options {
  repo: string
  base?: string
  tests: string[]
  ignore?: string[]
  json?: boolean
}

const REASONS_SHOWN = 10

/** An empty glob, as a variable that is not set gives, would match every file. */
function collect(glob: string, globs: string[] = []): string[] {
  if (/^!?\s*$/.test(glob)) throw new InvalidArgumentError('A glob cannot be empty.')
  return [...globs, glob]
}

export function registerAffected(program: Command): void {
  program
    .command('affected')
    .summary('print the tests that reach a change')
    .description(
      'Print the JavaScript and TypeScript tests that import what has changed since the base, directly or not, one a line. In doubt a test is listed, and standard error says why. It reads commits, never the work tree. Paths and globs start at the top of the repository.'
    )
    .argument('[branch...]', 'the changes, each as it would be merged into the base; by default, HEAD as it is')
    .requiredOption('--tests <glob>', 'the test files; may be repeated, and a leading ! excludes', collect)
    .option('--base <rev>', 'what to compare with; by default MERGE_TRAIN_BASE_SHA, or else the default branch')
    .option('--ignore <glob>', 'files that matter only to the tests that import them; may be repeated', collect)
    .option('--repo <dir>', 'the repository', '.')
    .option('--json', 'print the tests, the reasons for doubt and the groups of branches that share a test')
    .addHelpText(
      'after',
      examples(
        `merge-train affected --tests '**/*.test.ts' --ignore '**/*.md' > tests.txt && xargs -r npx vitest run < tests.txt`,
        `merge-train affected --tests '**/*.test.ts' --json fix-login add-search`
      )
    )
    .action(affected)
}

async function affected(branches: string[], options: Options): Promise<void> {
  // Imported here so that other commands start faster. `webpackMode` keeps the code in the same bundle.
  const {affectedIn} = await import(/* webpackMode: "eager" */ '../local/affected.js')
  const base = options.base ?? (process.env.MERGE_TRAIN_BASE_SHA || undefined)
  const {tests, opaque, groups} = await affectedIn({...options, base, branches, warn: printError})
  if (options.json) return printJson({tests, opaque, groups})
  if (tests.length > 0) print(tests.join('\n'))
  for (const {file, why} of opaque.slice(0, REASONS_SHOWN)) printError(`More tests are listed because ${file} ${why}.`)
  if (opaque.length > REASONS_SHOWN) printError(`--json has ${opaque.length - REASONS_SHOWN} more such files.`)
  if (branches.length > 1) for (const group of groups) printError(`Group: ${group.join(' ')}`)
}
