/** Replays a project's commits as branches: through a local train, and through a shell loop that installs and tests each. */
import {execFileSync} from 'node:child_process'
import {mkdirSync, mkdtempSync, readFileSync, rmSync} from 'node:fs'
import {availableParallelism, tmpdir} from 'node:os'
import {join, resolve} from 'node:path'
import {Command} from 'commander'
import {wholeNumber} from '../src/cli/arguments.js'
import {table} from '../src/messages/text.js'

interface Options {
  repo: string
  rev: string
  setup: string
  gate: string
  branches: number
  rounds: number
  maxPrefixes: number[]
}

interface Sample {
  wallS: number
  cpuS: number
  setups: number
}

const CLI = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli/index.js')
const LOOP = 'for branch; do git merge -q --no-ff --no-edit "$branch"; sh -c "$SETUP"; sh -c "$GATE"; done'
const trainWith = (maxPrefixes: number): string =>
  `node "$CLI" run --setup "$SETUP" --gate "$GATE" --max-prefixes ${maxPrefixes} "$@"`

const git = (folder: string, ...args: string[]): string =>
  execFileSync('git', args, {cwd: folder, encoding: 'utf8', stdio: 'pipe'}).trim()

/** A clone whose `main` is before the commits, with a branch at each. Returns the branches, oldest first. */
function cloneInto(folder: string, {repo, rev, branches}: Options): string[] {
  const commits = git(repo, 'rev-list', '--first-parent', '--reverse', `--max-count=${branches}`, rev).split('\n')
  git('.', 'clone', '--quiet', '--shared', '--no-checkout', repo, folder)
  git(folder, 'checkout', '--quiet', '-B', 'main', `${commits[0]}^`)
  git(folder, 'remote', 'remove', 'origin')
  git(folder, 'config', 'user.name', 'bench')
  git(folder, 'config', 'user.email', 'bench@localhost')
  git(folder, 'config', 'commit.gpgsign', 'false')
  for (const [index, commit] of commits.entries()) git(folder, 'branch', `replay/${index}`, commit)
  return commits.map((_, index) => `replay/${index}`)
}

/** Times a script in a new clone, with no work tree warm. It fails unless the script lands every branch. */
function sample(script: string, options: Options): Sample {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-bench-'))
  const [folder, TMPDIR, COUNT] = [join(scratch, 'clone'), join(scratch, 'tmp'), join(scratch, 'setups')]
  try {
    mkdirSync(TMPDIR)
    const branches = cloneInto(folder, options)
    const env = {...process.env, TMPDIR, CLI, COUNT, SETUP: `echo >> "$COUNT"; ${options.setup}`, GATE: options.gate}
    const startMs = performance.now()
    // `times` ends with the user and system time of all the processes that the shell has waited for.
    const args = ['-ec', `{ ${script}; } >&2; times`, 'bench', ...branches]
    const times = execFileSync('bash', args, {cwd: folder, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity})
    const wallS = (performance.now() - startMs) / 1000
    git(folder, 'diff', '--quiet', 'main', branches.at(-1) ?? '')
    const spans = [...times.matchAll(/(\d+)m([\d.,]+)s/g)].slice(-2)
    const cpuS = spans.reduce((sum, [, min, s = '']) => sum + 60 * Number(min) + Number(s.replace(',', '.')), 0)
    return {wallS, cpuS, setups: readFileSync(COUNT, 'utf8').length}
  } finally {
    rmSync(scratch, {recursive: true, force: true})
  }
}

function medianOf(samples: Sample[]): Sample {
  const median = (key: keyof Sample): number =>
    samples.map(each => each[key]).sort((a, b) => a - b)[Math.floor(samples.length / 2)] ?? NaN
  return {wallS: median('wallS'), cpuS: median('cpuS'), setups: median('setups')}
}

function main(options: Options): void {
  const ways = [
    {name: 'A shell loop', script: LOOP},
    ...options.maxPrefixes.map(count => ({name: `The train, \`--max-prefixes ${count}\``, script: trainWith(count)}))
  ].map(way => ({...way, samples: [] as Sample[]}))
  // This fills the package manager's cache, so that whichever goes first does not pay for the downloads.
  sample('git merge -q "${!#}"; sh -c "$SETUP"; git checkout -q -f "$1"; sh -c "$SETUP"', options)
  for (let round = 0; round < options.rounds; round++)
    for (const {script, samples} of ways) samples.push(sample(script, options))
  const loop = medianOf(ways[0]?.samples ?? [])
  const rows = ways.map(({name, samples}) => {
    const {wallS, cpuS, setups} = medianOf(samples)
    const cell = (seconds: number, of: number): string => `${seconds.toFixed(1)} s (${(seconds / of).toFixed(2)})`
    return [name, String(setups), cell(wallS, loop.wallS), cell(cpuS, loop.cpuS)]
  })
  console.log(table([`On ${availableParallelism()} cores`, 'Installs', 'Time', 'CPU time'], rows))
}

new Command('bench:local')
  .requiredOption('--repo <dir>', 'a clone of the project, which is only read', path => resolve(path))
  .option('--rev <commit>', 'the last commit to replay', 'HEAD')
  .requiredOption('--setup <command>', 'installs the dependencies')
  .requiredOption('--gate <command>', 'runs the tests, which must pass on every commit')
  .option('--branches <n>', 'how many commits to replay', wholeNumber, 10)
  .option('--rounds <n>', 'how many times to measure; the medians are shown', wholeNumber, 1)
  .option('--max-prefixes <list>', 'the trains to measure, such as 2,5', text => text.split(',').map(wholeNumber), [5])
  .action(main)
  .parse()
