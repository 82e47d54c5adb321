/** A pull request from a fork, which is approved, asked for and pushed to in any order. */
import type {Review} from '../../core/model.js'
import {SECOND} from '../agenda.js'
import {LABEL, type Change} from '../people.js'
import type {Feature, Site} from '../site.js'

/** What is on a branch here runs with secrets. So no prefix may hold a text of the fork's that no writer has asked for. */
function checkPrefixes({world, repo}: Site, {file, heads, wishes}: Change): void {
  let seen = 0
  world.observers.push(() => {
    for (const {ref, after, type} of repo.model.activity.slice(seen)) {
      const isPrefix = ref.startsWith('refs/heads/train-prefix/') && type === 'branch_creation'
      const text = isPrefix ? repo.file(file, after) : undefined
      if (text !== undefined && !wishes.some(({head}) => heads.get(head) === text)) world.violate('fork-ran', ref)
    }
    seen = repo.model.activity.length
  })
}

/** Each returns false if it does not apply now. */
function actsOn({world, repo, people}: Site, change: Change): Record<string, () => unknown> {
  const {pull, file, heads} = change
  const root = repo.sha()
  /** A writer's approval of the present head, and whether it has been dismissed. */
  let approval: Review | undefined
  const replaceHead = (text: string, options: object): void => {
    heads.set(pull.commit({[file]: text}, options), text)
    change.pushedAt = world.moment()
    approval = undefined
  }
  const approve = (): unknown => !approval && (approval = pull.review())
  const ask = (): void => {
    if (approval?.state === 'APPROVED') people.ask(change, world.random.pick([undefined, '/train add']))
    else if (pull.labels.includes(LABEL)) pull.comment('/train add')
    else pull.label(LABEL)
  }
  const sameText = (): string => heads.get(pull.headSha) ?? ''
  const then = (first: () => unknown, second: () => unknown) => (): void => {
    first()
    second()
  }
  return {
    'approved, then asked for': then(approve, ask),
    'asked for, then approved': then(ask, approve),
    'approved by a bot': then(() => pull.review('APPROVED', {as: 'stamp[bot]'}), ask),
    'pushed to': then(() => replaceHead(`sound ${heads.size}\n`, {dateMs: 0}), ask),
    // GitHub carries an approval over these two.
    rebased: then(
      () => replaceHead(sameText(), {from: root, force: true, message: `Rebase ${heads.size}`, dateMs: 0}),
      ask
    ),
    updated: then(() => {
      world.github.clock.advance(SECOND)
      replaceHead(sameText(), {merge: root})
    }, ask),
    'approval dismissed': () =>
      approval?.state === 'APPROVED' && people.withdraw(change, () => pull.dismiss(approval as Review))
  }
}

export const forks: Feature = {
  plan(plan, world) {
    if (world.strikes('fork', 0.5)) plan.policy.forks = true
  },

  start(site) {
    const {world, repo, plan, people, controller} = site
    const {random, agenda} = world
    if (!plan.policy.forks) return
    world.github.appToken('stamp')
    const change = people.open(random.pick(['sound', 'sound', 'sound', 'bug']), {fork: repo.fork('reader')})
    change.isSpared = true
    checkPrefixes(site, change)
    for (const [index, [kind, act]] of Object.entries(actsOn(site, change)).entries()) {
      const play = (): string | false => {
        if (change.pull.state !== 'open' || act() === false) return false
        controller.wake()
        return `#${change.pull.number}`
      }
      world.upset(`fork ${kind}`, play)
      if (index === 0 && random.chance(0.6)) agenda.after(random.between(0, 60) * SECOND, play)
      else if (random.chance(0.3)) world.sometime(() => world.strikes(`fork ${kind}`) && play())
    }
  }
}
