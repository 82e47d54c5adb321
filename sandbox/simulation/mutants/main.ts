import {execFile} from 'node:child_process'
import {mkdirSync, mkdtempSync, readFileSync, rmSync} from 'node:fs'
import {join} from 'node:path'
import {fileURLToPath} from 'node:url'
import {Command} from 'commander'
import {build} from 'esbuild'
import type {Report} from '../main.js'
import {commandLine, wholeNumber} from '../options.js'
import type {Violation} from '../world.js'
import {MUTANTS, type Mutant} from './mutants.js'

const PROJECT = fileURLToPath(new URL('../../../', import.meta.url))

function patched(path: string, patches: Mutant['patches']): string {
  let source = readFileSync(path, 'utf8')
  for (const [file, from, to] of patches.filter(([file]) => join(PROJECT, 'src', file) === path)) {
    const parts = source.split(from)
    if (parts.length !== 2) throw new Error(`src/${file} has "${from}" ${parts.length - 1} times. Update mutants.ts.`)
    source = parts.join(to)
  }
  return source
}

/** Bundles the simulation. The source is patched as it is read, and never on disk. */
async function bundle(outfile: string, patches: Mutant['patches']): Promise<void> {
  await build({
    entryPoints: [join(PROJECT, 'sandbox/simulation/main.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    logLevel: 'error',
    plugins: [
      {
        name: 'patch',
        setup: on => on.onLoad({filter: /\.ts$/}, ({path}) => ({contents: patched(path, patches), loader: 'ts'}))
      }
    ]
  })
}

function play(
  file: string,
  {faults, loseState, gates = 'workflow'}: Mutant,
  firstSeed: number,
  seeds: number
): Promise<Report> {
  const args = [
    file,
    '--first-seed',
    firstSeed,
    '--seeds',
    seeds,
    '--faults',
    faults,
    '--gates',
    gates,
    '--bail',
    '--json'
  ]
  if (loseState) args.push('--lose-state')
  return new Promise((resolve, reject) =>
    execFile(process.execPath, args.map(String), (_, stdout, stderr) =>
      stdout ? resolve(JSON.parse(stdout) as Report) : reject(new Error(stderr))
    )
  )
}

/** The first violation of the expected rule. A seed that breaks only another is passed over. */
async function firstCatch(file: string, mutant: Mutant, seeds: number): Promise<Violation | undefined> {
  for (let first = 1; first <= seeds;) {
    const report = await play(file, mutant, first, seeds + 1 - first)
    const noticed = report.violations.find(({rule}) => mutant.rule.split('|').includes(rule))
    if (noticed) return noticed
    first += report.seeds
  }
  return undefined
}

const {seeds, only} = commandLine<{seeds: number; only: string}>(
  new Command('simulate:mutants')
    .description('Takes each safeguard out of the product in turn, and expects the simulation to notice.')
    .option('--seeds <count>', 'how many seeds to try for each', wholeNumber(1), 300)
    .option('--only <text>', 'only the safeguards whose description has this text', '')
)
const chosen = MUTANTS.filter(({without}) => without.includes(only))
// Two folders deep in the project, as the engine is, so that a bundle finds the packages and the actions.
mkdirSync(join(PROJECT, '.cache'), {recursive: true})
const folder = mkdtempSync(join(PROJECT, '.cache', 'mutants-'))
const [sound, mutated] = [join(folder, 'sound.js'), join(folder, 'mutated.js')]
let caught = 0
try {
  await bundle(sound, [])
  for (const mutant of chosen) {
    await bundle(mutated, mutant.patches)
    const noticed = await firstCatch(mutated, mutant, seeds)
    // The catch is the mutant's doing only if the product itself passes that seed.
    const isFair = noticed && (await play(sound, mutant, noticed.seed, 1)).violations.length === 0
    const {seed, rule} = noticed ?? {}
    if (isFair) caught++
    console.log(
      `${isFair ? 'caught' : 'MISSED'}  without ${mutant.without}: ${rule ? `${rule} in seed ${seed}` : 'no violation'}`
    )
  }
} finally {
  rmSync(folder, {recursive: true})
}
console.log(`${caught} of ${chosen.length} caught.`)
if (caught === 0 || caught < chosen.length) process.exitCode = 1
