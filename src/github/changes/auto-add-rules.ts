/** Judges a pull request by the policy's `auto-add` and `block-labels`. */
import type {AutoAddGrounds} from '../../messages/comments.js'
import {matchesLabel} from '../../policy/patterns.js'
import type {AutoAdd, Policy} from '../../policy/policy.js'
import type {Reason} from '../../train/model.js'
import {STATUS_CONTEXT} from '../names.js'
import {findApproval, type IsWriter} from '../pulls/approvals.js'
import type {Push} from '../pulls/marker.js'
import type {Pull, TimelineItem} from '../pulls/queries.js'
import {checksOf} from '../pulls/reader.js'
import type {RequestHistory} from '../pulls/request-history.js'

/** What can be had of a hundred pull requests at once. */
export type Glimpse = Pick<Pull, 'isDraft' | 'isCrossRepository' | 'headRefOid' | 'author' | 'labels'> & {
  latestOpinionatedReviews: {state: string; commit: {oid: string} | null}[] | null
}

const isSame = (a: string | undefined, b: string): boolean => a?.toLowerCase() === b.toLowerCase()
const carries = ({labels}: Pick<Pull, 'labels'>, label: string): boolean => labels.some(({name}) => isSame(name, label))

/** As under `bots`, a bot may be named without its `[bot]`. */
const isNamed = (login: string, {authors}: AutoAdd): boolean =>
  authors.some(name => isSame(name, login) || isSame(`${name}[bot]`, login))

const lastEventOf = ({timelineItems}: Pull, label: string): TimelineItem | undefined =>
  timelineItems.nodes.findLast(item => isSame(item.label?.name, label))

export function findBlockLabel({labels}: Pick<Pull, 'labels'>, {blockLabels = []}: Policy): Reason | undefined {
  const label = labels.find(({name}) => blockLabels.some(pattern => matchesLabel(pattern, name)))
  return label && {code: 'blocked-by-label', detail: label.name}
}

/** Whether the conditions hold as far as a glimpse shows. It does not show who met them, or when. */
export function mayQualify(pull: Glimpse, policy: Policy): boolean {
  const rule = policy.autoAdd
  if (!rule || pull.isCrossRepository || pull.isDraft || findBlockLabel(pull, policy)) return false
  const isApproved = (pull.latestOpinionatedReviews ?? []).some(
    ({state, commit}) => state === 'APPROVED' && commit?.oid === pull.headRefOid
  )
  return (
    (isApproved || !rule.approved) &&
    rule.labels.every(label => carries(pull, label)) &&
    (rule.authors.length === 0 || isNamed(pull.author, rule))
  )
}

/** A label shows before its event does. */
export function lacksLabelEvent(pull: Pull, {labels}: AutoAdd): boolean {
  return labels.some(label => carries(pull, label) && lastEventOf(pull, label)?.__typename !== 'LabeledEvent')
}

/** Whether someone has removed or unlabelled the pull request since this head first came. */
export const wasWithdrawn = ({withdrawnAtMs}: RequestHistory, {firstAtMs}: Push): boolean => withdrawnAtMs >= firstAtMs

/** Whether the train has put this head out under another pull request. A status stays with its commit. */
export function wasPutOutElsewhere(pull: Pull, {last}: RequestHistory): boolean {
  const status = checksOf(pull).findLast(({name, state}) => state && name.toLowerCase() === STATUS_CONTEXT)
  return !last && ['FAILURE', 'ERROR'].includes(status?.state ?? '')
}

export type Judgement =
  /** `by` answers for the request. */
  | {grounds: AutoAddGrounds; by: string; metAtMs: number; unmet?: undefined}
  /** The key of the first condition that does not hold. */
  | {unmet: string}

/**
 * `push` brought the head that is judged, which is the first of `heads`. The others are what the train has made of it.
 * An approval or a label counts only if it is newer than that push and than the pull request's last change of course.
 * GitHub may show an old approval as one of a new head, and within one second the order is unknown.
 */
export async function judge(
  pull: Pull,
  rule: AutoAdd,
  {heads, push, history}: {heads: readonly string[]; push: Push; history: RequestHistory},
  isWriter: IsWriter
): Promise<Judgement> {
  const afterMs = Math.max(push.atMs, history.redirectedAtMs)
  const author = rule.authors.length > 0 ? pull.author : undefined
  if (author) {
    const isPusher = isNamed(author, rule) && push.by === author
    if (!isPusher || !(author.endsWith('[bot]') || (await isWriter({id: pull.id, by: author}))))
      return {unmet: 'authors'}
  }
  const approval = rule.approved ? await findApproval(pull, heads, ({atMs}) => atMs > afterMs, isWriter) : undefined
  if (rule.approved && !approval) return {unmet: 'approved'}
  const labels: (AutoAddGrounds['labels'][number] & {atMs: number})[] = []
  for (const name of rule.labels) {
    const event = carries(pull, name) ? lastEventOf(pull, name) : undefined
    const isNew = event?.__typename === 'LabeledEvent' && event.createdAt > afterMs
    if (!isNew || !(await isWriter({id: event.id, by: event.actor}))) return {unmet: `labels: ${name}`}
    labels.push({name, by: event.actor, atMs: event.createdAt})
  }
  const acts = [push, ...labels, ...(approval ? [approval] : [])]
  const metAtMs = Math.max(...acts.map(({atMs}) => atMs))
  // With `authors` alone, the push is all that speaks for today's target.
  if (metAtMs <= history.redirectedAtMs) return {unmet: 'authors'}
  return {grounds: {approver: approval?.by, labels, author}, by: (acts.at(-1) ?? push).by, metAtMs}
}

/** Why a request that `auto-add` made, and that covers the head, stands no longer. It also sees what raced with its record. */
export async function findLapse(
  pull: Pull,
  history: RequestHistory,
  {autoAdd: rule}: Policy,
  isWriter: IsWriter
): Promise<Reason | undefined> {
  const {auto, sha = ''} = history.active ?? {}
  if (!auto) return undefined
  if (wasWithdrawn(history, auto.push)) return {code: 'withdrawn'}
  if (!rule) return {code: 'auto-add-lapsed'}
  const {unmet} = await judge(pull, rule, {heads: [sha, pull.headRefOid], push: auto.push, history}, isWriter)
  return unmet ? {code: 'auto-add-lapsed', detail: unmet} : undefined
}
