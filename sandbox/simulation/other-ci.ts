/** A CI outside Actions, which builds the branches that the train pushes and reports a check for each job of a gate. */
import type {BuildHandle, OtherCiHandle} from '../handles/other-ci.js'
import {HOUR, MINUTE, SECOND} from './agenda.js'
import {CANARY, type Outcome} from './ci.js'
import type {GatePlan} from './plan.js'
import type {Site} from './site.js'

export class OtherCi {
  private readonly handle: OtherCiHandle
  private seen = 0
  private readonly filtersUntilMs: number

  constructor(
    private readonly site: Site,
    private readonly gates: GatePlan[]
  ) {
    const {world} = site
    this.filtersUntilMs = world.strikes('branches not built for a while', 0.3) ? world.nowMs + 2 * HOUR : 0
    const reports = world.random.pick(['statuses', 'check-runs'] as const)
    this.handle = site.repo.installCi('builder', {checks: [], reports})
  }

  notice(): void {
    const {world} = this.site
    const builds = this.handle.builds()
    for (const build of builds.slice(this.seen)) {
      const isTrains = build.branch.startsWith('train-prefix/')
      const isBuilt = isTrains && !this.skipsEntry(build) && !world.strikes('push not built', 0.04)
      for (const gate of this.gates) {
        // Of a pull request's own build, only the names of its checks matter.
        if (!isTrains) for (const job of gate.jobs) build.report(`${gate.name}/${job}`, 'success')
        else if (isBuilt) this.begin(gate, build)
      }
    }
    this.seen = builds.length
  }

  /** For two hours the CI's filter of branches lets through those of the base alone, and none of an entry. */
  private skipsEntry({branch}: BuildHandle): boolean {
    return this.site.world.nowMs < this.filtersUntilMs && !branch.includes('/base-')
  }

  private begin(gate: GatePlan, build: BuildHandle): void {
    const {world, ci, controller} = this.site
    const {random, agenda} = world
    const outcome: Outcome = {
      gate,
      commit: build.sha,
      requestedAtMs: world.github.hub.now(),
      isGreen: false,
      culprits: [],
      isUnlucky: false
    }
    ci.builds.push(outcome)
    const passed = new Set<string>()
    const end = (job: string): void => {
      const {failed} = job === 'test' ? ci.test(outcome) : {failed: job === CANARY ? [job] : []}
      build.report(`${gate.name}/${job}`, failed.length > 0 ? 'failure' : 'success')
      world.note(`${build.branch} ${gate.name}/${job}: ${failed.join() || 'passes'}`)
      if (failed.length === 0) passed.add(job)
      if (gate.jobs.every(each => each === CANARY || passed.has(each))) ci.pass(outcome)
      controller.runEnded()
    }
    for (const job of gate.jobs) {
      // Nothing tells the train that a late check is to come on the base alone, so there it is less late.
      const latestMs = build.branch.includes('/base-') ? 50 * SECOND : 4 * MINUTE
      const isLate = job === 'test' && world.strikes('check appears late', 0.3)
      agenda.after(random.between(2 * SECOND, isLate ? latestMs : 15 * SECOND), () => {
        build.report(`${gate.name}/${job}`, 'pending')
        if (job !== CANARY && world.strikes('build hangs', 0.02)) ci.fail(outcome, true)
        else agenda.after(random.between(15, 70) * SECOND, () => end(job))
      })
    }
  }
}
