import {mergeBase} from '../../core/git.js'
import {MINUTE} from '../agenda.js'
import {failuresIn} from '../content.js'
import type {Feature, Site} from '../site.js'
import {isLeftToFixer} from './fixers.js'
import {replaceTip} from './purges.js'

const ADMIN = {as: 'admin'}

/** Takes the last commit off the base, unless a pull request was branched from it. */
function forcePush(site: Site, file: string): string | false {
  const {repo, people} = site
  const isBuiltOn = people.changes.some(
    ({pull}) => pull.state !== 'merged' && mergeBase(repo.model.git, pull.headSha, repo.sha()) === repo.sha()
  )
  return !isBuiltOn && replaceTip(site, file)
}

/** Pushes past the train. Whoever finds the base red repairs it, at first perhaps by a pull request. */
export const base: Feature = {
  start(site) {
    const {world, repo, plan, controller, people} = site
    let pushes = 0
    let mayAsk = world.random.chance(0.5)
    const file = (): string => `${world.random.pick(plan.folders)}/outside-${++pushes}.txt`
    world.upset('outside push', () => repo.commit('main', {[file()]: 'sound\n'}, ADMIN))
    world.upset('outside push breaks the base', () => repo.commit('main', {[file()]: 'bug\n'}, ADMIN))
    world.upset('force push', () => forcePush(site, file()))
    world.every(9 * MINUTE, () => {
      const broken = plan.gates
        .flatMap(gate => failuresIn(site, gate, repo.sha()))
        .flatMap(({files}) => files)
        .filter(path => !isLeftToFixer(site, path))
      if (broken.length === 0) return
      const files = Object.fromEntries(broken.map(path => [path, 'repaired\n']))
      if (mayAsk) {
        mayAsk = false
        return people.ask(people.open('sound', {files}), world.random.pick([undefined, '/train add --fixes-base']))
      }
      repo.commit('main', files, ADMIN)
      world.note('the base is repaired')
      controller.wake()
    })
  }
}
