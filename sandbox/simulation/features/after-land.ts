import {SECOND} from '../agenda.js'
import {isTrain} from '../logins.js'
import {workflowText} from '../plan.js'
import type {Feature} from '../site.js'

const DEPLOY = 'deploy.yml'

/** A workflow that must be dispatched at least once after the last landing. */
export const afterLand: Feature = {
  plan(plan, {random}) {
    if (!random.chance(0.4)) return
    plan.policy['after-land'] = [DEPLOY]
    plan.files[`.github/workflows/${DEPLOY}`] = workflowText(['deploy'])
  },

  start({world, repo, plan, checker}) {
    if (!plan.policy['after-land']) return
    world.observers.push(({path}) => {
      if (!path.includes(DEPLOY)) return
      world.agenda.after(SECOND, () => repo.runs({workflow: DEPLOY, status: 'active'}).forEach(run => run.finish()))
    })
    checker.debts.push(() => {
      const last = repo.model.activity.findLast(({ref, actor}) => ref === 'refs/heads/main' && isTrain(actor.login))
      const isKept = last && repo.model.git.isAncestor(last.after, repo.sha())
      const isOwed = isKept && !repo.runs({workflow: DEPLOY}).some(({model}) => model.createdAt >= last.at)
      return isOwed && `after-land-lost: ${last.after} was never deployed`
    })
  }
}
