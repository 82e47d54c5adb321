import {MINUTE} from '../agenda.js'
import {isTrain} from '../logins.js'
import {hasLanded} from '../moves.js'
import type {Feature, Site} from '../site.js'

const patchOf = (version = ''): number => Number(version.split('.')[2])

const MANIFEST = 'app.toml'
/** Another key ends in `version`, and at first has the same value. */
const manifest = (version = ''): string =>
  `[tools]\nmin-version = "1.0.0"\n\n[package]\nversion = "${version.trim()}"\n`

/** A change that no stamp can be given without losing what it wrote. Its author gives up in the end. */
function openUnstampable(site: Site): void {
  const {world, repo, people} = site
  const files: Record<string, string> = world.random.chance(0.5)
    ? {VERSION: '2.0.0-rc.1\n'}
    : {[MANIFEST]: `[dependency]\nversion = "7.0.0"\n\n${repo.file(MANIFEST)}`}
  const change = people.open('sound', {files})
  change.isSpared = true
  people.ask(change)
  world.observers.push(() => hasLanded(site, change) && world.violate('value-overwritten', Object.keys(files).join()))
  world.every(5 * MINUTE, () => {
    if (world.isHealed && people.standing(change)) people.withdraw(change, pull => pull.comment('/train remove'))
  })
}

/** Each landing has the next version and its own fragment, whoever drops out and whatever is pushed in between. */
export const stamps: Feature = {
  plan(plan, {random}) {
    if (plan.landVia !== 'push' || !random.chance(0.5)) return
    const versions = [{file: 'VERSION'}, {file: MANIFEST, pattern: 'version = "{version}"'}]
    plan.policy.stamp = {versions, changelog: 'CHANGELOG.md', fragments: 'changes', heading: '## {version} ({date})'}
    Object.assign(plan.files, {VERSION: '1.0.0\n', [MANIFEST]: manifest('1.0.0'), 'CHANGELOG.md': '# Changes\n'})
  },

  start(site) {
    const {world, repo, plan, people} = site
    if (!plan.policy.stamp) return
    if (world.random.chance(0.5)) world.sometime(() => openUnstampable(site))
    for (const name of ['one', 'two']) {
      const files = {[`changes/${name}.md`]: `- ${name}\n`}
      world.sometime(() => people.ask(people.open(world.random.pick(['sound', 'sound', 'bug']), {files})))
    }
    let seen = 0
    world.observers.push(() => {
      const moves = repo.model.activity.slice(seen)
      seen += moves.length
      for (const {ref, actor, before, after} of moves) {
        const log = ref === 'refs/heads/main' && isTrain(actor.login) ? repo.log(after) : []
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
          if (repo.file(MANIFEST, sha) !== manifest(version)) world.violate('manifest-wrong', sha)
          const isLeft = (path: string): boolean => path.startsWith('changes/') && !repo.file(path, parents[0])
          const lines = repo.file('CHANGELOG.md', sha)?.match(/^- .*/gm) ?? []
          if (repo.paths(sha).some(isLeft) || new Set(lines).size < lines.length) world.violate('fragment-wrong', sha)
        }
      }
    })
  }
}
