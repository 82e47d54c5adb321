/**
 * The extra lines that the board shows for an entry: its dependencies, waivers, upstreams, previews, test reports and
 * version, and what keeps its runs from ending.
 */
import {pinFieldsOf} from '../../policy/policy.js'
import type {Annotation, GateStatus} from '../../state/schema.js'
import {keyOf} from '../../train/admission/depends-on.js'
import {isFailure, isGreen, isPending} from '../../train/attempts.js'
import type {Entry, Prefix} from '../../train/model.js'
import {previewKey} from '../prefixes/previews.js'
import type {BoardFacts} from './board.js'

const CASES_SHOWN = 5
/** One push to the base during a run is everyday life. This many in a row are worth a note. */
const RESTARTS_MIN = 2

function previewAnnotation({policy, state}: BoardFacts, entry: Entry): Annotation[] {
  const gates = policy.gates.flatMap(({name}): GateStatus[] => {
    const last = state.attempts.findLast(({key}) => key === previewKey(entry, name))
    if (!last || last.state === 'dropped' || last.state === 'forgiven') return []
    const cases = last.cases.slice(0, CASES_SHOWN).map(({id}) => id)
    return [{name, state: last.state === 'pending' ? 'running' : last.state, url: last.run?.url, cases}]
  })
  const commits = (entry.upstreams ?? []).filter(({merged}) => !merged).map(({commit}) => commit)
  return gates.length > 0 && commits.length > 0 ? [{kind: 'preview', commits, gates}] : []
}

/** What each gate's last run of the prefix excused, and its hints. Until there is one, those of the base's last run. */
function reportAnnotations({state}: BoardFacts, prefix: Prefix): Annotation[] {
  return Object.entries(prefix.keys).flatMap(([gate, key]): Annotation[] => {
    const ended = state.attempts.filter(attempt => attempt.gate === gate && (isGreen(attempt) || isFailure(attempt)))
    const own = ended.findLast(attempt => attempt.key === key)
    const {hints = []} = own ?? ended.findLast(({members}) => members.length === 0) ?? {}
    const [flaky = [], quarantined = []] = [own?.flaky, own?.quarantined].map(ids => ids?.slice(0, 2 * CASES_SHOWN))
    return [
      ...(flaky.length + quarantined.length > 0 ? [{kind: 'tests' as const, gate, flaky, quarantined}] : []),
      ...hints.map(hint => ({kind: 'hint' as const, gate, hint}))
    ]
  })
}

/** What the runs wait for that the prefix needs: its own, and the controls for it. */
function waitAnnotations({state}: BoardFacts, prefix: Prefix): Annotation[] {
  const waiting = state.attempts.filter(attempt => isPending(attempt) && attempt.waitsFor)
  const runs = Object.entries(prefix.keys).flatMap(([gate, key]): Annotation[] => {
    const parentKey = state.attempts.findLast(attempt => attempt.key === key && isFailure(attempt))?.parentKey
    const {waitsFor} = waiting.find(attempt => attempt.key === key || attempt.key === parentKey) ?? {}
    return waitsFor ? [{kind: 'run-waits', gate, waitsFor}] : []
  })
  const {restarts} = state.entries.find(({id}) => id === prefix.entries[0]?.id) ?? {}
  return restarts && restarts.count >= RESTARTS_MIN ? [...runs, {kind: 'base-moving', files: restarts.files}] : runs
}

const hasSteppedAside = ({state}: BoardFacts, id: string): boolean =>
  state.entries.some(entry => entry.id === id && entry.reorders.some(({why}) => why === 'suspect'))

const isAskedBefore = ({request: a}: Entry, {request: b}: Entry): boolean => (a.atMs - b.atMs || a.order - b.order) < 0

/** Why an entry is not where the time of its request would put it: it has been moved, or has passed others that were. */
export function moveAnnotations(facts: BoardFacts, entry: Entry, line: readonly Entry[]): Annotation[] {
  const move = facts.state.entries.find(({id}) => id === entry.id)?.reorders.at(-1)
  const ids = line
    .slice(line.indexOf(entry) + 1)
    .filter(other => hasSteppedAside(facts, other.id) && isAskedBefore(other, entry))
    .map(({id}) => id)
  return [
    ...(move ? [{kind: 'moved' as const, why: move.why, behind: move.behind}] : []),
    ...(ids.length > 0 ? [{kind: 'passes' as const, ids}] : [])
  ]
}

/** `prefix` is absent while the entry waits outside the line. */
export function annotationsOf(facts: BoardFacts, entry: Entry, prefix?: Prefix): Annotation[] | undefined {
  const {waiver, upstreams = []} = entry
  const ids = prefix
    ? entry.after.filter(id => id !== waiver?.fixer && facts.state.entries.some(other => other.id === id))
    : []
  const pinOf = (repository: string): string | undefined => {
    const fields = facts.policy.upstreams.filter(config => config.repository === repository).flatMap(pinFieldsOf)
    return [...new Set(fields.map(({path}) => path))].join(', ') || undefined
  }
  const annotations: Annotation[] = [
    ...(ids.length > 0 ? [{kind: 'after' as const, ids}] : []),
    ...(waiver ? [{kind: 'excused' as const, ...waiver}] : []),
    ...upstreams
      .filter(({merged}) => merged)
      .map((each): Annotation => ({
        kind: 'upstream',
        name: keyOf(each),
        commit: each.commit,
        pin: pinOf(each.repository)
      })),
    ...previewAnnotation(facts, entry),
    ...(prefix ? [...reportAnnotations(facts, prefix), ...waitAnnotations(facts, prefix)] : []),
    ...(prefix && entry.mustBeUpToDate ? [{kind: 'up-to-date' as const}] : []),
    ...(prefix?.version ? [{kind: 'version' as const, version: prefix.version}] : [])
  ]
  return annotations.length > 0 ? annotations : undefined
}
