/** The text of the policy file that `init` writes. */
import {oneLine} from '../../messages/text.js'
import type {MergeMethod} from '../../policy/policy.js'
import {PLACEHOLDER} from './controller.js'
import {yamlList, yamlText} from './yaml.js'

/** A line of `may-skip` or `may-fail`. */
export interface Allowance {
  key: 'may-skip' | 'may-fail'
  name: string
  why: string
  /** It is written commented out, for a person to decide. */
  isProposed?: boolean
}

export interface GateDraft {
  name: string
  workflow?: string
  command?: string
  checks?: string[] | 'required'
  via?: 'branch' | 'pull-request'
  inputs?: Record<string, string>
  skips?: 'as-on-pull-requests'
  allowances?: Allowance[]
  artifacts?: string[]
  records?: string[]
  packages?: string[]
  paths?: string[]
  onlyPaths?: string[]
  pathsIgnore?: string[]
  timeout?: string
}

export interface PolicyDraft {
  gates: GateDraft[]
  mergeMethod: MergeMethod
  bots: string[]
  uses: string
}

const scalar = (key: string, value?: string): string[] => (value ? [`${key}: ${yamlText(value)}`] : [])
const list = (key: string, items: string[] = []): string[] =>
  items.length > 0 ? `${key}:${yamlList([...new Set(items)], 0, `    ${key}`)}`.split('\n') : []
const indented = (lines: string[]): string[] => lines.map(line => `  ${line}`)

function allowanceLines(key: Allowance['key'], all: Allowance[] = []): string[] {
  const own = all.filter(allowance => allowance.key === key)
  if (own.length === 0) return []
  const items = own.map(({name, why, isProposed}) =>
    isProposed
      ? `  # - ${yamlText(name)} # yours to decide: ${oneLine(why)}`
      : `  - ${yamlText(name)} # ${oneLine(why)}`
  )
  return [`${own.every(({isProposed}) => isProposed) ? '# ' : ''}${key}:`, ...new Set(items)]
}

function gateLines(gate: GateDraft): string[] {
  const inputs = Object.entries(gate.inputs ?? {}).map(
    ([name, value]) => `  ${yamlText(name)}: ${yamlText(value)} # a guess`
  )
  const lines = [
    ...scalar('workflow', gate.workflow),
    ...scalar('command', gate.command),
    ...(gate.checks === 'required' ? ['checks: required'] : list('checks', gate.checks)),
    ...scalar('via', gate.via),
    ...(inputs.length > 0 ? ['inputs:', ...inputs] : []),
    ...(gate.skips ? [`skips: ${gate.skips} # a job may be skipped if it was for the entries too`] : []),
    ...allowanceLines('may-skip', gate.allowances),
    ...allowanceLines('may-fail', gate.allowances),
    ...list('artifacts', gate.artifacts),
    ...list('records', gate.records),
    ...list('packages', gate.packages),
    ...list('paths', gate.paths),
    ...list('only-paths', gate.onlyPaths),
    ...list('paths-ignore', gate.pathsIgnore),
    ...scalar('timeout', gate.timeout)
  ]
  return indented([`${yamlText(gate.name)}:`, ...indented(lines)])
}

export function policyFile({gates, mergeMethod, bots, uses}: PolicyDraft): string {
  const schema = `https://raw.githubusercontent.com/${uses.replace('@', '/')}/schema/merge-train.schema.json`
  const lines = [
    ...(uses === PLACEHOLDER ? [] : [`# yaml-language-server: $schema=${schema}`]),
    '# The policy of the merge train. After a change, run "merge-train doctor".',
    'version: 1',
    'gates:',
    ...gates.flatMap(gateLines),
    `merge-method: ${mergeMethod} # merge, squash or rebase`,
    ...(bots.length > 0
      ? ['# These may ask for a landing, by adding the label "merge-train".', ...list('bots', bots)]
      : [])
  ]
  return `${lines.join('\n')}\n`
}
