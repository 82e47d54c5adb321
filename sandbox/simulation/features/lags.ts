/** Answers that are out of date or partial, and refusals that pass. Every seed has GitHub's usual lags, and some worse. */
import type {LoggedRequest} from '../../api/traffic.js'
import {MINUTE, SECOND} from '../agenda.js'
import type {Feature, Site} from '../site.js'
import type {Step} from '../world.js'

/** The most that each kind of stale answer is given. */
const WORST = {
  'stale run lists': ['runIndexLagMs', 10 * MINUTE],
  'new runs unseen': ['newRunLagMs', 25 * SECOND],
  'stale attempt after a rerun': ['staleReadsAfterRerun', 3],
  'cancelled runs stop late': ['cancelLagMs', 50 * SECOND],
  'artifacts listed late': ['artifactListLagMs', 3 * SECOND],
  'pull request refs late': ['pullRefLagMs', MINUTE],
  'merges marked late': ['markMergedLagMs', MINUTE],
  'label lists late': ['labelFilterLagMs', MINUTE],
  'label events late': ['labelEventLagMs', 25 * SECOND],
  'statuses count late': ['statusLagMs', 40 * SECOND],
  'replies partial': ['graphqlWorkMax', 3],
  'pushes logged late': ['activityLagMs', 40 * SECOND]
} as const

const isPartial = ({reply}: LoggedRequest): boolean => JSON.stringify(reply?.body ?? '').includes('RESOURCE_LIMITS')

/** What no lag excuses: passing a head twice for one merge, dropping edits, or holding an entry for a failure that passes. */
function checkPatience(site: Site): void {
  const {world, controller} = site
  const writes = new WeakMap<Step, LoggedRequest[]>()
  world.observers.push((request, step) => {
    if (step.site !== site || !request.write) return
    const earlier = writes.get(step) ?? []
    writes.set(step, [...earlier, request])
    if (!request.route.endsWith('/merge')) return
    const passes = earlier.filter(
      ({path, body, status, reply}) =>
        path.endsWith(`/statuses/${String(request.body.sha)}`) &&
        body.state === 'success' &&
        status === 201 &&
        !reply?.fault
    )
    if (passes.length > 1) world.violate('success-repeated', request.path)
  })
  controller.listeners.push((step, {exitCode, log}) => {
    const last = writes.get(step)?.findLast(({kind}) => kind === 'graphql')
    // With several bases, a step succeeds though one train has failed in it.
    if (exitCode === 0 && last && isPartial(last) && !/\[effect-failed]|::error::/.test(log))
      world.violate('notice-lost', `${step.name} left a partial mutation at that`)
    const hold = /^.*\bheld\b.*(commit_refs|Internal Server Error|"merge-train" is (pending|expected))/im.exec(log)
    if (hold) world.violate('held-for-lag', hold[0])
  })
}

export const lags: Feature = {
  start(site) {
    const {world} = site
    checkPatience(site)
    const {quirks} = world.github
    for (const [kind, [quirk, most]] of Object.entries(WORST)) {
      const usual = quirks[quirk]
      if (world.strikes(kind, 0.6)) quirks[quirk] = world.random.between(1, most)
      world.healers.push(() => (quirks[quirk] = usual))
    }
    if (world.strikes('pushes fail often', 0.6)) quirks.pushFailsEvery = world.random.between(2, 4)
    world.upset('base modified', () => String((quirks.baseModifiedRaces = world.random.between(1, 4))))
    world.upset('workflow check times out', () => String((quirks.workflowCheckTimeouts = world.random.between(1, 3))))
  }
}
