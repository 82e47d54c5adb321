import {HOUR, MINUTE} from './agenda.js'
import {dearest, type Cost} from './check-cost.js'
import {FEATURES} from './features/index.js'
import {connectNetwork} from './network.js'
import {defaultPlan} from './plan.js'
import {Site} from './site.js'
import {World, type Mode, type Violation} from './world.js'

/** Once faults stop, the hourly tick and a few holds must be enough. */
const RECOVERY_MS = 8 * HOUR
/** A train that loses its state before every tick may never come to rest, so it is watched for this long. */
const WATCH_MS = HOUR

export interface Played {
  faults: Record<string, number>
  landed: number
  ticks: number
  requests: number
  worst: Cost
  violations: Violation[]
  trace: string[]
}

async function play(world: World, forMs: number): Promise<void> {
  const untilMs = world.nowMs + forMs
  while (world.violations.length === 0 && (await world.agenda.step(untilMs))) {
    world.github.hub.catchUp()
    for (const {ci, controller, checker} of world.sites) {
      checker.landings.observe()
      ci.notice()
      controller.notice()
      checker.costs.observe()
    }
  }
}

async function recover(world: World): Promise<void> {
  const {loseState} = world.mode
  const outstanding = (): string[] => world.sites.flatMap(({checker}) => checker.outstanding())
  const deadlineMs = world.nowMs + (loseState ? WATCH_MS : RECOVERY_MS)
  world.isHealed = true
  world.note('the faults stop')
  for (const heal of world.healers) heal()
  do await play(world, 5 * MINUTE)
  while (world.violations.length === 0 && world.nowMs < deadlineMs && outstanding().length > 0)
  if (world.violations.length > 0) return
  const debts = loseState ? world.sites.flatMap(({checker}) => checker.landings.unfrozenRaces()) : outstanding()
  for (const debt of debts) world.violate(debt.slice(0, debt.indexOf(':')), debt.slice(debt.indexOf(':') + 2))
}

/**
 * Plays one seed: faults for a while, checked at every step, and then none until the train has come to rest.
 */
export async function simulate(seed: number, mode: Mode = {}): Promise<Played> {
  const world = new World(seed, mode)
  try {
    const plan = defaultPlan()
    for (const feature of FEATURES) feature.plan?.(plan, world)
    world.note(JSON.stringify({...plan, files: undefined}))
    const site = new Site(world, plan)
    for (const feature of FEATURES) feature.start?.(site)
    connectNetwork(world)
    for (let count = world.random.between(0, 8); count > 0; count--)
      world.sometime(() => world.random.pick(world.upsets)?.())
    await play(world, world.faultsForMs)
    await recover(world)
    world.github.verify()
  } catch (error) {
    world.violate('simulation-failed', error instanceof Error ? String(error.stack) : String(error))
  }
  const {faults, violations, trace, sites, github} = world
  const sum = (count: (site: Site) => number): number => sites.reduce((total, site) => total + count(site), 0)
  const [landed, ticks] = [sum(({checker}) => checker.landings.count), sum(({controller}) => controller.ticks)]
  const worst = dearest(sites.map(({checker}) => checker.costs.worst))
  return {faults, landed, ticks, worst, requests: github.requests.length, violations, trace}
}
