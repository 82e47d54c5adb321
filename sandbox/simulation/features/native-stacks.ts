import {MINUTE, SECOND} from '../agenda.js'
import type {Reading} from '../checker.js'
import {trainComments} from '../logins.js'
import {followMoves, hasLanded} from '../moves.js'
import {LABEL, type Change} from '../people.js'
import {Random} from '../random.js'
import type {Feature, Site} from '../site.js'

const OVERTAKEN = 'asynchronous merge is overtaken'

/** Merges take their time, and steps die while they do. A race is excused for as long as the merge is in GitHub's hands. */
function mergeInBackground({world, repo, checker}: Site): void {
  const {hub, quirks} = world.github
  const looked = {pulls: 0, refs: 0}
  quirks.asyncMergeMs = world.strikes('asynchronous merge is slow') ? world.random.between(30, 200) * SECOND : SECOND
  // So late that the train lets other entries land first.
  if (world.strikes(OVERTAKEN, 0.5)) quirks.asyncMergeMs = world.random.between(15, 30) * MINUTE
  world.observers.push(({kind, route}, step) => {
    if (step.site.repo !== repo) return
    if (kind === 'graphql') looked.pulls = world.moment()
    if (route === 'git refs') looked.refs = world.moment()
    if (!route.endsWith('/merge-async')) return
    const {pulls, refs} = looked
    const reading = (moment: number): Reading => ({moment, atMs: world.nowMs})
    hub.later(quirks.asyncMergeMs, () =>
      checker.landings.observe(undefined, {pulls: reading(pulls), refs: reading(refs), isLate: true})
    )
    if (world.strikes('death during an asynchronous merge', 0.3)) world.agenda.after(0, () => step.kill())
  })
}

const wasDropped = ({pull}: Change): boolean =>
  trainComments(pull).some(({body}) => body.includes('"reason":"head-changed"'))

/** One of GitHub's own stacks. It merges in the background, and then GitHub rebases the rest. */
export const nativeStacks: Feature = {
  start(site) {
    const {world, repo, plan, people, checker} = site
    // Few seeds have a stack. A fault that is asked for by name must not depend on that.
    const hasStack = world.mode.faults?.test(OVERTAKEN) || new Random(`${world.seed} native stacks`).chance(0.2)
    if (plan.landVia !== 'api' || !hasStack) return
    const bottom = people.open('sound')
    const middle = people.open(world.random.pick(['sound', 'sound', 'sound', 'bug']), {base: bottom.pull.head})
    const top = people.open('sound', {base: middle.pull.head})
    const stack = [bottom, middle, top]
    repo.stack(...stack.map(({pull}) => pull))
    mergeInBackground(site)
    let isWithdrawn = false
    for (const change of stack.toReversed()) {
      change.isSpared = true
      followMoves(site, change, [middle.file])
      people.ask(change)
    }
    world.observers.push(({route}) => {
      // The train keeps asking for a merge that is wanted, so only a withdrawn one lets the others pass soon.
      if (!route.endsWith('/merge-async') || world.github.quirks.asyncMergeMs < 15 * MINUTE || isWithdrawn) return
      isWithdrawn = true
      world.agenda.after(MINUTE, () => {
        people.withdraw(bottom, pull => pull.comment('/train remove'))
        people.ask(people.open('sound'))
      })
    })
    world.upset('top of a native stack pushed to', () => {
      if (top.pull.state !== 'open') return undefined
      people.push(top, 'sound')
      return `#${top.pull.number}`
    })
    world.observers.push(() => {
      const landed = stack.map(change => hasLanded(site, change))
      if (landed.lastIndexOf(true) >= landed.filter(Boolean).length)
        world.violate('dependency-passed', `a native stack landed as ${landed.join()}`)
    })
    checker.debts.push(() => {
      // Only the state knows which head a request covered before GitHub's rebase.
      const isForgotten = Object.keys(world.faults).some(kind => /^state |all jobs/.test(kind))
      const lost = stack.find(change => change.pushedAt === undefined && wasDropped(change))
      return !isForgotten && lost && `request-lost: #${lost.pull.number} was put out for GitHub's own rebase`
    })
    const slowUntilMs = world.nowMs + 120 * MINUTE
    world.every(5 * MINUTE, () => {
      // Like every fault, this one ends. Where the train's status is required, so late a merge finds it taken back.
      if (isWithdrawn && world.nowMs > slowUntilMs) world.github.quirks.asyncMergeMs = SECOND
      const gap = stack.findIndex(change => change.pull.state === 'open' && !change.pull.labels.includes(LABEL))
      for (const change of world.isHealed && gap >= 0 ? stack.slice(gap + 1) : [])
        if (change.pull.labels.includes(LABEL)) people.withdraw(change, pull => pull.comment('/train remove'))
    })
  }
}
