/** Commands that get into a comment by an edit. */
import type {Comment} from '../../core/model.js'
import type {IssueHandle} from '../../handles/issue.js'
import {MINUTE, SECOND} from '../agenda.js'
import {FREEZE_LABEL} from '../check-landings.js'
import {trainComments} from '../logins.js'
import type {Change, Wish} from '../people.js'
import type {Feature, Site} from '../site.js'
import type {Step} from '../world.js'
import {isMainMerge} from './bases.js'

const isReplyTo = ({id}: Comment, body: string): boolean => body.includes(`"kind":"reply","to":${id},`)

const isAnswered = (thread: IssueHandle, comment: Comment): boolean =>
  trainComments(thread).some(({body}) => isReplyTo(comment, body))

const askedAtMs = ({pull: {model}}: Change, wish: Wish): number =>
  [...model.comments, ...model.events].find(({id}) => id === wish.id)?.createdAt ?? 0

/** Waits for the train's reply to a comment, and then acts once. */
function onceAnswered(site: Site, thread: IssueHandle, comment: Comment, act: () => void): void {
  site.world.agenda.after(20 * SECOND, () =>
    isAnswered(thread, comment) ? act() : onceAnswered(site, thread, comment, act)
  )
}

/** A writer edits a stop into a comment. Later they may ask again and touch up the stop, which must not count again. */
function editRemove(site: Site, change: Change): string {
  const {world, people} = site
  const {pull} = change
  const comment = pull.comment('One moment.')
  const name = people.withdraw(change, () => pull.editComment(comment, '/train remove'))
  const editedAtMs = world.github.hub.now()
  // Within one second GitHub shows no order, and the stop wins.
  world.agenda.after(SECOND, () => {
    for (const wish of change.wishes) if (askedAtMs(change, wish) <= editedAtMs) wish.withdrawnAt ??= world.moment()
  })
  if (world.random.chance(0.7)) {
    onceAnswered(site, pull, comment, () => {
      people.ask(change)
      // On a branch with no train the stop is declined, so a later edit is the first to be obeyed.
      if (trainComments(pull).some(({body}) => isReplyTo(comment, body) && body.includes('which has no train'))) return
      world.agenda.after(2 * SECOND, () => pull.editComment(comment, '/train remove\n\nA false alarm.'))
    })
  }
  return name
}

/** Nothing but a fixer may land between the edit and the closing of a freeze issue, and a second edit freezes nothing. */
function editFreeze(site: Site): string {
  const {world, repo, people, controller, checker} = site
  const thread = repo.openIssue('Release')
  const comment = thread.comment('One moment.')
  thread.editComment(comment, '/train freeze release')
  const editedAtMs = world.github.hub.now()
  const freezes = (): IssueHandle[] => repo.issues().filter(({labels}) => labels.includes(FREEZE_LABEL))
  // A step reads the comments once, so only one that reads them after the edit is bound by it.
  const bound = new WeakSet<Step>()
  world.observers.push((request, step) => {
    const {route, status, body} = request
    if (step.site !== site) return
    if (route.endsWith('/issues/comments') && status === 200 && world.nowMs > editedAtMs + 2 * SECOND) bound.add(step)
    if (route.endsWith('/issues') && String(body.body).includes('release, again'))
      world.violate('stop-repeated', `the freeze on #${thread.number} was obeyed twice`)
    const isLanding = isMainMerge(site, request) || JSON.stringify(body.updates ?? []).includes('"refs/heads/main"')
    if (!isLanding || !bound.has(step) || freezes().some(({model}) => (model.closedAt ?? 0) >= editedAtMs)) return
    const hasFixer = people.changes.some(({pull}) =>
      pull.comments('writer').some(each => each.body.includes('--fixes'))
    )
    if (!hasFixer) world.violate('landed-while-frozen', `in spite of the edit on #${thread.number}`)
  })
  checker.debts.push(() => !isAnswered(thread, comment) && `liveness: the edit on #${thread.number} has no reply`)
  onceAnswered(site, thread, comment, () =>
    world.agenda.after(5 * MINUTE, () => thread.editComment(comment, '/train freeze release, again'))
  )
  controller.wake()
  return `#${thread.number}`
}

export const edits: Feature = {
  start(site) {
    const {world, people, controller} = site
    const upset = (kind: string, body: string, as?: string): void =>
      world.upset(kind, () => {
        const pull = people.target()?.pull
        pull?.editComment(pull.comment('One moment.'), body, {as})
        controller.wake()
        return pull && `#${pull.number}`
      })
    world.github.appToken('tidier')
    upset('add edited in', '/train add')
    upset('remove edited in by no writer', '/train remove', 'tidier[bot]')
    world.upset('remove edited in', () => {
      const change = people.target()
      return change && editRemove(site, change)
    })
    let isFrozenOnce = false
    world.upset('freeze edited in', () => !isFrozenOnce && (isFrozenOnce = true) && editFreeze(site))
  }
}
