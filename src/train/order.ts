import type {Chain, Entry, Seat} from './model.js'

type Seated = Entry & {seats: readonly Seat[]}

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

function rankOf({request, seats}: Seated): number {
  if (request.fixesBase || seats.some(seat => seat.why === 'fixer')) return 0
  return request.priority ? 1 : 2
}

/** Fixers, then priority, then time of asking; then the moves that blame made; and dependencies before all of these. */
export function order(entries: readonly Seated[]): Chain {
  const sorted = entries.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || a.request.atMs - b.request.atMs || a.request.order - b.request.order
  )
  const moves = sorted.flatMap(entry => entry.seats.map(seat => ({entry, seat})))
  for (const {entry, seat} of moves.sort((a, b) => a.seat.atMs - b.seat.atMs)) {
    const from = sorted.indexOf(entry)
    const to = sorted.findIndex(other => other.id === seat.behind)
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
