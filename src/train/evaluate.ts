/** Works out the state of the queue: has the line and its alternatives built, weighs the failures, and blames them. */
import type {Policy} from '../policy/policy.js'
import {blame} from './blame/blame.js'
import {BASE_ID, extendId} from './model.js'
import type {Chain, Conflict, Entry, Exclusion, GateVerdict, History, Prefix, Reason} from './model.js'
import {protectNearlyDoneRuns} from './admission/order.js'
import {VerdictIndex} from './blame/verdicts.js'
import {passingLane} from './landing/lanes.js'
import {Odds} from './odds/odds.js'
import {alternativesTo, without, worthBuilding} from './planning/propose.js'

/** An entry that cannot be built for one of these reasons may itself be sound, so it is held and not ejected. */
const isHold = ({code}: Reason): boolean =>
  ['policy-invalid', 'gate-changed', 'unbuildable', 'stamp-failed', 'pin-failed'].includes(code)

export interface Evaluation {
  admitted: Chain
  /** The admitted entries, less those that cannot be built. */
  line: Chain
  /** The prefixes of the line, from slot 1 for as far as they were built. */
  train: Prefix[]
  /** Every prefix that was built: the base first, parents before children. */
  prefixes: Prefix[]
  verdicts: GateVerdict[]
  odds: Odds
  /** Entries that cannot be built on the base itself. They are to be ejected. */
  unbuildable: Exclusion[]
  /** Entries that wait: they conflict with one ahead, are held by `isHold`, or depend on one that left the line. */
  blocked: Exclusion[]
}

/** Asks the caller to put an entry on top of a prefix, and to answer with the new prefix or the conflict. */
export interface BuildRequest {
  onto: Prefix
  entry: Entry
}
export type EvaluationSteps<T> = Generator<BuildRequest, T, Prefix | Conflict>

/** Has each prefix built once in an evaluation. */
class PrefixCache {
  readonly prefixes: Prefix[]
  private readonly built = new Map<string, Prefix | Conflict>()
  private readonly listed = new Set([BASE_ID])

  constructor(private readonly base: Prefix) {
    this.prefixes = [base]
  }

  /** Builds a chain up to its first conflict. With `listed`, its prefixes become candidates for runs. */
  *build(chain: Chain, listed: boolean): EvaluationSteps<{prefixes: Prefix[]; conflict?: Conflict}> {
    const prefixes: Prefix[] = []
    for (const entry of chain) {
      const onto = prefixes.at(-1) ?? this.base
      const id = extendId(onto.id, entry)
      const result = this.built.get(id) ?? (yield {onto, entry})
      this.built.set(id, result)
      if ('reason' in result) return {prefixes, conflict: result}
      prefixes.push(result)
      if (listed && !this.listed.has(id)) this.prefixes.push(result)
      if (listed) this.listed.add(id)
    }
    return {prefixes}
  }
}

/** The part of a chain that is the entry and all that it depends on. */
function withDependencies(chain: Chain, entry: Entry): Chain {
  const needed = new Set([entry.id])
  for (const other of chain.toReversed()) if (needed.has(other.id)) other.after.forEach(id => needed.add(id))
  return chain.filter(({id}) => needed.has(id))
}

/** Takes a conflicting entry out of the line, and finds out whether the base or an entry ahead is in its way. */
function* excludeConflict(
  result: Pick<Evaluation, 'line' | 'unbuildable' | 'blocked'>,
  cache: PrefixCache,
  {entry, reason, onto}: Conflict
): EvaluationSteps<void> {
  const own = withDependencies(result.line, entry)
  if (isHold(reason)) {
    result.blocked.push({entry, reason})
  } else {
    const alone = (yield* cache.build(own, false)).conflict
    const exclusions = alone && isHold(alone.reason) ? result.blocked : result.unbuildable
    const ids = reason.ids ?? onto.split(' ')
    if (alone && own.length === 1) exclusions.push({entry, reason: alone.reason})
    else result.blocked.push({entry, reason: {code: 'conflict-ahead', ids, files: reason.files}})
  }
  const rest = without(result.line, entry.id)
  for (const dependant of result.line.filter(other => other !== entry && !rest.includes(other))) {
    result.blocked.push({entry: dependant, reason: {code: 'dependency-waiting', ids: [entry.id]}})
  }
  result.line = rest
}

/**
 * Has the line built, then the alternatives without its suspects, and last the passing lane. It is a generator so that it
 * stays pure: the steps answer it with git, and the benchmark with a model. `whole` builds the line to its end,
 * and not only as far as runs can reach.
 */
export function* evaluateQueue(
  base: Prefix,
  admitted: Chain,
  facts: {history: History; policy: Policy; nowMs: number; whole?: boolean}
): EvaluationSteps<Evaluation> {
  const {history, policy, nowMs} = facts
  const cache = new PrefixCache(base)
  const result: Omit<Evaluation, 'verdicts' | 'odds'> = {
    admitted,
    line: protectNearlyDoneRuns(admitted, history),
    train: [],
    prefixes: cache.prefixes,
    unbuildable: [],
    blocked: []
  }
  let main: Chain
  // The line gets shorter each time, so this ends.
  for (;;) {
    main = worthBuilding(result.line, policy, history)
    const {prefixes, conflict} = yield* cache.build(facts.whole ? result.line : main, true)
    result.train = prefixes
    if (!conflict) break
    yield* excludeConflict(result, cache, conflict)
  }
  const odds = new Odds(main, [base, ...result.train], history)
  for (const chain of alternativesTo(main, odds)) yield* cache.build(chain, true)
  const verdicts = blame(cache.prefixes, history, nowMs, policy, odds)
  const judged = cache.prefixes.length
  if (!policy.isStrictOrder) yield* cache.build(passingLane(result.line, new VerdictIndex(verdicts)), true)
  const hasLane = cache.prefixes.length > judged
  return {...result, odds, verdicts: hasLane ? blame(cache.prefixes, history, nowMs, policy, odds) : verdicts}
}
