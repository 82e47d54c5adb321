/** Ticks so slow that they meet the 15 minutes of `ubuntu-slim`. */
import type {LoggedRequest} from '../../api/traffic.js'
import {SLIM_LIMIT_MS} from '../../core/lags.js'
import type {Job} from '../../core/model.js'
import {MINUTE, SECOND} from '../agenda.js'
import {CONTROLLER} from '../plan.js'
import type {Feature} from '../site.js'
import type {Step} from '../world.js'

const TIMER_MS = 30 * SECOND

const hasFailed = ({status, reply}: LoggedRequest): boolean =>
  status === 0 || status >= 500 || status === 403 || status === 429 || reply?.fault !== undefined

export const jobLimit: Feature = {
  start(site) {
    const {world, controller} = site
    const requests = new WeakMap<Job, LoggedRequest[]>()
    const slowed = new WeakSet<Job>()
    let slowFetchesLeft = 2
    world.observers.push((request, {job}) =>
      requests
        .set(job, requests.get(job) ?? [])
        .get(job)
        ?.push(request)
    )
    world.github.intercept('git fetch', {
      times: Infinity,
      async before() {
        const step = world.step as Step
        // The first fetch of a job is of the state's ref, which is tiny however large the repository.
        const hasAsked = requests.get(step.job)?.some(({kind}) => kind === 'rest')
        if (step.site !== site || !hasAsked || slowFetchesLeft === 0 || !world.strikes('fetch takes minutes', 0.03))
          return
        slowFetchesLeft--
        slowed.add(step.job)
        for (let leftMs = world.random.between(2, 16) * MINUTE; leftMs > 0; leftMs -= TIMER_MS) {
          await step.task.wait(TIMER_MS)
          await step.onTimer?.()
        }
      }
    })
    controller.listeners.push(({name, job}, {exitCode}) => {
      const made = requests.get(job) ?? []
      if (exitCode !== null || world.nowMs - job.startedAt < SLIM_LIMIT_MS || made.some(hasFailed)) return
      world.count('job killed at its limit')
      if (!made.some(({path}) => path.endsWith(`/${CONTROLLER}/dispatches`)))
        world.violate('no-successor', `${name} of ${job.run.id} was killed`)
      if (name === 'verdict' && !slowed.has(job))
        world.violate('waited-too-long', `verdict of ${job.run.id} was killed`)
    })
  }
}
