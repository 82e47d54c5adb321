/** Decides which commit a run gets: the prefix as a pull request's test merge, a revert, or the commit as it is. */
import {failureTimeOf, isGreen, isRed, openReds} from '../attempts.js'
import type {VerdictIndex} from '../blame/verdicts.js'
import {ranAll} from '../coverage.js'
import {BASE_ID, formatEntryRef, parseEntryRef, type Attempt, type GateVerdict, type Prefix} from '../model.js'

export interface RunShape extends Pick<Attempt, 'parent' | 'isControl' | 'revertOf'> {
  /** `parent` is a commit of an earlier tick, which may be gone. */
  isRepeat?: boolean
}

export interface ShapeFacts {
  verdicts: VerdictIndex
  /** The attempts on the key that is to be run. */
  earlier: readonly Attempt[]
  baseCommit: string
  /** An older base to take the place of today's in a first run. See `parentOfOpenRed`. */
  olderBase?: string
}

/** The shape of a first run. With the base as its first parent, a prefix's diff has every change that has not landed. */
export function plainShape(prefix: Prefix, baseCommit: string): RunShape {
  return prefix.id === BASE_ID ? {} : {parent: baseCommit}
}

/**
 * The parent of a run in which one of the prefix's entries failed, behind entries that have landed since, if no green has
 * passed those cases with it. CI may have chosen them for the landed files, which a diff from today's base lacks.
 */
export function parentOfOpenRed(
  {prefix, gate}: GateVerdict,
  attempts: readonly Attempt[],
  landedIds: readonly string[]
): string | undefined {
  const members = prefix.entries.map(formatEntryRef)
  const runs = attempts.filter(run => run.gate === gate)
  return runs.find((red, index) => {
    const suspect = red.members.at(-1) ?? ''
    if (!isRed(red) || red.revertOf !== undefined || !members.includes(suspect)) return false
    const gone = red.members.filter(member => !members.includes(member))
    const clears = (run: Attempt): boolean =>
      isGreen(run) && (run.key === red.key || (run.members.includes(suspect) && ranAll(run, red.cases)))
    return (
      gone.length > 0 &&
      gone.every(member => landedIds.includes(parseEntryRef(member).id)) &&
      !runs.slice(index).some(clears)
    )
  })?.parent
}

/** Of the prefixes that share a key, the one to run. The base comes last, as a run of the base alone lands nothing. */
export function verdictToRun(key: string, verdicts: readonly GateVerdict[]): GateVerdict | undefined {
  const sharing = verdicts.filter(other => other.key === key)
  return sharing.find(({prefix, verdict}) => prefix.id !== BASE_ID && verdict.kind === 'untested') ?? sharing[0]
}

/** The shape of a run that only a red suspect needs, as its control. Undefined if the run has another purpose. */
function controlShape(
  {key, prefix, verdict: own}: GateVerdict,
  {verdicts, earlier, baseCommit}: ShapeFacts
): RunShape | undefined {
  if (prefix.id !== BASE_ID && own.kind !== 'green') return undefined
  const shapes = verdicts.all.flatMap((suspect): RunShape[] => {
    const {verdict} = suspect
    const red = verdict.kind === 'suspect' && verdict.control && verdict.failures.findLast(isRed)
    if (!red || verdicts.before(suspect)?.key !== key) return []
    // If entries have landed since the suspect's run began, what failed may be among the tests that those affect.
    const isOlder = red.revertOf === undefined && red.parent !== undefined && red.parent !== baseCommit
    // A revert's diff lacks their files, so it has to wait until a control with the older parent has had its turn.
    const firstMs = Math.min(...verdict.failures.map(failureTimeOf))
    const isTried = earlier.some(run => run.isControl && run.requestedAtMs >= firstMs && run.revertOf === undefined)
    if (!verdict.revert || (isOlder && !isTried))
      return [{isControl: true, ...(isOlder && {parent: red.parent, isRepeat: true})}]
    const revertOf = suspect.prefix.entries.map(formatEntryRef).at(-1)
    // If the suspect itself failed in a revert, it takes that revert's diff to run the case again.
    const from = red.revertOf === undefined ? {parent: suspect.prefix.commit} : {parent: red.parent, isRepeat: true}
    return [{isControl: true, revertOf, ...from}]
  })
  return shapes.find(({revertOf}) => revertOf !== undefined) ?? shapes[0]
}

/** After a red, CI gets the same diff again, and so runs the same cases. */
export function runShape(gateVerdict: GateVerdict, facts: ShapeFacts): RunShape {
  // If a green is there already, its diff may be why it cannot land.
  const from = (facts.earlier.some(isGreen) ? undefined : facts.olderBase) ?? facts.baseCommit
  const plain = plainShape(gateVerdict.prefix, from)
  const red = openReds(facts.earlier).at(-1)
  if (!red) return {...plain, ...controlShape(gateVerdict, facts)}
  return red.parent === undefined ? plain : {parent: red.parent, revertOf: red.revertOf, isRepeat: true}
}
