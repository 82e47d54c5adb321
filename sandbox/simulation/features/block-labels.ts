/** A label that holds a pull request, put on at any moment, and often just as it is about to land. */
import {SECOND} from '../agenda.js'
import type {Change} from '../people.js'
import type {Feature} from '../site.js'

const BLOCK = 'do-not-merge'

export const blockLabels: Feature = {
  plan(plan, world) {
    if (world.suffers('block label')) plan.policy['block-labels'] = [BLOCK]
  },

  start(site) {
    const {world, people, controller} = site
    const {random, agenda} = world
    const lift = (change: Change): void => {
      if (change.blockedAt === undefined) return
      change.pull.unlabel(BLOCK)
      change.blockedAt = undefined
      controller.wake()
    }
    const block = (): string | undefined => {
      const change = people.target()
      if (!change || change.blockedAt !== undefined) return undefined
      change.pull.label(BLOCK, {as: 'triager'})
      change.blockedAt = world.moment()
      agenda.after(random.pick([10, 120, 600]) * SECOND, () => lift(change))
      return `#${change.pull.number}`
    }
    world.upset('block label', block)
    // When `land` saves its intent it has read the line, so only its last look can see the label.
    world.observers.push(({route}, step) => {
      if (step.site === site && step.name === 'land' && route === 'git push' && world.strikes('block label', 0.05))
        agenda.after(0, block)
    })
  }
}
