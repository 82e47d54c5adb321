/** A release branch with a train of its own in the same workflow, and a branch that has none. */
import type {LoggedRequest} from '../../api/traffic.js'
import type {PullHandle} from '../../handles/issue.js'
import {isTrain, trainComments} from '../logins.js'
import {LABEL} from '../people.js'
import type {Feature, Site} from '../site.js'

export const RELEASE = 'stable/1'
const UNSERVED = 'legacy'

/** Whether a request merges a pull request of the default branch's train, which is the one that other features judge. */
export function isMainMerge({repo}: Site, {route, path}: LoggedRequest): boolean {
  const isOfRelease = ({base, number}: PullHandle): boolean => base === RELEASE && path.endsWith(`/${number}/merge`)
  return route.endsWith('/merge') && !repo.pulls().some(isOfRelease)
}

const outcomesOn = (pull: PullHandle): string[] =>
  trainComments(pull).flatMap(({body}) => /"kind":"outcome".*?"reason":"([\w-]+)"/.exec(body)?.[1] ?? [])

/** Only the train writes to these two branches, so nothing excuses an untested tree there. */
function checkMoves({world, repo, plan, ci}: Site): void {
  let seen = repo.model.activity.length
  world.observers.push(() => {
    for (const {ref, after, actor} of repo.model.activity.slice(seen)) {
      if (!isTrain(actor.login)) continue
      if (ref === `refs/heads/${UNSERVED}`) world.violate('not-asked-for', `${after} is on ${UNSERVED}`)
      if (ref === `refs/heads/${RELEASE}` && !plan.gates.every(gate => ci.isGreen(gate, after)))
        world.violate('untested-tree', `${after} on ${RELEASE}`)
    }
    seen = repo.model.activity.length
  })
}

export const bases: Feature = {
  plan(plan, world) {
    // Other features have gates that share a concurrency group or build only main, and files that only main is to change.
    const isPlain =
      plan.gates.every(({workflow}) => !/concurrency|branches/.test(JSON.stringify(workflow))) && !plan.policy.stamp
    if (isPlain && world.strikes('several bases', 0.5)) plan.policy.bases = ['main', 'master', 'stable/*']
  },

  start(site) {
    const {world, repo, plan, controller, checker} = site
    if (!plan.policy.bases) return
    const requests: PullHandle[] = []
    for (const base of [RELEASE, UNSERVED]) {
      repo.push(base, 'main')
      const file = `${world.random.pick(plan.folders)}/for-${base.replace('/', '-')}.txt`
      const pull = repo.openPull({head: `for-${base}`, base, files: {[file]: 'sound\n'}})
      world.sometime(() => {
        if (world.random.chance(0.5)) pull.label(LABEL)
        else pull.comment('/train add')
        world.note(`#${pull.number} is asked for on ${base}`)
        requests.push(pull)
        controller.wake()
      })
      checker.debts.push(() => {
        const outcomes = outcomesOn(pull)
        const name = `#${pull.number} for ${base}`
        if (repo.file(file) !== undefined) return `not-asked-for: ${name} is on the default branch`
        if (outcomes.length > 1) return `write-repeated: ${name} was told twice`
        if (outcomes.length > 0 && outcomes.includes('no-train') !== (base === UNSERVED))
          return `wrong-answer: ${name} was told ${outcomes.join()}`
        const isSettled = pull.state === 'merged' || (outcomes.length > 0 && !pull.labels.includes(LABEL))
        return requests.includes(pull) && !isSettled && `liveness: ${name} has neither landed nor been answered`
      })
    }
    checkMoves(site)
  }
}
