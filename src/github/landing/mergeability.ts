/** Asks GitHub whether it would merge some pull requests. It knows of rules that the train cannot read. */
import {z} from 'zod'
import {statuses} from '../../messages/statuses.js'
import type {Unmergeable} from '../../ports.js'
import type {Entry} from '../../train/model.js'
import {ifFailed} from '../api/errors.js'
import {JOB_LOGIN} from '../pulls/identity.js'
import type {PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'

/** The first reading only makes GitHub work the answer out, and a new status takes a moment to count. */
const READ_DELAYS_MS = [0, 1000, 2000, 4000, 8000]

const viewSchema = z.object({
  mergeable: z.boolean().nullable(),
  mergeable_state: z.string(),
  head: z.object({sha: z.string()}),
  base: z.object({ref: z.string()})
})

/** GitHub's word for what stands in the way of the merge, or undefined if nothing does. */
async function fetchObstacle({api, base}: Session, entry: Entry, mayBypass: boolean): Promise<string | undefined> {
  const view = await api.get('GET /pulls/{pull_number}', {pull_number: Number(entry.id)}, viewSchema)
  // The view of a stacked pull request is about a merge into its parent's branch, which never happens.
  if (view.base.ref !== base) return undefined
  const state = view.mergeable_state
  if (view.mergeable === null || view.head.sha !== entry.head) return 'unknown'
  if (!view.mergeable) return 'dirty'
  // A train works under "up to date" only by bypassing it, and lands a waived check in the same way.
  if (mayBypass && (state === 'behind' || (state === 'blocked' && entry.waiver))) return undefined
  return ['blocked', 'behind', 'dirty', 'draft', 'unknown'].includes(state) ? state : undefined
}

/** The entries of which GitHub does not say, within 15 seconds, that it would merge them. If there is none, the statuses stand for the merges. */
export async function findUnmergeable(
  session: Session,
  pulls: PullReader,
  writer: PullWriter,
  entries: readonly Entry[]
): Promise<Unmergeable[]> {
  const mayBypass = (await pulls.cachedSnapshot()).identity.viewer !== JOB_LOGIN
  // A status that stays wrong is put right when the board is shown.
  const warn = ifFailed(({message}) => session.log.warn(message))
  const passed = new Set<string>()
  let doubted = entries.map(entry => ({entry, detail: 'unknown'}))
  try {
    for (const delayMs of READ_DELAYS_MS) {
      if (doubted.length === 0) break
      if (delayMs > 0) await session.api.sleep(delayMs)
      const left: Unmergeable[] = []
      for (const {entry} of doubted) {
        const detail = await fetchObstacle(session, entry, mayBypass).catch(ifFailed(() => 'unknown'))
        if (detail !== undefined) left.push({entry, detail})
        if (detail !== 'blocked') continue
        // The train's own status may be all that blocks it. Only once that passes does GitHub show any other cause.
        passed.add(entry.head)
        await writer.setStatus(entry.head, statuses.passed).catch(warn)
      }
      doubted = left
    }
    return doubted
  } finally {
    if (doubted.length > 0) for (const head of passed) await writer.setStatus(head, statuses.checked).catch(warn)
  }
}
