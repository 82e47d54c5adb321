import {SECOND} from '../agenda.js'
import type {Feature} from '../site.js'

const SHARED = 'shared.md'
const LINES = 9

/** Pull requests: sound, broken, broken only together, and in conflict. They arrive in a burst or one by one. */
export const pulls: Feature = {
  plan(plan) {
    plan.files[SHARED] = Array.from({length: LINES}, (_, index) => `line ${index}\n`).join('')
  },

  start({world, repo, people}) {
    const {random, agenda} = world
    const arrive = (): void => {
      const text = random.pick(['sound', 'sound', 'sound', 'sound', 'sound', 'sound', 'bug', 'clash'])
      const lines = repo.file(SHARED)?.split('\n') ?? []
      const edited = lines.with(random.between(0, LINES - 1), `edit ${people.changes.length}`).join('\n')
      const change = people.open(text, {files: random.chance(0.25) ? {[SHARED]: edited} : {}})
      if (random.chance(0.2)) people.push(change, text)
      const comments = ['/train add', `/train add ${change.pull.headSha}`, '/train add --priority']
      const comment = random.chance(0.3) ? random.pick(comments) : undefined
      const head = change.pull.headSha
      const ask = (): unknown => change.pull.headSha === head && people.ask(change, comment)
      agenda.after(random.pick([0, 0, 5, 60]) * SECOND, ask)
    }
    const burst = random.between(0, 4)
    for (let count = 0; count < burst; count++) agenda.after(0, arrive)
    for (let count = random.between(burst < 2 ? 2 : 0, 3); count > 0; count--) world.sometime(arrive)
  }
}
