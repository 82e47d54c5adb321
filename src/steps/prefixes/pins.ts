/** Sets the pins of an entry's upstreams: the places that name a commit of another repository. */
import {pinFieldsOf, type Field} from '../../policy/policy.js'
import type {Built} from '../../ports.js'
import type {Entry, Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {CommitEditor} from './commit-editor.js'

export interface Pin {
  /** The places that name the commit. The current one is read from the first. */
  fields: Field[]
  repository: string
  /** The commits of the upstream pull requests. The pinned commit must contain them all. */
  commits: string[]
}

export function pinsOf({policy}: Tick, {upstreams = []}: Entry): Pin[] {
  return policy.upstreams.flatMap(config => {
    const {repository} = config
    const commits = upstreams.filter(each => each.repository === repository).map(({commit}) => commit)
    return config.pin && commits.length > 0 ? [{fields: pinFieldsOf(config), repository, commits}] : []
  })
}

/**
 * The newest of the upstream commits, or the pin that `onto` has if that is later still: a pin never moves back.
 * Undefined if their order cannot be told.
 */
export async function resolvePin(
  {ports}: Tick,
  {fields, repository, commits}: Pin,
  onto: string
): Promise<string | undefined> {
  const current = await new CommitEditor(ports.repo, onto).get(fields[0] as Field)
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
    const value = await resolvePin(tick, each, onto)
    const problem =
      value === undefined
        ? {
            path: (each.fields[0] as Field).path,
            detail: 'holds a commit that GitHub will not compare with the upstream'
          }
        : await editor.replaceCurrent(each.fields, new CommitEditor(tick.ports.repo, onto), value)
    if (problem) return {code: 'pin-failed', files: [problem.path], detail: problem.detail}
  }
  return editor.write()
}
