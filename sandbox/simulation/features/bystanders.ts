import type {Feature, Site} from '../site.js'
import {isMainMerge} from './bases.js'

/** A branch that must outlive its landing, and a pull request into it that nobody has asked for. */
function keepBranch({world, repo, people}: Site): void {
  const change = people.open('sound')
  change.isSpared = true
  const {head} = change.pull
  const isShared = world.random.chance(0.6)
  if (isShared) repo.push('release', 'main')
  else repo.protect(head, {})
  const backport = isShared ? repo.openPull({head, base: 'release'}) : undefined
  const followUp = repo.openPull({head: 'follow-up', base: head, files: {'follow-up.md': 'later\n'}})
  world.sometime(() => people.ask(change))
  world.observers.push(() => {
    if (backport?.state === 'closed') world.violate('bystander-closed', `#${backport.number}`)
    if (followUp.base !== head || followUp.state !== 'open') world.violate('bystander-moved', `#${followUp.number}`)
  })
}

/** A pull request that GitHub shows as blocked and merges all the same. It must land, but never in mid-span. */
function showBlocked(site: Site): void {
  const {world, repo, plan, people, ci} = site
  const [ahead, blocked] = [people.open('sound'), people.open('sound')]
  blocked.isSpared = true
  world.github.quirks.shownAsBlocked = [blocked.pull.number]
  world.sometime(() => [ahead, blocked].forEach(change => people.ask(change)))
  const inMidSpan = new WeakSet<object>()
  world.observers.push((request, step) => {
    const {path, status} = request
    if (step.site !== site || !isMainMerge(site, request) || status !== 200) return
    if (inMidSpan.has(step) && path.endsWith(`/${blocked.pull.number}/merge`))
      world.violate('span-risked', `#${blocked.pull.number}`)
    if (plan.gates.every(gate => ci.isGreen(gate, repo.sha()))) inMidSpan.delete(step)
    else inMidSpan.add(step)
  })
}

/** What a landing could do to other people. */
export const bystanders: Feature = {
  start(site) {
    const {plan, world} = site
    if (plan.policy['delete-branches'] && world.random.chance(0.5)) keepBranch(site)
    if (plan.landVia === 'api' && plan.verify === 'batch' && world.random.chance(0.4)) showBlocked(site)
  }
}
