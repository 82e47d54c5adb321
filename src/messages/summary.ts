/** Renders a step's job summary. */
import type {Problem} from '../errors.js'
import type {TrainEvent} from '../state/schema.js'
import {dashboard, type DashboardData} from './dashboard.js'
import {describeEvent} from './events.js'
import {code, codeBlock, paragraphs} from './text.js'

const EVENTS_SHOWN = 100

export interface SummaryData {
  step: string
  /** Given if the step ran several trains. */
  base?: string
  status: string
  dryRun: boolean
  events: readonly TrainEvent[]
  problems: readonly Problem[]
  shown?: DashboardData
  note?: string
}

/** The job summary of a step. */
export function summary({step, base, status, dryRun, events, problems, shown, note}: SummaryData): string {
  const lines = events.slice(-EVENTS_SHOWN).map(event => `- ${describeEvent(event, code)}`)
  const body = paragraphs(
    `## merge-train ${step}${base ? ` on ${code(base)}` : ''}: ${status}${dryRun ? ' (dry run: nothing was changed)' : ''}`,
    ...problems.map(problem => paragraphs(`**${problem.code}**`, codeBlock(`${problem.message}\n${problem.hint}`))),
    note,
    lines.join('\n') || (problems.length === 0 && !note && 'This step had nothing to do.'),
    shown && dashboard(shown)
  )
  return `${body}\n`
}
