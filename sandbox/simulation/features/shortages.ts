import {Quirks} from '../../core/hub.js'
import {MINUTE} from '../agenda.js'
import type {Feature} from '../site.js'

/** Other workflows use up the hour's requests, or the storage for artifacts. */
export const shortages: Feature = {
  start({world}) {
    const {github, random} = world
    const restore = (): unknown =>
      Object.assign(github.quirks, {artifactQuotaFull: false, rateLimit: new Quirks().rateLimit})
    world.healers.push(restore)
    world.upset('artifact quota full', () => {
      github.quirks.artifactQuotaFull = true
      world.agenda.after(random.between(1, 4) * MINUTE, restore)
      return 'for a while'
    })
    world.upset('primary rate limit', () => {
      const used = github.requests.filter(({counted, kind}) => counted && kind === 'rest').length
      github.quirks.rateLimit = used + random.between(1, 15)
      world.agenda.after(random.between(1, 4) * MINUTE, restore)
      return `at ${github.quirks.rateLimit}`
    })
  }
}
