/** Another App, or another workflow with the train's own login, points a pull request elsewhere and back. */
import {SECOND} from '../agenda.js'
import type {Feature} from '../site.js'

export const botRetargets: Feature = {
  start({world, people, controller}) {
    const {random, agenda, github} = world
    const bots = ['brancher', 'github-actions'] as const
    for (const slug of bots) github.appToken(slug)
    world.upset('retargeted by a bot', () => {
      const change = people.target()
      if (change?.pull.base !== 'main') return undefined
      const {pull} = change
      const by = {as: `${random.pick(bots)}[bot]`}
      const name = people.withdraw(change, () => pull.retarget('elsewhere', by))
      agenda.after(random.pick([0, 10, 120]) * SECOND, () => {
        world.tryTo(() => pull.retarget('main', by))
        controller.wake()
        if (random.chance(0.4)) people.ask(change)
      })
      return name
    })
  }
}
