/** A broken base, a declared fixer that fails, and then a good one. Nobody repairs that file while the good one waits. */
import {MINUTE} from '../agenda.js'
import type {Feature, Site} from '../site.js'

const BROKEN = 'lib/stubborn.txt'
const GOOD = 'sound fix'
const DECLARE = '/train add --fixes-base'

export function isLeftToFixer({people}: Site, path: string): boolean {
  return (
    path === BROKEN &&
    people.changes.some(change => people.standing(change) && [...change.heads.values()].includes(`${GOOD}\n`))
  )
}

export const fixers: Feature = {
  start({world, repo, people}) {
    const declare = (text: string, repairs: boolean): void => {
      const change = people.open(text, {files: repairs ? {[BROKEN]: 'repaired\n'} : {}})
      change.isSpared = true
      people.ask(change, DECLARE)
    }
    world.sometime(() => {
      if (!world.strikes('failing fixer', 0.2)) return
      repo.commit('main', {[BROKEN]: 'bug\n'}, {as: 'admin'})
      declare('bug', world.random.chance(0.5))
      world.agenda.after(world.random.between(0, 2) * MINUTE, () => declare(GOOD, true))
    })
  }
}
