/** A pull request's own run that starts after a force push to the base, and yet tests the commit which that removed. */
import {MINUTE} from '../agenda.js'
import {defaultPlan, gatePlan} from '../plan.js'
import {Site, type Feature} from '../site.js'

export const staleMerges: Feature = {
  start({world}) {
    if (!world.strikes('test merge stale', 0.1)) return
    const on = {workflow_dispatch: null, pull_request: {types: ['labeled']}}
    const gate = {...gatePlan('ci'), policy: {'reuse-pr-run': true}, workflow: {on}}
    const {repo, people} = new Site(world, {...defaultPlan(), gates: [gate], waits: false}, 'acme/stale')
    const from = repo.sha()
    repo.commit('main', {'lib/mistake.txt': 'sound\n'}, {as: 'admin'})
    const change = people.open('sound', {from})
    repo.push('main', from, {force: true, as: 'admin'})
    change.pull.label('run-ci')
    world.agenda.after(2 * MINUTE, () => people.ask(change, '/train add'))
  }
}
