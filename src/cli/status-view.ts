/** Formats the data of `merge-train status` as text. */
import type {NotLanded} from '../local/result.js'
import {describeEvent, plainQuote} from '../messages/events.js'
import {describeAnnotation} from '../messages/annotations.js'
import type {Naming} from '../messages/text.js'
import {
  branchName,
  durationOf,
  listOf,
  nameOf,
  oneLine,
  paragraphs,
  shorten,
  shortSha,
  timeOf
} from '../messages/text.js'
import type {GateStatus, Landed} from '../state/schema.js'
import type {Flake} from '../train/model.js'
import type {ExplainedEntry, StatusReport} from './status-report.js'

const SHOWN = 10
const TITLE_LENGTH_MAX = 60

/** The cells of a row, and the lines that go under it. */
type Item = [cells: string[], ...details: (string | false | undefined)[]]

function section(heading: string, items: Item[], most = Infinity): string | false {
  const shown = items.slice(0, most).map(([cells, ...details]) => ({cells: cells.map(oneLine), details}))
  const widthOf = (column: number): number => Math.max(...shown.map(({cells}) => cells[column]?.length ?? 0))
  const lines = shown.flatMap(({cells, details}) => [
    `  ${cells.map((cell, column) => cell.padEnd(widthOf(column))).join('  ')}`.trimEnd(),
    ...details.flatMap(detail => (detail ? [`      ${oneLine(detail)}`] : []))
  ])
  const more = items.length > most ? [`  and ${items.length - most} more, which --json lists`] : []
  return items.length > 0 && [heading, ...lines, ...more].join('\n')
}

const titleOf = ({title}: {title: string}): string => shorten(oneLine(title), TITLE_LENGTH_MAX)
const casesOf = (ids: readonly string[]): string => listOf(ids.map(plainQuote), 3)

function gateLine({name, state, cases, url}: GateStatus): string {
  return `${name}: ${state}${cases.length > 0 ? ` (${casesOf(cases)})` : ''}${url ? `  ${url}` : ''}`
}

const annotationsOf = ({remarks = []}: ExplainedEntry, name: Naming): string[] =>
  remarks.map(remark => describeAnnotation(remark, ({state}) => state, plainQuote, name))

const namingOf = ({train}: StatusReport): Naming => (train === 'local' ? branchName : nameOf)

const inLine = (place: ExplainedEntry, name: Naming): Item => [
  [String(place.slot), name(place.id), place.phase, titleOf(place)],
  ...place.gates.map(gateLine),
  ...annotationsOf(place, name)
]
const waiting = (place: ExplainedEntry, name: Naming): Item => [
  [name(place.id), titleOf(place)],
  place.reason?.why,
  place.reason?.next,
  ...annotationsOf(place, name)
]
const ejected = ({id, reason, why, next, failedCases, log}: NotLanded): Item => [
  [id, reason],
  why,
  failedCases.length > 0 && `Failed: ${casesOf(failedCases)}`,
  log && `Log: ${log}`,
  next
]
const landed = (each: Landed, name: Naming): Item => [
  [
    name(each.id),
    shortSha(each.commit),
    timeOf(each.atMs),
    `took ${durationOf(each.atMs - each.askedAtMs)}`,
    titleOf(each)
  ],
  each.flaky.length > 0 && `Flaky on the way: ${casesOf(each.flaky)}`,
  each.reused && 'A green came from another commit with the same content.'
]
const flake = ({count, gate, lastAtMs, id}: Flake): Item => [
  [count === 1 ? 'once' : `${count} times`, gate, `last ${timeOf(lastAtMs)}`, plainQuote(id)]
]

function stateNote({train, state, savedAtMs, status, queued}: StatusReport): string | false {
  if (state === 'gone') {
    return 'Its saved state has expired or was deleted, so the line and the history cannot be shown. The next tick with work rebuilds the line from the pull requests.'
  }
  if (state === 'none') {
    return `Nothing has been saved yet: ${train === 'local' ? '"merge-train run" has not been used' : 'no tick has finished a step with work to do'} on this base.`
  }
  if (status === 'interrupted' && queued?.length)
    return 'The train has stopped. "merge-train serve" or the next "add" resumes it.'
  if (status === 'interrupted') return 'The last run was interrupted. The same command resumes it.'
  return savedAtMs !== undefined && `As saved at ${timeOf(savedAtMs)}. Later requests show after the next tick.`
}

function headOf(report: StatusReport): string {
  const {repository, base, status, tick} = report
  return [
    `${repository ? `Train of ${repository}` : 'Local train'} on ${oneLine(base)}: ${status}`,
    tick && ('pid' in tick ? `Process ${tick.pid} has the train.` : `A tick has the train: ${tick.url}`),
    stateNote(report)
  ]
    .filter(Boolean)
    .join('\n')
}

export function statusText(report: StatusReport): string {
  const {hold, line, state} = report
  const name = namingOf(report)
  return paragraphs(
    headOf(report),
    hold && `Nothing lands. ${hold.why}${hold.url ? `  ${oneLine(hold.url)}` : ''}\n${hold.next}`,
    section(
      'In line',
      line.map(place => inLine(place, name))
    ) ||
      (state === 'saved' && 'The line is empty.'),
    section(
      'Waiting',
      report.waiting.map(place => waiting(place, name))
    ),
    section(
      'Asked for, and not yet in line',
      (report.queued ?? []).filter(id => ![...line, ...report.waiting].some(place => place.id === id)).map(id => [[id]])
    ),
    section('Did not land', report.ejected?.map(ejected) ?? []),
    section(
      'Recent landings',
      report.landed.map(each => landed(each, name)),
      SHOWN
    ),
    section('Top flakes', report.flakes.map(flake), SHOWN)
  )
}

export function logText(report: StatusReport): string {
  const naming = namingOf(report)
  const lines = report.events.map(event =>
    oneLine([timeOf(event.atMs), describeEvent(event, plainQuote, naming), event.url].filter(Boolean).join('  '))
  )
  return paragraphs(headOf(report), lines.join('\n') || (report.state === 'saved' && 'The log is empty.'))
}
