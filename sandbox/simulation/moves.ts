import {changedPaths, mergeBase} from '../core/git.js'
import {trainComments} from './logins.js'
import type {Change} from './people.js'
import type {Site} from './site.js'

interface Marker {
  kind?: string
  from?: string
  to?: string
}

const markersOn = ({pull}: Change): Marker[] =>
  trainComments(pull).map(({body}) => JSON.parse(/^<!-- merge-train (\{.*?\}) -->/.exec(body)?.[1] ?? '{}') as Marker)

export const hasLanded = ({checker}: Site, {heads}: Change): boolean =>
  [...heads.keys()].some(head => checker.landings.landed.has(head))

/** The paths that a head changes, beyond what the base has had. */
function pathsOf({repo}: Site, head: string): string[] {
  const {git, activity} = repo.model
  const tips = activity.filter(({ref}) => ref === 'refs/heads/main').map(({after}) => after)
  const tip = tips.findLast(each => git.isAncestor(each, head)) ?? mergeBase(git, repo.sha(), head)
  return changedPaths(git, tip, head)
}

/** A wish carries over to a head that the train has announced and made, if that brings in nothing but `allowed`. */
export function followMoves(site: Site, change: Change, allowed: string[]): void {
  const {world} = site
  const {pull, heads, wishes} = change
  // A tick that dies before it saves one move makes the next start from the head before it.
  const origins = new Map<string | undefined, string | undefined>()
  const originOf = (head: string | undefined): string | undefined => origins.get(head) ?? head
  world.observers.push(() => {
    const move = heads.has(pull.headSha) ? undefined : markersOn(change).find(({to}) => to === pull.headSha)
    const text = heads.get(move?.from ?? '')
    if (move && text !== undefined) {
      const strays = pathsOf(site, pull.headSha).filter(path => ![change.file, ...allowed].includes(path))
      if (strays.length > 0) world.violate('head-moved', `#${pull.number} was given ${strays.join()}`)
      heads.set(pull.headSha, text)
      origins.set(pull.headSha, originOf(move.from))
      for (const wish of wishes) if (originOf(wish.head) === originOf(move.from)) wish.head = pull.headSha
      world.note(`#${pull.number} is moved to ${pull.headSha.slice(0, 7)}`)
    }
  })
}
