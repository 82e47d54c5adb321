/** Renders the merge order that `merge-train plan` prints, as text or Markdown. */
import {plainQuote} from './events.js'
import type {Quote} from './reasons.js'
import {code, link, paragraphs, shortSha} from './text.js'

/** One pull request of a plan. */
export interface PlanStep {
  /** `owner/repo#12`. */
  pull: string
  title: string
  url: string
  head: string
  mergedAs?: string
  after: string[]
  pins: {upstream: string; path: string}[]
  /** The comment by which a writer asks for it and gives the go-ahead. */
  goAhead?: string
}

function detailsOf({pins, goAhead}: PlanStep, quote: Quote): string[] {
  return [
    ...pins.map(({upstream, path}) => `${quote(path)} is pinned to the merged commit of ${quote(upstream)}.`),
    ...(goAhead ? [`To give the go-ahead, comment there: ${quote(goAhead)}`] : [])
  ]
}

const stateOf = ({head, mergedAs}: PlanStep): string =>
  mergedAs ? `landed as ${shortSha(mergedAs)}` : `open at ${shortSha(head)}`

export function planText(steps: readonly PlanStep[]): string[] {
  return steps.flatMap((step, index) => [
    `${index + 1}. ${step.pull} (${stateOf(step)}) ${plainQuote(step.title)}`,
    ...detailsOf(step, plainQuote).map(line => `   ${line}`)
  ])
}

export function planMarkdown(steps: readonly PlanStep[]): string {
  const lines = steps.flatMap((step, index) => [
    `${index + 1}. ${link(code(step.pull), step.url)} (${stateOf(step)}) ${code(step.title, 120)}`,
    ...detailsOf(step, code).map(line => `    - ${line}`)
  ])
  return paragraphs('### Merge order', lines.join('\n'), 'Nothing was changed. Ask for each in its own repository.')
}
