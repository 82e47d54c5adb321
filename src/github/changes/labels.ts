/**
 * Keeps a pull request's label in step with its request. The request is replayed from the timeline, where a label's
 * event shows some time after the label, so nothing is concluded from a timeline that is behind.
 */
import type {Context} from '../../ports.js'
import type {Api} from '../api/client.js'
import {ifFailed, ifRefused} from '../api/errors.js'
import {markerIn} from '../pulls/marker.js'
import type {Pull, TimelineItem} from '../pulls/queries.js'
import {hasLabel, isLabel, labelledIn, type PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Requests} from './candidates.js'

/** Half a minute in all, which costs less than another tick. */
const READ_DELAYS_MS = [1000, 2000, 4000, 8000, 15_000]
/** This long after a pull request's last change, its timeline is taken as complete. */
const EVENT_LAG_MAX_MS = 3 * 60_000

const isLabelEvent = ({label}: TimelineItem): boolean => isLabel(label?.name)
const isOutcome = ({body = ''}: TimelineItem): boolean => markerIn(body)?.kind === 'outcome'

/** Whether the train has ended the request under which the state still has this pull request. */
function isAnswered({number, timelineItems}: Pull, {state}: Context): boolean {
  const request = state.entries.find(({id}) => id === String(number))?.request
  return timelineItems.nodes.some(({body = ''}) => {
    const marker = markerIn(body)
    return marker?.kind === 'outcome' && marker.request === request
  })
}

export class Labels {
  constructor(
    private readonly api: Api,
    private readonly pulls: PullReader,
    private readonly requests: Requests,
    private readonly writer: PullWriter
  ) {}

  /** Whether the timeline seems to lack the event by which the label has last come or gone. */
  isBehind(pull: Pull): boolean {
    if (pull.state !== 'OPEN' || this.api.nowMs() - pull.updatedAt > EVENT_LAG_MAX_MS) return false
    const items = pull.timelineItems.nodes
    const index = items.findLastIndex(isLabelEvent)
    if (hasLabel(pull) !== (items[index]?.__typename === 'LabeledEvent')) return true
    // The train takes the label off after an outcome, and someone may have put it back at once.
    const outcome = items.slice(index + 1).findLast(isOutcome)
    return hasLabel(pull) && outcome !== undefined && pull.updatedAt > outcome.createdAt
  }

  /** The labelled pull requests that have no request which counts, though one may be about to show. */
  async findUndecided(labelled: readonly Pull[], context: Context): Promise<number[]> {
    const undecided: number[] = []
    for (const pull of labelled.filter(each => this.isBehind(each)))
      if (!(await this.isAskedFor(pull, context).catch(ifFailed(() => true)))) undecided.push(pull.number)
    return undecided
  }

  /** Reads again those that `isBehind` picks, until it picks none or time is up. Returns the numbers that are left. */
  async waitForTimelines(
    numbers: readonly number[],
    isBehind = (pull: Pull): boolean => this.isBehind(pull)
  ): Promise<number[]> {
    const pick = (pulls: Pull[]): number[] => pulls.filter(isBehind).map(({number}) => number)
    let left = pick(await this.pulls.getOrFetch(numbers))
    for (const delayMs of READ_DELAYS_MS) {
      if (left.length === 0) break
      await this.api.sleep(delayMs)
      this.pulls.outdateSnapshot()
      left = pick(await this.pulls.fetch(left))
    }
    return left
  }

  /** Adds the label if the pull request, as it was read last, is asked for and lacks it. Returns whether it did. */
  async ensure(number: number, context: Context): Promise<boolean> {
    const pull = this.pulls.known.get(number)
    if (pull?.state !== 'OPEN' || hasLabel(pull) || this.isBehind(pull)) return false
    if (!(await this.isAskedFor(pull, context))) return false
    await this.writer.label(number)
    return true
  }

  /**
   * Waits for the events of new labels, and does for a tick that has died what `restore` would have done. Returns
   * whether some request is still undecided.
   */
  async catchUp(context: Context): Promise<boolean> {
    const snapshot = await this.pulls.snapshot()
    const labelled = new Set(labelledIn(snapshot))
    const undecided = await this.findUndecided(snapshot.asked, context)
    const gone = context.state.entries.map(({id}) => Number(id)).filter(id => !labelled.has(id))
    const answered = (await this.pulls.getOrFetch(gone))
      .filter(pull => isAnswered(pull, context))
      .map(({number}) => number)
    const left = await this.waitForTimelines([...undecided, ...answered])
    for (const number of answered) await this.ensure(number, context).catch(ifRefused(() => false))
    return undecided.some(number => left.includes(number))
  }

  /**
   * Puts back the labels that the train has taken off after a request which it had not seen. Once its own event shows,
   * the earlier ones do too. The outbox has the ejections of a step that died before it got here. Returns whether there were any.
   */
  async restore(context: Context): Promise<boolean> {
    const ejected = context.state.outbox.filter(({type}) => type === 'ejected').map(({id}) => Number(id))
    const removed = [...new Set([...this.writer.takeUnlabelled(), ...ejected])]
    const {identity} = await this.pulls.cachedSnapshot()
    const lacksOwnEvent = (pull: Pull): boolean => {
      const last = pull.timelineItems.nodes.findLast(isLabelEvent)
      const isShown = last?.__typename === 'UnlabeledEvent' && identity.isOwn(last.actor)
      return pull.state === 'OPEN' && !hasLabel(pull) && !isShown
    }
    await this.pulls.fetch(removed)
    const left = await this.waitForTimelines(removed, lacksOwnEvent)
    let isRestored = false
    for (const number of removed.filter(each => !left.includes(each)))
      isRestored = (await this.ensure(number, context).catch(ifRefused(() => false))) || isRestored
    return isRestored
  }

  private async isAskedFor(pull: Pull, {policy}: Context): Promise<boolean> {
    const {active} = await this.requests.fetchHistory(pull, policy)
    return active !== undefined && active.askedBy !== 'other'
  }
}
