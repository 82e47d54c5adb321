/** The commit statuses that the train sets on pull requests. */
import type {Board, EntryStatus} from '../state/schema.js'
import type {Reason} from '../train/model.js'
import {plainQuote} from './events.js'
import {explain} from './reasons.js'
import {HEADLINES} from './reasons/headlines.js'
import {nameOf} from './text.js'

interface Status {
  state: 'pending' | 'success' | 'failure' | 'error'
  description: string
  url?: string
}

const pending = (description: string, url?: string): Status => ({state: 'pending', description, url})

/** The wording of the `merge-train` commit status. */
export const statuses = {
  passed: {state: 'success', description: 'Passed every gate in the train'} as Status,
  checked: pending('In the train: about to land in a batch'),
  retracted: pending('In the train: the landing did not happen'),

  removed(reason: Reason): Status {
    const isFault = ['culprit', 'unstable', 'incomplete', 'conflict'].includes(reason.code)
    return {state: isFault ? 'failure' : 'error', description: `Not in the train. ${explain(reason, plainQuote).why}`}
  },

  /**
   * Each update costs a request. So the text names the entry just ahead, which changes less often than the slot, and
   * leaves out a failure that may be another entry's.
   */
  of({slot, reason, gates, url}: EntryStatus, {line}: Board): Status {
    if (reason && (slot ?? reason.code === 'conflict-ahead'))
      return pending(HEADLINES[reason.code].headline, reason.url ?? url)
    if (reason) return pending(`Waiting. ${explain(reason, plainQuote).why}`, url)
    const failed = gates.find(({failure}) => failure?.cause === 'own')
    if (failed)
      return pending(
        `${failed.name} did not pass. The train is checking whether this change is the cause`,
        failed.failure?.url ?? url
      )
    const ahead = line[(slot ?? 0) - 2]
    return pending(ahead ? `In line behind ${nameOf(ahead.id)}` : 'First in line', gates[0]?.url ?? url)
  }
}
