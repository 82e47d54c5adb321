import {MINUTE} from '../agenda.js'
import {CONTROLLER} from '../plan.js'
import type {Feature} from '../site.js'

/** The shapes of the train's own workflow, and what people do to its runs. */
export const ticks: Feature = {
  plan(plan, world) {
    plan.separateJobs = world.random.chance(0.3)
    plan.waits = world.random.chance(0.7)
    plan.hasGroup = !world.strikes('ticks overlap', 0.6)
  },

  start({world, repo, controller}) {
    // A tick that dies is followed by none until something happens, which would leave most faults nothing to hit.
    world.every(2 * MINUTE, () => {
      if (!world.isHealed && repo.runs({workflow: CONTROLLER, status: 'active'}).length === 0) controller.wake()
    })
    world.upset('tick cancelled', () => {
      const [run] = repo.runs({workflow: CONTROLLER, status: 'in_progress'})
      run?.cancel()
      return run && String(run.id)
    })
    for (const which of ['all', 'failed'] as const) {
      world.upset(`tick rerun (${which} jobs)`, () => {
        const run = world.random.pick(repo.runs({workflow: CONTROLLER, status: 'completed'}).slice(-2))
        run?.rerun(which)
        return run && String(run.id)
      })
    }
  }
}
