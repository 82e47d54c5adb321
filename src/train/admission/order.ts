/** Puts the admitted entries in the order of the line. */
import {endOf, isGreen, isPending} from '../attempts.js'
import {formatEntryRef, type Attempt, type Chain, type Entry, type History, type Reorder} from '../model.js'

type WithReorders = Entry & {reorders: readonly Reorder[]; returnedAtMs?: number}

/** The ids along a chain of dependencies that leads from an entry back to itself. */
export function cycleThrough(entry: Entry, entries: readonly Entry[]): string[] | undefined {
  const paths = entry.after.map(id => [entry.id, id])
  const seen = new Set<string>()
  for (const path of paths) {
    const last = path.at(-1) ?? ''
    if (last === entry.id) return path
    if (seen.has(last)) continue
    seen.add(last)
    paths.push(...(entries.find(other => other.id === last)?.after ?? []).map(id => [...path, id]))
  }
  return undefined
}

/** An entry that is given priority while it is queued takes its new place as of then. */
const askedAtMsOf = ({request}: Entry): number => request.priorityAtMs ?? request.atMs

/** An entry's reorders, with this one in place of any earlier one of its kind. */
export function withMove(reorders: readonly Reorder[], {why, behind, atMs}: Reorder): Reorder[] {
  return [...reorders.filter(other => other.why !== why), {why, behind, atMs}]
}

const placeOf = (entry: WithReorders): number => entry.returnedAtMs ?? askedAtMsOf(entry)

/** Whether the entry was declared a fix for the base, or was found to be one. */
export function isFixer({request, reorders}: WithReorders): boolean {
  return request.fixesBase || reorders.some(reorder => reorder.why === 'fixer')
}

/** During a freeze only declared fixers land. One that blame has moved behind another entry would wait for the freeze. */
export function keptInFront<T extends WithReorders>(entry: T): T {
  if (!entry.request.fixesBase) return entry
  return {...entry, reorders: entry.reorders.map(reorder => ({...reorder, behind: undefined}))}
}

function rankOf(entry: WithReorders): number {
  return isFixer(entry) ? 0 : entry.request.priority ? 1 : 2
}

const gaveWayAtMs = (entry: WithReorders): number =>
  (isFixer(entry) ? entry.reorders.find(({why}) => why === 'failed-fix')?.atMs : undefined) ?? 0

/** A fixer is called to the front when it is found to be one, or when one gives way. That undoes its earlier moves. */
function movesOf(entry: WithReorders, entries: readonly WithReorders[]): readonly Reorder[] {
  if (!isFixer(entry)) return entry.reorders
  const foundAtMs = entry.reorders.find(({why}) => why === 'fixer')?.atMs ?? 0
  const calledAtMs = Math.max(foundAtMs, ...entries.map(gaveWayAtMs))
  return entry.reorders.filter(({atMs}) => atMs >= calledAtMs)
}

/**
 * Sorts fixers first, with those that have failed last, then priority entries, then by the time of asking. Next it replays
 * the reorders that blame made. Last it pulls each entry's dependencies ahead of it, which overrides the rest.
 */
export function order(entries: readonly WithReorders[]): Chain {
  const sorted = entries.toSorted(
    (a, b) =>
      rankOf(a) - rankOf(b) ||
      gaveWayAtMs(a) - gaveWayAtMs(b) ||
      placeOf(a) - placeOf(b) ||
      a.request.order - b.request.order
  )
  // Of moves made together the last goes first, so that entries which go behind the same one keep their order.
  const moves = sorted.flatMap(entry => movesOf(entry, entries).map(reorder => ({entry, reorder})))
  for (const {entry, reorder} of moves.reverse().sort((a, b) => a.reorder.atMs - b.reorder.atMs)) {
    const from = sorted.indexOf(entry)
    const to = sorted.findIndex(other => other.id === reorder.behind)
    if (to > from) sorted.splice(to, 0, ...sorted.splice(from, 1))
  }
  const byId = new Map(sorted.map(entry => [entry.id, entry]))
  const line: Chain = []
  const place = (entry: Entry | undefined): void => {
    if (!entry || !byId.delete(entry.id)) return
    for (const id of entry.after) place(byId.get(id))
    line.push(entry)
  }
  sorted.forEach(place)
  return line
}

/**
 * A run is nearly done after this share of its gate's median time, unless the gate is too quick to be worth the wait.
 */
const NEARLY_DONE = {share: 0.5, lengthMinMs: 2 * 60_000}

function isNearlyDone(attempt: Attempt, earlier: readonly Attempt[], atMs: number): boolean {
  const lengths = earlier
    .filter(other => other.gate === attempt.gate && isGreen(other) && !other.borrowed && endOf(other) <= atMs)
    .map(other => endOf(other) - other.requestedAtMs)
    .sort((a, b) => a - b)
  const usualMs = lengths[Math.floor(lengths.length / 2)] ?? 0
  const canPass = isPending(attempt) ? attempt.failedAtMs === undefined : isGreen(attempt)
  return canPass && usualMs >= NEARLY_DONE.lengthMinMs && atMs - attempt.requestedAtMs >= NEARLY_DONE.share * usualMs
}

/**
 * Puts priority entries behind those that were about to land when they asked, whose runs would otherwise be thrown
 * away. It judges the runs as of the time of asking, so every tick comes to the same line. With a fixer in the line, it
 * changes nothing.
 */
export function protectNearlyDoneRuns(line: Chain, {attempts, reorders}: History): Chain {
  const front = line.slice(0, line.findLastIndex(({request}) => request.priority) + 1)
  if (front.length === 0 || line.some(entry => rankOf({...entry, reorders: reorders.get(entry.id) ?? []}) === 0))
    return line
  const askedAtMs = Math.min(...front.filter(({request}) => request.priority).map(askedAtMsOf))
  const earlier = attempts.filter(attempt => attempt.requestedAtMs < askedAtMs)
  const frontRefs = new Set(front.map(formatEntryRef))
  const frontRuns = attempts.filter(
    attempt => !['dropped', 'forgiven'].includes(attempt.state) && frontRefs.has(attempt.members.at(-1) ?? '')
  )
  const rest = line.slice(front.length)
  let protectedCount = 0
  for (const [index, entry] of rest.entries()) {
    const entryRef = formatEntryRef(entry)
    // Once a priority entry has been run without this one, putting this one back ahead would waste that run.
    const isPassed = frontRuns.some(({members}) => !members.includes(entryRef))
    const own = earlier.filter(({members}) => members.at(-1) === entryRef)
    const latest = [...new Map(own.map(attempt => [attempt.gate, attempt])).values()]
    if (isPassed || entry.after.some(id => front.some(other => other.id === id))) break
    if (!latest.every(attempt => isNearlyDone(attempt, earlier, askedAtMs))) break
    // An entry with no run of its own stays ahead only if a later entry's run, which contains it, is protected.
    if (latest.length > 0) protectedCount = index + 1
  }
  return [...rest.slice(0, protectedCount), ...front, ...rest.slice(protectedCount)]
}
