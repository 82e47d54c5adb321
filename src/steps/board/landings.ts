/** Gathers what an entry's last comment says of its landing, while the state still has its runs. */
import type {LandingStory} from '../../state/board.js'
import type {ReadonlyState} from '../../state/state.js'
import {coversFailure, isRed} from '../../train/attempts.js'
import {formatEntryRef, parseEntryRef, type Attempt, type EntryRef} from '../../train/model.js'

const SHOWN = {runs: 20, failures: 5, cases: 3}

/** Call it once the entry is among `landed`. The board is still the one on which it was found ready. */
export function landingStoryOf({board, attempts, landed}: ReadonlyState, entry: EntryRef): LandingStory {
  const {gates = [], remarks = []} = board.line.find(({id, head}) => id === entry.id && head === entry.head) ?? {}
  const runs = gates.flatMap(({name: gate, state, url, batch}) => {
    if (state === 'green') return [{gate, url}]
    return batch?.isGreen ? [{gate, url: batch.url}] : []
  })
  // A run that held a change which never landed, or that failed as the run ahead of it did, says nothing of this entry.
  const hasLanded = (member: string): boolean => landed.some(({id}) => id === parseEntryRef(member).id)
  const isOwn = (red: Attempt): boolean =>
    red.members.at(-1) === formatEntryRef(entry) &&
    red.members.every(hasLanded) &&
    !attempts.some(other => other.key === red.parentKey && coversFailure(other, red))
  const failures = attempts
    .filter(attempt => isRed(attempt) && isOwn(attempt))
    .map(({gate, run, cases}) => ({gate, url: run?.url, cases: cases.slice(0, SHOWN.cases).map(({id}) => id)}))
  return {
    runs: runs.slice(0, SHOWN.runs),
    failures: failures.slice(-SHOWN.failures),
    passed: remarks.flatMap(remark => (remark.kind === 'passes' ? remark.ids : []))
  }
}
