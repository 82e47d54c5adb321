/** Reads the state refs of several trains, which costs no quota. */
import {hasCode} from '../../errors.js'
import {STATE_REFS, stateRefName} from '../names.js'
import type {Session} from '../session.js'
import {parseStateRef, type StateRef} from '../store/state-ref.js'

/** It lists the refs once, so it does not show what has been saved since its first use. */
export class TrainStates {
  private listed: Map<string, string> | undefined

  constructor(private readonly session: Session) {}

  async refs(): Promise<Map<string, string>> {
    return (this.listed ??= await this.session.remote.list(STATE_REFS))
  }

  /** By base, for those that have a state ref. One that cannot be read is undefined, and left to its own train to report. */
  async read(bases: readonly string[]): Promise<Map<string, StateRef | undefined>> {
    const {remote, repo} = this.session
    const refs = await this.refs()
    const found = bases.flatMap(base => {
      const commit = refs.get(stateRefName(base))
      return commit ? [{base, commit}] : []
    })
    // One fetch serves them all.
    if (found.length > 1) await repo.fetch(found.map(({commit}) => commit))
    const states = new Map<string, StateRef | undefined>()
    for (const {base, commit} of found) {
      try {
        states.set(base, parseStateRef(await remote.readCommitMessage(commit), base))
      } catch (error) {
        if (!hasCode(error, 'state-damaged') && !hasCode(error, 'state-too-new')) throw error
        states.set(base, undefined)
      }
    }
    return states
  }
}
