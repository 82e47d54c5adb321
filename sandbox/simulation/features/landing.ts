import {MINUTE} from '../agenda.js'
import {FREEZE_LABEL} from '../check-landings.js'
import {LABEL} from '../people.js'
import type {Feature} from '../site.js'

/** The ways to land, and the person who looks into a freeze. */
export const landing: Feature = {
  plan(plan, {random}) {
    plan.landVia = random.chance(0.3) ? 'push' : 'api'
    plan.method = plan.landVia === 'push' ? 'merge' : random.pick(['merge', 'squash', 'rebase'] as const)
    plan.verify = random.chance(0.35) ? 'batch' : 'each'
    plan.reruns = random.chance(0.15) ? 2 : 1
    plan.policy['max-prefixes'] = random.pick([1, 2, 3, 5, 5])
    plan.policy['delete-branches'] = random.chance(0.3)
    plan.policy.dashboard = random.chance(0.5)
    if (random.chance(0.15)) plan.policy.order = 'strict'
  },

  start({world, repo, plan, controller}) {
    if (plan.landVia === 'api' && world.random.chance(0.4)) repo.protect('main', {requiredChecks: [LABEL]})
    world.every(4 * MINUTE, () => {
      for (const issue of repo
        .issues()
        .filter(({labels, state}) => labels.includes(FREEZE_LABEL) && state === 'open')) {
        issue.close()
        world.note('the freeze is lifted')
        controller.wake()
      }
    })
  }
}
