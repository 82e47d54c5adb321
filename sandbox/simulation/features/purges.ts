/** Force pushes that take off the base a commit which pull requests still hold. */
import {commitsBetween} from '../../core/git.js'
import {MINUTE, SECOND} from '../agenda.js'
import {indexOfRequest} from '../people.js'
import type {Feature, Site} from '../site.js'

const ADMIN = {as: 'admin'}

function holdsRemoved({repo}: Site, head: string, {before, after}: {before: string; after: string}): boolean {
  const {git} = repo.model
  return commitsBetween(git, [after], before).some(commit => git.isAncestor(commit, head))
}

/** Replaces the last commit of the base by one with this file. That ends the wishes for heads which hold what is gone. */
export function replaceTip(site: Site, file: string): string | false {
  const {world, repo, people} = site
  const [tip, parent] = repo.log()
  if (!tip || !parent) return false
  const after = repo.commit('main', {[file]: 'sound\n'}, {...ADMIN, from: parent.sha, force: true})
  const ended = people.changes
    .filter(({pull}) => pull.state === 'open')
    .flatMap(({wishes}) => wishes.filter(({head}) => holdsRemoved(site, head, {before: tip.sha, after})))
  const end = (): void => ended.forEach(wish => (wish.withdrawnAt ??= world.moment()))
  // The train may never have seen the old tip. Then it cannot know before GitHub's log does.
  const {activityLagMs} = world.github.quirks
  if (activityLagMs > 0) world.agenda.after(activityLagMs + MINUTE, end)
  else end()
  return after
}

/** The train may end a request for a force push only if one has removed a commit of that head. */
function checkRefusals(site: Site): void {
  const {world, repo, people} = site
  world.observers.push(({route, path, body, status}, step) => {
    const [, request = '', head = ''] =
      /"kind":"outcome","request":"([^"]+)","head":"(\w+)","reason":"base-rewritten"/.exec(String(body.body)) ?? []
    if (!head || step.site !== site || !route.startsWith('POST') || status !== 201) return
    const forced = repo.model.activity.filter(({ref, type}) => ref === 'refs/heads/main' && type === 'force_push')
    if (!forced.some(push => holdsRemoved(site, head, push))) world.violate('blame-unproved', `${head} lost no commit`)
    const wishes = people.changes.find(({pull}) => path.endsWith(`/issues/${pull.number}/comments`))?.wishes ?? []
    const answered = indexOfRequest(wishes, request)
    for (const wish of wishes.slice(0, answered + 1)) wish.answer ??= 'base-rewritten'
  })
}

/** Someone leaks a secret, a pull request is branched from that and asked for, and an admin takes the commit off. */
export const purges: Feature = {
  start(site) {
    const {world, repo, plan, people, controller} = site
    const {random, agenda} = world
    let leaks = 0
    checkRefusals(site)
    world.upset('commit leaked', () => {
      const folder = random.pick(plan.folders)
      const number = ++leaks
      if (number > 2) return undefined
      const leak = repo.commit('main', {[`${folder}/leak-${number}.txt`]: 'sound\n'}, ADMIN)
      const change = people.open('sound')
      people.ask(change)
      agenda.after(random.pick([0, 5, 20, 40]) * SECOND, () => {
        // Two pull requests that share the removed commit would leave the later one waiting for the earlier.
        const isShared = people.changes.some(
          other => other !== change && repo.model.git.isAncestor(leak, other.pull.headSha)
        )
        if (isShared || repo.sha() !== leak || !world.tryTo(() => replaceTip(site, `${folder}/purge-${number}.txt`)))
          return
        world.count('leaked commit purged', leak)
        controller.wake()
        if (random.chance(0.3)) agenda.after(3 * MINUTE, () => people.ask(change))
      })
      return leak
    })
  }
}
