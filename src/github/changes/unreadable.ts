/** Keeps a pull request that GitHub will not show in full from stopping the others. */
import type {TrainError} from '../../errors.js'
import type {Context, RequestedChange} from '../../ports.js'
import {ApiError, isRefusal, PermissionError, UNANSWERED_MAX} from '../api/errors.js'
import type {Pull} from '../pulls/queries.js'

/** Nothing is known of its request, so it can neither land nor be ejected. It keeps what the state has on it. */
export function unreadableChange(pull: Pull, error: TrainError, {state}: Context): RequestedChange {
  const {number, headRefOid: head, title, url} = pull
  const id = String(number)
  const known = [...state.landed, ...state.entries].findLast(each => each.id === id && each.head === head)
  return {
    id,
    head,
    title,
    url,
    message: title,
    request: {id: known?.request ?? 'none', by: '', atMs: 0, order: number, priority: false, fixesBase: false},
    after: [],
    askedBy: 'other',
    headStatus: 'unreadable',
    fork: pull.isCrossRepository,
    ejections: 0,
    blocker: {code: 'unreadable', detail: error.problems[0]?.message}
  }
}

/**
 * Reads each pull request, in order. A refusal concerns that one alone. An outage and a missing permission concern all,
 * and are thrown, unless the others can be read and this one then fails again.
 */
export async function readEach(
  pulls: readonly Pull[],
  context: Context,
  read: (pull: Pull) => Promise<RequestedChange | undefined>
): Promise<RequestedChange[]> {
  const changes = new Map<Pull, RequestedChange | undefined>()
  const attempt = async (pull: Pull): Promise<TrainError | undefined> => {
    try {
      return void changes.set(pull, await read(pull))
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof PermissionError)) throw error
      changes.set(pull, unreadableChange(pull, error, context))
      return error
    }
  }
  // It has failed before while others could be read, so being the last one left does not make it an outage.
  const isKnown = ({number}: Pull): boolean =>
    context.state.board.waiting.some(({id, reason}) => id === String(number) && reason?.code === 'unreadable')
  const doubted: Pull[] = []
  for (const pull of pulls) {
    const error = await attempt(pull)
    if (!error || isRefusal(error)) continue
    doubted.push(pull)
    if (doubted.length > UNANSWERED_MAX || (doubted.length === pulls.length && !pulls.every(isKnown))) throw error
  }
  for (const pull of doubted) await attempt(pull)
  return [...changes.values()].filter(change => change !== undefined)
}
