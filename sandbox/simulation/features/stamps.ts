import {ACTIONS_BOT} from '../../core/runs.js'
import type {Feature} from '../site.js'

const patchOf = (version = ''): number => Number(version.split('.')[2])

/** Each landing has the next version and its own fragment, whoever drops out and whatever is pushed in between. */
export const stamps: Feature = {
  plan(plan, {random}) {
    if (plan.landVia !== 'push' || !random.chance(0.5)) return
    plan.policy.stamp = {versions: [{file: 'VERSION'}], changelog: 'CHANGELOG.md', fragments: 'changes'}
    Object.assign(plan.files, {VERSION: '1.0.0\n', 'CHANGELOG.md': '# Changes\n'})
  },

  start({world, repo, plan, people}) {
    if (!plan.policy.stamp) return
    for (const name of ['one', 'two']) {
      const files = {[`changes/${name}.md`]: `- ${name}\n`}
      world.sometime(() => people.ask(people.open(world.random.pick(['sound', 'sound', 'bug']), {files})))
    }
    let seen = 0
    world.observers.push(() => {
      const moves = repo.model.activity.slice(seen)
      seen += moves.length
      for (const {ref, actor, before, after} of moves) {
        const log = ref === 'refs/heads/main' && actor.login === ACTIONS_BOT ? repo.log(after) : []
        for (const {sha, parents} of log.slice(
          0,
          Math.max(
            0,
            log.findIndex(each => each.sha === before)
          )
        )) {
          const [version, previous] = [sha, parents[0]].map(commit => repo.file('VERSION', commit))
          if (patchOf(version) !== patchOf(previous) + 1)
            world.violate('version-wrong', `${previous} became ${version}`)
          const isLeft = (path: string): boolean => path.startsWith('changes/') && !repo.file(path, parents[0])
          const lines = repo.file('CHANGELOG.md', sha)?.match(/^- .*/gm) ?? []
          if (repo.paths(sha).some(isLeft) || new Set(lines).size < lines.length) world.violate('fragment-wrong', sha)
        }
      }
    })
  }
}
