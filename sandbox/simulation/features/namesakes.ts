/** A required check that fails in a workflow, and later passes under the same name in another CI. */
import {MINUTE, SECOND} from '../agenda.js'
import {defaultPlan, workflowText} from '../plan.js'
import {Site, type Feature} from '../site.js'

export const namesakes: Feature = {
  start({world}) {
    if (!world.strikes('failed check has a namesake', 0.08)) return
    const files = {'.github/workflows/audit.yml': workflowText(['audit'], {on: ['pull_request']})}
    const {repo, people, ci} = new Site(world, {...defaultPlan(), files}, 'acme/audited')
    repo.protect('main', {requiredChecks: ['audit']})
    const change = people.open('sound')
    for (const run of repo.runs({workflow: 'audit.yml'})) run.finish('failure')
    world.agenda.after(30 * SECOND, () => {
      repo.setCheck(change.pull.headSha, 'audit', 'success')
      people.ask(change)
    })
    world.agenda.after(5 * MINUTE, () => people.withdraw(change, pull => pull.close()))
    world.observers.push(() => {
      if (ci.trials.some(({commit}) => repo.file(change.file, commit)))
        world.violate('failure-hidden', `#${change.pull.number} was let into the line`)
    })
  }
}
