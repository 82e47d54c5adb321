/** The command that measures the controller's own cost: time, memory, requests and the size of its state. */
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {Command, Option} from 'commander'
import {delays} from './delays.js'
import {graphTicks} from './graph.js'
import {history} from './history.js'
import {flood, manyGates, matrix, openPulls} from './loads.js'
import {compare, pace} from './pace.js'
import {aged, idle, loaded} from './ticks.js'

interface Flags {
  inMemory: boolean
  files: number
  prs: number
  seed: number
  verify: 'each' | 'batch'
  landings: number
  folder: string
}

const PARTS: Record<string, (flags: Flags) => Promise<object>> = {
  idle,
  pace,
  delays,
  flaky: flags => compare('flaky', flags),
  agents: flags => compare('agents', flags),
  tick20: flags => loaded(flags, 20),
  tick200: flags => loaded(flags, 200),
  reach: flags => graphTicks(flags, 'reach'),
  packages: flags => graphTicks(flags, 'packages'),
  state: flags => aged(flags.landings),
  matrix: () => matrix(),
  gates: async () => ({together: await manyGates(0), apart: await manyGates(7)}),
  open: async () => ({none: await openPulls(0), many: await openPulls(2000)}),
  flood: () => flood(),
  commits20k: flags => history(flags, 20_000),
  commits200k: flags => history(flags, 200_000),
  stale: flags => history(flags, 20_000, 500)
}

await new Command('npm run -s bench:controller --')
  .description("Measures the controller's own cost on the stand-in, and prints a line of JSON for each part.")
  .argument('[parts...]', `any of ${Object.keys(PARTS).join(', ')}`, Object.keys(PARTS))
  .option('--in-memory', 'run the steps in this process: the same requests, and no time or memory figures', false)
  .option('--files <count>', 'files in the repository', Number, 20_000)
  .option('--prs <count>', 'pull requests for "pace", "flaky" and "agents"', Number, 100)
  .option('--seed <number>', 'their seed', Number, 1)
  .addOption(new Option('--verify <mode>', 'their policy').choices(['each', 'batch']).default('batch'))
  .option('--landings <count>', 'landings for "state"', Number, 10_000)
  .option('--folder <path>', 'where generated histories are kept', join(tmpdir(), 'merge-train-histories'))
  .action(async (parts: string[], flags: Flags, command: Command) => {
    for (const part of parts) {
      const measure = PARTS[part] ?? command.error(`There is no part "${part}".`)
      console.log(JSON.stringify({part, ...(await measure(flags))}))
    }
  })
  .parseAsync()
