/** Describes each event of the train in one line. */
import type {TrainEvent} from '../state/schema.js'
import {explain, type Quote} from './reasons.js'
import {describeExcused, describeFall, describeHint} from './reports.js'
import {listOf, nameOf, oneLine, shorten, shortSha, type Naming} from './text.js'

export const plainQuote: Quote = text => shorten(oneLine(text), 300)

const STARTS: Record<string, string> = {
  first: 'Testing',
  rerun: 'Rerunning',
  control: 'Running the control,',
  borrowed: "Taking the pull request's own green run for"
}

function describeMove(name: string, {outcome, detail}: TrainEvent, naming: Naming): string {
  if (outcome === 'fixer') return `${name} turns a red base green, and moves to slot 1.`
  if (outcome === 'failed-fix') return `${name} does not turn the base green, so the other fixers go first.`
  const place = detail ? `moves behind ${naming(detail)}` : 'starts afresh'
  const cause = outcome === 'unstable' ? 'failed on changing cases' : 'is red, yet a later prefix is green'
  return `${name} ${cause}, so it ${place}.`
}

/** One line for a log or a summary. */
export function describeEvent(event: TrainEvent, quote: Quote = plainQuote, naming: Naming = nameOf): string {
  const name = naming(event.id ?? '')
  const prefix = event.prefix?.length ? event.prefix.map(naming).join(' + ') : 'the base'
  const run = `${event.gate} on ${prefix}`
  const cases = listOf(
    (event.cases ?? []).map(id => quote(id)),
    3
  )
  const why = event.reason ? explain(event.reason, quote, naming).why : ''
  switch (event.type) {
    case 'queued':
      return `${name} is in the train at ${shortSha(event.commit ?? '')}.`
    case 'started':
      return `${STARTS[event.outcome ?? ''] ?? 'Testing'} ${run}.`
    case 'finished': {
      const cause = cases || (event.detail && quote(event.detail))
      const notes = [describeExcused(event, quote), ...(event.hints ?? []).map(hint => describeHint(hint, quote))]
      return [`${run} is ${event.outcome}${cause ? `: ${cause}` : ''}.`, ...notes].filter(Boolean).join(' ')
    }
    case 'cancelled':
      return event.outcome === 'lost'
        ? `The run of ${run} gave nothing to read, and is sent afresh.`
        : `Cancelled ${run}: it is not needed.`
    case 'flake':
      return `Flaky in ${run}: ${cases}.`
    case 'reseated':
      return describeMove(name, event, naming)
    case 'held':
      return event.id ? `${name} is held. ${why}` : `The train holds. ${why}`
    case 'ejected':
      return `Ejected ${name}. ${why}${cases && ` Failed: ${cases}.`}`
    case 'left':
      return `${name} has left the train. ${why}`
    case 'landed':
      return `Landed ${name} as ${shortSha(event.commit ?? '')}.${event.fewerTests ? ` ${describeFall(event.fewerTests, quote)}` : ''}`
    case 'base-red':
    case 'frozen':
      return why
    case 'after-land':
      return `Dispatched ${event.detail}.`
    case 'state-rebuilt':
      return 'The saved state is gone, so the train is rebuilt from its requests. That costs runs and the flake history.'
  }
}
