import type {Interception, LoggedRequest} from '../api/traffic.js'
import {MINUTE, SECOND} from './agenda.js'
import type {Step, World} from './world.js'

const SECONDARY = 'You have exceeded a secondary rate limit.'
/** Of a fault on one call. Writes are fewer than reads and matter more, and those of a landing most. */
const ODDS = {read: 0.003, write: 0.012, landing: 0.08}

function isOfLanding({route, body}: LoggedRequest): boolean {
  const refs = ((body.updates ?? []) as {ref: string}[]).map(({ref}) => ref)
  return route.endsWith('/merge') || body.state === 'success' || refs.includes('refs/heads/main')
}

function faultsOn(world: World): Record<string, Interception> {
  const die = (): Promise<never> => {
    world.step?.kill()
    return new Promise(() => undefined)
  }
  return {
    'death before a call': {before: die},
    'death after a call': {after: die},
    '5xx': {fail: 503},
    'connection dropped': {fail: 'drop'},
    '5xx after the effect': {failAfter: 502},
    'reply lost': {failAfter: 'drop'},
    'body cut short': {failAfter: 'cut'},
    'secondary rate limit': {fail: {status: 403, message: SECONDARY, headers: {'retry-after': '45'}}},
    'secondary rate limit with no hint': {fail: {status: 429, message: SECONDARY}}
  }
}

/** Puts time, faults and other people's doings between the steps and GitHub. */
export function connectNetwork(world: World): void {
  const {github, random} = world
  const faults = faultsOn(world)
  const chosen = new WeakMap<LoggedRequest, string | undefined>()
  let downUntilMs = 0
  const choose = (request: LoggedRequest): string | undefined => {
    if (!world.isHealed && world.nowMs < downUntilMs) return '5xx'
    const odds = isOfLanding(request) ? ODDS.landing : request.write ? ODDS.write : ODDS.read
    const isApi = request.kind === 'rest' || request.kind === 'graphql'
    return Object.keys(faults).find(kind => (isApi || !kind.includes('rate limit')) && world.strikes(kind, odds))
  }
  world.upset('GitHub is down', () => {
    downUntilMs = world.nowMs + random.between(20 * SECOND, 3 * MINUTE)
    return 'for a while'
  })
  github.intercept(request => Boolean(chosen.set(request, choose(request))), {
    times: Infinity,
    async before(request) {
      const step = world.step as Step
      // The narrow races are around a landing, where chance alone would seldom put anything.
      const odds = isOfLanding(request) ? 0.2 : step.name === 'land' ? 0.03 : 0.004
      if (random.chance(odds)) world.agenda.after(0, () => random.pick(world.upsets)?.())
      await step.task.wait(random.between(50, 500))
    },
    after(request) {
      const fault = chosen.get(request)
      if (request.write || fault) world.note(`  ${describe(request)} ${request.status} ${fault ?? ''}`)
      for (const observer of world.observers) observer(request, world.step as Step)
    }
  })
  for (const [kind, fault] of Object.entries(faults))
    github.intercept(request => chosen.get(request) === kind, {...fault, times: Infinity})
}

function describe({method, path, kind, route, body}: LoggedRequest): string {
  const updates = ((body.updates ?? []) as {ref: string; after?: string}[]).map(
    ({ref, after}) => (after ? '' : ':') + ref
  )
  const what = kind === 'rest' ? `${method} ${path.replace(/^\/repos\/[^/]+\/[^/]+/, '')}` : route
  return [what, ...updates, body.ref, body.state].filter(word => typeof word === 'string').join(' ')
}
