/** Checks that the train gets somewhere for what it spends: ticks, gate runs and requests, from one landing to the next. */
import type {Site} from './site.js'

export type Cost = Record<'ticks' | 'runs' | 'requests', number>

/** The most that a landing may cost. That covers the faults and the ejections since the one before. */
const COST_MAX: Cost = {ticks: 200, runs: 300, requests: 10_000}
/** On a base that stays red, runs go on at the pace of their back-off. Each may start a tick as it begins, fails and ends. */
const TICKS_A_RUN = 3

export const NO_COST: Cost = {ticks: 0, runs: 0, requests: 0}

function combine(a: Cost, b: Cost, by: (a: number, b: number) => number): Cost {
  return {ticks: by(a.ticks, b.ticks), runs: by(a.runs, b.runs), requests: by(a.requests, b.requests)}
}

export const dearest = (costs: Cost[]): Cost => costs.reduce((a, b) => combine(a, b, Math.max), NO_COST)

export class Costs {
  /** The most that any landing has cost. */
  worst = NO_COST
  private requests = 0
  private landings = 0
  private atLanding = NO_COST

  constructor(private readonly site: Site) {
    site.world.observers.push((_, step) => step.site === site && this.requests++)
  }

  /** Called after every event. A train that loses its state before every tick has no bound. */
  observe(): void {
    const {world, controller, ci, checker} = this.site
    const total = {ticks: controller.ticks, runs: ci.outcomes.length, requests: this.requests}
    const spent = combine(total, this.atLanding, (now, then) => now - then)
    this.worst = dearest([this.worst, spent])
    const limits = {...COST_MAX, ticks: Math.max(COST_MAX.ticks, TICKS_A_RUN * spent.runs)}
    for (const what of ['ticks', 'runs', 'requests'] as const)
      if (spent[what] > limits[what] && !world.mode.loseState)
        world.violate('unbounded', `more than ${limits[what]} ${what} without a landing`)
    if (checker.landings.count > this.landings) [this.landings, this.atLanding] = [checker.landings.count, total]
  }
}
