import {MINUTE, SECOND} from '../agenda.js'
import {followMoves, hasLanded} from '../moves.js'
import {LABEL} from '../people.js'
import type {Feature} from '../site.js'

const SCAFFOLD = 'scaffold.md'

/** A child that removes a file of its parent, which GitHub's own merge brings back after a squash. */
export const stacks: Feature = {
  start(site) {
    const {world, repo, people} = site
    const {random, agenda} = world
    if (!random.chance(0.25)) return
    const parent = people.open(random.pick(['sound', 'sound', 'sound', 'bug']), {files: {[SCAFFOLD]: 'for now\n'}})
    const child = people.open('sound', {base: parent.pull.head, files: {[SCAFFOLD]: null}})
    for (const change of [parent, child]) {
      // By hand, a merge or a push would change what the other one is, and the checker would not know.
      change.isSpared = true
      agenda.after(random.between(0, 30) * SECOND, () => people.ask(change))
    }
    followMoves(site, child, [SCAFFOLD, parent.file])
    world.upset('stack loses its bottom', () => {
      if (!people.standing(parent) || !parent.pull.labels.includes(LABEL)) return undefined
      agenda.after(random.between(0, 120) * SECOND, () => people.ask(parent))
      return people.withdraw(parent, pull => pull.unlabel(LABEL))
    })
    world.observers.push(() => {
      const name = `#${child.pull.number}`
      if (child.pull.state === 'closed') world.violate('child-closed', name)
      if (hasLanded(site, child) && !hasLanded(site, parent)) world.violate('dependency-passed', name)
    })
    site.checker.debts.push(() => {
      const {mergeSha} = child.pull
      // Only the state knows that a parent was squashed. Without it, the merge that GitHub makes is tested and lands.
      const isForgotten = Object.keys(world.faults).some(kind => kind.startsWith('state '))
      return !isForgotten && mergeSha !== undefined && repo.file(SCAFFOLD, mergeSha) && `removal-undone: ${mergeSha}`
    })
    world.every(5 * MINUTE, () => {
      const isStranded = !people.standing(parent) && parent.pull.state === 'open'
      if (world.isHealed && isStranded && people.standing(child))
        people.withdraw(child, pull => pull.comment('/train remove'))
    })
  }
}
