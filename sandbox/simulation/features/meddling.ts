import {SECOND} from '../agenda.js'
import {LABEL, type Change} from '../people.js'
import type {Feature} from '../site.js'

/** What people do to pull requests that are in the train. Often they ask again a little later. */
export const meddling: Feature = {
  start({world, repo, people, plan, ci}) {
    const {random} = world
    const upset = (kind: string, act: (change: Change) => unknown, undo?: (change: Change) => unknown): void =>
      world.upset(kind, () => {
        const change = people.target()
        if (!change || act(change) === false) return undefined
        if (random.chance(0.6)) {
          world.agenda.after(random.pick([0, 10, 120]) * SECOND, () => {
            world.tryTo(() => undo?.(change))
            people.ask(change)
          })
        }
        return `#${change.pull.number}`
      })
    repo.push('elsewhere', 'main')
    world.observers.push(({route, status}, step) => {
      if (step.site.repo !== repo || !route.endsWith('/merge') || status !== 200) return
      if (plan.gates.every(gate => ci.isGreen(gate, repo.sha())) || !world.strikes('batch abandoned halfway', 0.6))
        return
      for (const change of people.changes.filter(each => !each.isSpared && people.standing(each)))
        world.agenda.after(0, () => world.tryTo(() => people.withdraw(change, pull => pull.close())))
    })
    upset('pull request pushed to', change => people.push(change, random.pick(['sound', 'sound', 'bug'])))
    upset(
      'pull request closed',
      change => people.withdraw(change, pull => pull.close()),
      ({pull}) => pull.state === 'closed' && pull.reopen()
    )
    upset(
      'pull request retargeted',
      change => change.pull.base === 'main' && people.withdraw(change, pull => pull.retarget('elsewhere')),
      ({pull}) => pull.state === 'open' && pull.retarget('main')
    )
    upset(
      'label removed',
      change => change.pull.labels.includes(LABEL) && people.withdraw(change, pull => pull.unlabel(LABEL))
    )
    upset('request withdrawn', change => people.withdraw(change, pull => pull.comment('/train remove')))
    upset('merged by hand', change => people.withdraw(change, pull => pull.merge(plan.method, {as: 'admin'})))
    upset('label set without the right', ({pull}) => !pull.labels.includes(LABEL) && pull.label(LABEL, {as: 'triager'}))
  }
}
