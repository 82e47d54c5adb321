/**
 * A fix for a broken base, and a pull request on top of it that undoes the fix. The two together do not differ from the
 * base in the broken file, so CI that selects its tests by a diff passes them.
 */
import {MINUTE} from '../agenda.js'
import {followMoves} from '../moves.js'
import type {Feature} from '../site.js'

const BROKEN = 'lib/relapsing.txt'

export const relapses: Feature = {
  start(site) {
    const {world, repo, people, plan} = site
    if (!plan.gates.some(({selects}) => selects)) return
    world.sometime(() => {
      if (!world.strikes('fix undone by its child', 0.3)) return
      repo.commit('main', {[BROKEN]: 'bug\n'}, {as: 'admin'})
      const fix = people.open('sound', {files: {[BROKEN]: 'repaired\n'}})
      const child = people.open('relapse', {base: fix.pull.head, files: {[BROKEN]: 'bug\n'}})
      followMoves(site, child, [BROKEN, fix.file])
      for (const change of [fix, child]) {
        change.isSpared = true
        people.ask(change)
      }
      world.every(5 * MINUTE, () => {
        const isStranded = !people.standing(fix) && fix.pull.state === 'open'
        if (world.isHealed && isStranded && people.standing(child))
          people.withdraw(child, pull => pull.comment('/train remove'))
      })
    })
  }
}
