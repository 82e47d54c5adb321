import {MINUTE, SECOND} from '../agenda.js'
import {hasLanded} from '../moves.js'
import type {Feature} from '../site.js'

/** A pull request that depends on another, and is often asked for first. Its author, no writer, may drop the line. */
export const dependencies: Feature = {
  start(site) {
    const {world, people, controller} = site
    const {random, agenda} = world
    if (!random.chance(0.25)) return
    const needed = people.open(random.pick(['sound', 'sound', 'sound', 'bug']))
    const dependant = people.open('sound', {body: `Depends-On: #${needed.pull.number}`})
    dependant.pull.model.author = world.github.hub.account('reader')
    for (const change of [dependant, needed]) agenda.after(random.between(0, 120) * SECOND, () => people.ask(change))

    let wishesAtEdit = Infinity
    // A writer who asks after the edit stands behind the description as it is then.
    const isBound = (): boolean => dependant.wishes.length <= wishesAtEdit
    const isMet = (): boolean => needed.pull.state === 'merged' || hasLanded(site, needed)
    world.upset('dependency dropped by no writer', () => {
      if (wishesAtEdit < Infinity || dependant.pull.state !== 'open') return undefined
      wishesAtEdit = dependant.wishes.length
      return people.withdraw(dependant, pull => pull.edit({body: ''}, {as: 'reader'}))
    })
    world.observers.push(() => {
      if (hasLanded(site, dependant) && isBound() && !isMet())
        world.violate('dependency-passed', `#${dependant.pull.number} landed before #${needed.pull.number}`)
    })
    world.every(5 * MINUTE, () => {
      if (!world.isHealed || !people.standing(dependant) || !isBound()) return
      if (isMet()) controller.wake()
      else if (!people.standing(needed)) people.withdraw(dependant, pull => pull.comment('/train remove'))
    })
  }
}
