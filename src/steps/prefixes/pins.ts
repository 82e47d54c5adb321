/** Sets the pins of an entry's upstreams: the places that name a commit of another repository. */
import type {Field} from '../../policy/policy.js'
import type {Built} from '../../ports.js'
import {describeMissingField} from '../../train/edits/fields.js'
import type {Entry, Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {CommitEditor} from './commit-editor.js'

export interface Pin {
  field: Field
  repository: string
  /** The commits of the upstream pull requests. The pinned commit must contain them all. */
  commits: string[]
}

export function pinsOf({policy}: Tick, {upstreams = []}: Entry): Pin[] {
  return policy.upstreams.flatMap(({repository, pin}) => {
    const commits = upstreams.filter(each => each.repository === repository).map(({commit}) => commit)
    return pin && commits.length > 0 ? [{field: pin, repository, commits}] : []
  })
}

/**
 * The newest of the upstream commits, or the pin that `onto` has if that is later still: a pin never moves back.
 * Undefined if their order cannot be told.
 */
export async function resolvePin(
  {ports}: Tick,
  {field, repository, commits}: Pin,
  onto: string
): Promise<string | undefined> {
  const current = await new CommitEditor(ports.repo, onto).get(field)
  let [newest = ''] = commits
  for (const other of [...commits.slice(1), ...(current ? [current] : [])]) {
    const isLater =
      other !== newest && ports.stacks !== undefined && (await ports.stacks.upstreamContains(repository, other, newest))
    if (isLater === undefined) return undefined
    if (isLater) newest = other
  }
  return newest
}

/** Sets the pins in `merged`, which is one entry on top of `onto`. What the entry itself wrote there does not count. */
export async function pin(tick: Tick, pins: readonly Pin[], onto: string, merged: Built): Promise<Built | Reason> {
  // A rebase that picked nothing has no commit of its own to amend.
  if (pins.length === 0 || merged.commit === onto) return merged
  const editor = new CommitEditor(tick.ports.repo, merged.commit)
  for (const each of pins) {
    const {field} = each
    const value = await resolvePin(tick, each, onto)
    if (value !== undefined && (await editor.set(field, value))) continue
    const detail =
      value === undefined
        ? 'holds a commit that GitHub will not compare with the upstream'
        : describeMissingField(field)
    return {code: 'pin-failed', files: [field.path], detail}
  }
  return editor.write()
}
