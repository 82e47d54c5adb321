/** The extra lines that the board shows for an entry: its dependencies, waivers, upstreams, previews and version. */
import {pinFieldsOf} from '../../policy/policy.js'
import type {Annotation, GateStatus} from '../../state/schema.js'
import {keyOf} from '../../train/admission/depends-on.js'
import type {Entry, Prefix} from '../../train/model.js'
import {previewKey} from '../prefixes/previews.js'
import type {BoardFacts} from './board.js'

const CASES_SHOWN = 5

function previewAnnotation({policy, state}: BoardFacts, entry: Entry): Annotation[] {
  const gates = policy.gates.flatMap(({name}): GateStatus[] => {
    const last = state.attempts.findLast(({key}) => key === previewKey(entry, name))
    if (!last || last.state === 'dropped') return []
    const cases = last.cases.slice(0, CASES_SHOWN).map(({id}) => id)
    return [{name, state: last.state === 'pending' ? 'running' : last.state, url: last.run?.url, cases}]
  })
  const commits = (entry.upstreams ?? []).filter(({merged}) => !merged).map(({commit}) => commit)
  return gates.length > 0 && commits.length > 0 ? [{kind: 'preview', commits, gates}] : []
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
    ...(prefix?.version ? [{kind: 'version' as const, version: prefix.version}] : [])
  ]
  return annotations.length > 0 ? annotations : undefined
}
