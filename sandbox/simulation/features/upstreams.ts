import {MINUTE} from '../agenda.js'
import {trainComments} from '../logins.js'
import {followMoves} from '../moves.js'
import type {Feature} from '../site.js'

const PIN = 'lib.lock'
const LOCK = 'all.lock'

/** Both places of the pin, below that of another dependency whose name ends in the same way. */
const pinned = (commit = ''): Record<string, string> => ({
  [PIN]: `${commit}\n`,
  [LOCK]: `zlib = ${'f'.repeat(40)}\nlib = ${commit}\n`
})

/** A pull request that needs one of another repository, which a person pushes to and in the end squashes. */
export const upstreams: Feature = {
  plan(plan, {random}) {
    if (!random.chance(0.2)) return
    const others = [{file: LOCK, pattern: 'lib = {commit}'}]
    plan.policy.upstreams = {'acme/lib': {file: PIN, 'also-in': others, preview: random.chance(0.6)}}
    Object.assign(plan.files, pinned('0'.repeat(40)))
  },

  start(site) {
    const {world, repo, plan, people, controller, checker} = site
    if (!plan.policy.upstreams) return
    const lib = world.github.createRepo('acme/lib', {private: false, files: {'lib.md': 'old\n'}})
    const upstream = lib.openPull({head: 'new', files: {'lib.md': 'new\n'}})
    const change = people.open('sound', {body: 'Depends-On: acme/lib#1', files: pinned(upstream.headSha)})
    followMoves(site, change, [PIN, LOCK])
    people.ask(change)

    let approvedHead: string | undefined
    const given = new Set<string>()
    world.every(MINUTE, () => {
      const comments = trainComments(change.pull).map(({body}) => body)
      const goAhead = comments
        .join()
        .match(/\/train add --set \w+/g)
        ?.at(-1)
      if (!goAhead || given.has(goAhead) || !people.standing(change)) return
      given.add(goAhead)
      approvedHead = upstream.headSha
      people.ask(change, goAhead)
    })
    world.upset(
      'upstream pushed to',
      () => upstream.state === 'open' && upstream.commit({'lib.md': `${world.nowMs}\n`})
    )
    const merge = (): void => {
      if (world.tryTo(() => upstream.merge('squash')) === undefined) world.agenda.after(MINUTE, merge)
      else controller.wake()
    }
    world.sometime(merge)
    world.observers.push(() => {
      for (const commit of [...change.heads.keys()].flatMap(head => checker.landings.landed.get(head) ?? [])) {
        for (const [path, text] of Object.entries(pinned(upstream.mergeSha)))
          if (repo.file(path, commit) !== text) world.violate('pin-wrong', `${path} in ${commit}`)
        if (approvedHead !== upstream.headSha) world.violate('no-go-ahead', commit)
      }
    })
  }
}
