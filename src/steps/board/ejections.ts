/** Finds the landed changes that an ejected entry may have collided with, and keeps the dashboard's list of ejections. */
import {hasCode} from '../../errors.js'
import type {Removal} from '../../ports.js'
import type {Landed} from '../../state/schema.js'
import type {Tick} from '../tick.js'

const EJECTIONS_KEPT = 10
const CASES_KEPT = 3
/** Each look at a landing's files may fetch trees. */
const LANDINGS_READ_MAX = 30

async function changesAny({ports: {repo}}: Tick, {commit, onto}: Landed, files: readonly string[]): Promise<boolean> {
  const {tree, parents} = await repo.commit(commit)
  const before = await repo.commit(onto ?? parents[0] ?? commit)
  return (await repo.changedFiles(before.tree, tree)).some(path => files.includes(path))
}

async function findLandedCauses(tick: Tick, {entry, reason, blame}: Removal): Promise<string[]> {
  const base = blame?.proof.failures.at(-1)?.base ?? tick.baseCommit
  const lacking = await tick.ports.repo.graph(entry.head, [base])
  const unseen = tick.state.landed.filter(
    ({commit, head}) => lacking.has(commit) && !entry.alreadyApplied.includes(head)
  )
  if (blame) return unseen.map(({id}) => id)
  const ids: string[] = []
  for (const landed of unseen.slice(-LANDINGS_READ_MAX))
    if (await changesAny(tick, landed, reason.files ?? [])) ids.push(landed.id)
  return ids
}

/**
 * Adds to the reason the changes that have landed and that the entry's branch lacks, oldest first: for a conflict those
 * that change its files, and for a failed gate all that were tested with it.
 */
export async function withLandedCauses(tick: Tick, removal: Removal): Promise<Removal> {
  const {reason, blame} = removal
  if (tick.state.landed.length === 0 || (!blame && reason.code !== 'conflict')) return removal
  try {
    const ids = await findLandedCauses(tick, removal)
    return ids.length > 0 ? {...removal, reason: {...reason, ids}} : removal
  } catch (error) {
    // The ejection is proved without them.
    if (hasCode(error, 'git-failed')) return removal
    throw error
  }
}

/** Lists an ejection on the board. A request that was void, or was withdrawn, is none. */
export function noteEjection({state: {board}, nowMs}: Tick, {entry, reason, blame}: Removal): void {
  if (!blame && !['conflict', 'empty', 'merge-refused'].includes(reason.code)) return
  const ejection = {
    id: entry.id,
    title: entry.title.slice(0, 120),
    atMs: nowMs,
    reason,
    cases: blame?.proof.cases.slice(0, CASES_KEPT).map(({id}) => id) ?? [],
    url: blame?.proof.failures.at(-1)?.run?.url
  }
  board.recentEjections = [...(board.recentEjections ?? []), ejection].slice(-EJECTIONS_KEPT)
}
