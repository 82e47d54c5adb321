/** Describes each event of the train in one line. */
import type {TrainEvent} from '../state/schema.js'
import {explain, type Quote} from './reasons.js'
import {describeExcused, describeFall, describeHint} from './reports.js'
import {listOf, nameOf, oneLine, shorten, shortSha, type Naming} from './text.js'

export const plainQuote: Quote = text => shorten(oneLine(text), 300)

const STARTS: Record<string, (gate: string, content: string) => string> = {
  rerun: (gate, content) => `${gate} started again on ${content}.`,
  control: (gate, content) => `${gate} started on ${content}, to compare with a failure.`,
  borrowed: (gate, content) => `${gate} need not run on ${content}: the pull request's own run has passed it.`
}

const RESULTS: Record<string, string> = {green: 'passed', red: 'failed', incomplete: 'gave no result'}

function describeMove(name: string, {outcome, detail}: TrainEvent, naming: Naming): string {
  if (outcome === 'fixer') return `${name} makes the failing base pass, and moves to the front.`
  if (outcome === 'failed-fix') return `${name} does not make the base pass, so the other fixes go first.`
  const place = detail ? `moves behind ${naming(detail)}` : 'starts afresh'
  if (outcome === 'suspect') return `${name} steps aside and ${place}, until a failure is proved or cleared.`
  if (outcome === 'dependant') return `${name} ${place}, together with a change that it depends on.`
  if (outcome === 'cleared') return `${name} is no longer suspected, and ${place} so that no run has to start again.`
  const cause = outcome === 'unstable' ? 'failed on different tests each time' : 'fails, yet passes with a later change'
  return `${name} ${cause}, so it ${place}.`
}

/** One line for a log or a summary. */
export function describeEvent(event: TrainEvent, quote: Quote = plainQuote, naming: Naming = nameOf): string {
  const name = naming(event.id ?? '')
  const prefix = event.prefix?.length ? event.prefix.map(naming).join(' + ') : 'the base'
  const gate = `Gate "${event.gate}"`
  const run = `gate "${event.gate}" on ${prefix}`
  const cases = listOf(
    (event.cases ?? []).map(id => quote(id)),
    3
  )
  const why = event.reason ? explain(event.reason, quote, naming).why : ''
  switch (event.type) {
    case 'queued':
      return `${name} is in the train at commit ${shortSha(event.commit ?? '')}.`
    case 'started':
      return STARTS[event.outcome ?? '']?.(gate, prefix) ?? `${gate} started on ${prefix}.`
    case 'finished': {
      const cause = cases || (event.detail && quote(event.detail))
      const notes = [describeExcused(event, quote), ...(event.hints ?? []).map(hint => describeHint(hint, quote))]
      const result = RESULTS[event.outcome ?? ''] ?? 'ended'
      return [`${gate} ${result} on ${prefix}${cause ? `: ${cause}` : ''}.`, ...notes].filter(Boolean).join(' ')
    }
    case 'cancelled':
      return event.outcome === 'lost'
        ? `The run of ${run} gave nothing to read, and is started afresh.`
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
