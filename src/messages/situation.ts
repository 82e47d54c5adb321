/** Sums up an entry of the line in one word, by which its comment and the dashboard choose what to say. */
import type {EntryStatus, GateFailure, GateStatus} from '../state/board.js'

export type Situation =
  | 'failing'
  | 'no-result'
  | 'stepped-aside'
  | 'not-fixing'
  | 'needs-approval'
  | 'held'
  | 'failing-together'
  | 'failing-ahead'
  | 'outrun'
  | 'fixing'
  | 'ready'
  | 'testing'
  | 'queued'

/** The gates that fail for one of these causes. A batch that has passed since overrules a failure. */
export function failingGates({gates}: EntryStatus, ...causes: GateFailure['cause'][]): GateStatus[] {
  return gates.filter(({failure, batch}) => failure && causes.includes(failure.cause) && !batch)
}

/** An incomplete run names no test and no job. */
const hasNoResult = ({state, cases, failure}: GateStatus): boolean =>
  state !== 'running' && cases.length === 0 && failure?.jobs.length === 0

/** What most concerns the author comes first. */
export function situationOf(entry: EntryStatus): Situation {
  const {phase, reason, isFixer, gates, remarks = []} = entry
  const own = failingGates(entry, 'own')
  if (remarks.some(remark => remark.kind === 'run-waits' && remark.waitsFor === 'approval')) return 'needs-approval'
  if (own.length > 0) {
    if (own.every(hasNoResult)) return 'no-result'
    return remarks.some(remark => remark.kind === 'moved' && remark.why === 'suspect') ? 'stepped-aside' : 'failing'
  }
  if (reason) return 'held'
  if (isFixer && !failingGates(entry, 'base').every(hasNoResult)) return 'not-fixing'
  const others = failingGates(entry, 'shared', 'ahead', 'base', 'outage')
  if (others.length > 0 && others.every(hasNoResult)) return 'no-result'
  if (others.length > 0) return failingGates(entry, 'shared').length > 0 ? 'failing-together' : 'failing-ahead'
  if (phase === 'ready') return 'ready'
  if (remarks.some(({kind}) => kind === 'base-moving')) return 'outrun'
  const waits = (name: string): boolean => remarks.some(remark => remark.kind === 'run-waits' && remark.gate === name)
  if (!gates.some(({name, state, batch}) => batch ?? (state === 'running' && !waits(name)))) return 'queued'
  return isFixer ? 'fixing' : 'testing'
}
