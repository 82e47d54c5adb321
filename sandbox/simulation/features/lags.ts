import {Quirks} from '../../core/hub.js'
import {MINUTE, SECOND} from '../agenda.js'
import type {Feature} from '../site.js'

/** The most that each kind of stale answer is given. */
const LAGS = {
  'stale run lists': ['runIndexLagMs', 10 * MINUTE],
  'new runs unseen': ['newRunLagMs', 25 * SECOND],
  'stale attempt after a rerun': ['staleReadsAfterRerun', 3],
  'artifacts listed late': ['artifactListLagMs', 3 * SECOND],
  'pull request refs late': ['pullRefLagMs', MINUTE],
  'merges marked late': ['markMergedLagMs', MINUTE],
  'label lists late': ['labelFilterLagMs', MINUTE],
  'pushes logged late': ['activityLagMs', 40 * SECOND]
} as const

/** Answers that are out of date, and refusals that pass. */
export const lags: Feature = {
  start({world}) {
    const {quirks} = world.github
    for (const [kind, [quirk, most]] of Object.entries(LAGS)) {
      if (world.strikes(kind, 0.6)) quirks[quirk] = world.random.between(1, most)
      world.healers.push(() => (quirks[quirk] = new Quirks()[quirk]))
    }
    world.upset('base modified', () => String((quirks.baseModifiedRaces = world.random.between(1, 4))))
    world.upset('workflow check times out', () => String((quirks.workflowCheckTimeouts = world.random.between(1, 3))))
  }
}
