/** Renders what `init` would do, briefly enough for one screen. */
import {basename} from 'node:path/posix'
import {listOf, logLine} from '../../messages/text.js'
import {describeAll, summarise} from '../doctor/report.js'
import type {GateDraft} from '../templates/policy.js'
import type {InitPlan} from './init.js'
import type {FileChange} from './planner.js'
import type {Suggestion} from './suggest-gates.js'

export interface PlanView {
  heading: string
  verbose?: boolean
  /** Why the required checks are not known. */
  whyUnknown?: string
}

function grouped<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  return [...new Set(items.map(keyOf))].map(key => [key, items.filter(item => keyOf(item) === key)])
}

function changeLines(changes: FileChange[]): string[] {
  return grouped(changes, ({what}) => what).map(([what, files]) => {
    const paths = files.map(({path}, index) => (index === 0 ? path : basename(path)))
    return `${files[0]?.isNew ? 'create' : 'change'}  ${paths.join(', ')}: ${what}`
  })
}

function wayOf({workflow, via}: GateDraft): string {
  if (workflow) return 'dispatched'
  return via === 'branch' ? 'on a pushed branch' : 'on a draft pull request'
}

function choiceLines({gates, choice}: Suggestion, most: number): string[] {
  const judgeOf = ({name, workflow, checks = []}: GateDraft): string => {
    if (checks === 'required') return 'the required checks'
    return (
      workflow ?? (checks.some(check => /\.ya?ml$/.test(check)) ? checks.join() : `${name} (${listOf(checks, most)})`)
    )
  }
  const advisory = choice.chosen
    .map(({workflow, advisory: jobs, advisoryLegs = []}) => ({file: workflow.file, names: [...jobs, ...advisoryLegs]}))
    .filter(({names}) => names.length > 0)
  return [
    ...grouped(gates, wayOf).map(([way, own]) => `${way}: ${own.map(judgeOf).join(', ')}`),
    ...advisory.map(({file, names}) => `advisory in ${file}: ${listOf(names, most)}`),
    ...grouped(choice.leftOut, ({why}) => why).map(
      ([why, own]) => `no gate, since it ${why}: ${own.map(({workflow}) => workflow.file).join(', ')}`
    )
  ]
}

const section = (title: string, lines: string[]): string =>
  [logLine(title), ...lines.map(line => `  ${logLine(line)}`)].join('\n')

export function describePlan(
  {changes, findings, suggestion}: InitPlan,
  {heading, verbose, whyUnknown}: PlanView
): string {
  const source = whyUnknown ? `; the required checks would tell better (${whyUnknown})` : ''
  const parts = [
    changes.length > 0 ? section(heading, changeLines(changes)) : 'The train is set up. Nothing to change.',
    suggestion &&
      section(`Gates, by ${suggestion.choice.basis}${source}:`, choiceLines(suggestion, verbose ? Infinity : 6))
  ]
  const rest = verbose ? describeAll(findings) : summarise(findings)
  return [parts.filter(Boolean).join('\n'), rest].filter(Boolean).join('\n\n')
}

/** The two ways to run the train. `plan` is the one for GITHUB_TOKEN, and `labels` start the two lines. */
export function describeWays({findings}: InitPlan, labels: [app: string, token: string]): string {
  const quiet = findings.filter(({code}) => code.endsWith('-goes-quiet')).map(({file = ''}) => basename(file))
  const lost =
    quiet.length > 0 ? `A landing does not start ${[...new Set(quiet)].join(', ')}.` : 'A landing starts no workflow.'
  return section('There are two ways to run the train:', [
    `${labels[0]} a GitHub App. Your workflows run as they are, on draft pull requests, and deployments still fire.`,
    `${labels[1]} GITHUB_TOKEN. Nothing to register, but your workflows are dispatched. ${lost}`
  ])
}
