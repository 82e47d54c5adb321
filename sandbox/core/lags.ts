/** What GitHub shows of a write for a while after it. Every lag here is off until its quirk is set. */
import {mergeBase} from './git.js'
import type {Hub, Quirks} from './hub.js'
import {tipOf, type Comment, type Issue, type IssueEvent, type Pull, type Status} from './model.js'

export const SLIM_LIMIT_MS = 15 * 60_000
const TEST_MERGE_LIFE_MS = 12 * 3_600_000

/** A GitHub on an ordinary day. Assign it to `github.quirks`. */
export const LAGS = {
  labelFilterLagMs: 15_000,
  labelEventLagMs: 3000,
  statusLagMs: 2000,
  staleTestMerges: true,
  commentTimesDiffer: true,
  graphqlWorkMax: 5,
  pushFailsEvery: 7,
  slimJobsAreKilled: true
} as const satisfies Partial<Quirks>

const isYounger = (hub: Hub, {writtenAtMs}: {writtenAtMs: number}, lagMs: number): boolean =>
  hub.clock.now() - writtenAtMs < lagMs

/** The labels and the state by which a list that is filtered by label finds an issue: those of a moment ago. */
export function asIndexed({repo: {hub}, labels, state, events}: Issue): Pick<Issue, 'labels' | 'state'> {
  const indexed = {labels, state}
  for (const {event, label} of events.filter(each => isYounger(hub, each, hub.quirks.labelFilterLagMs)).reverse()) {
    if (event === 'labeled') indexed.labels = indexed.labels.filter(other => other !== label)
    if (event === 'unlabeled' && label) indexed.labels = [...indexed.labels, label]
    if (event === 'closed' || event === 'reopened') indexed.state = event === 'closed' ? 'open' : 'closed'
  }
  return indexed
}

/** A label comes and goes before its event shows. */
export function shownEvents({repo: {hub}, events}: Issue): IssueEvent[] {
  return events.filter(each => !each.label || !isYounger(hub, each, hub.quirks.labelEventLagMs))
}

/** Until a status counts for a rule, the one before it does. */
export function countsYet(hub: Hub, status: Status): boolean {
  return !isYounger(hub, status, hub.quirks.statusLagMs)
}

export function updatedAtOf(hub: Hub, {createdAt, editedAt}: Comment): number {
  return editedAt ?? createdAt + (hub.quirks.commentTimesDiffer ? 1000 : 0)
}

/** The old test merge, if GitHub would go on using it: the head and the merge base are the same, and it is not too old. */
export function keptTestMerge(pull: Pull): string | undefined {
  const {git, hub} = pull.repo
  const [old, base] = [git.refs().get(`refs/pull/${pull.number}/merge`), tipOf(pull.repo, pull.base)]
  if (!hub.quirks.staleTestMerges || !old || !base) return undefined
  const {parents, committer} = git.commit(old)
  const [oldBase = '', oldHead] = parents
  const isKept =
    oldHead === pull.headSha &&
    mergeBase(git, oldBase, oldHead) === mergeBase(git, base, oldHead) &&
    hub.now() - committer.timeMs < TEST_MERGE_LIFE_MS
  return isKept ? old : undefined
}
