/** The text of the policy file that `init` writes. */
import {oneLine} from '../../messages/text.js'
import type {MergeMethod} from '../../policy/policy.js'
import type {JobExemption} from '../analysis/job-exemptions.js'
import {PLACEHOLDER} from './controller.js'
import {yamlList, yamlText} from './yaml.js'

export interface GateDraft {
  name: string
  workflow?: string
  command?: string
  inputs?: Record<string, string>
  exemptions?: JobExemption[]
  artifacts?: string[]
  records?: string[]
  paths?: string[]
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

/** A risky exemption is written commented out, for a person to decide. */
function exemptionLines(key: JobExemption['key'], all: JobExemption[] = []): string[] {
  const exemptions = all.filter(exemption => exemption.key === key)
  if (exemptions.length === 0) return []
  const items = exemptions.map(({job, why, risky}) =>
    risky
      ? `  # - ${yamlText(job.name)} # yours to decide: ${oneLine(why)}`
      : `  - ${yamlText(job.name)} # ${oneLine(why)}`
  )
  return [`${exemptions.every(({risky}) => risky) ? '# ' : ''}${key}:`, ...items]
}

function gateLines(gate: GateDraft): string[] {
  const inputs = Object.entries(gate.inputs ?? {}).map(
    ([name, value]) => `  ${yamlText(name)}: ${yamlText(value)} # a guess`
  )
  const lines = [
    ...scalar('workflow', gate.workflow),
    ...scalar('command', gate.command),
    ...(inputs.length > 0 ? ['inputs:', ...inputs] : []),
    ...exemptionLines('may-skip', gate.exemptions),
    ...exemptionLines('may-fail', gate.exemptions),
    ...list('artifacts', gate.artifacts),
    ...list('records', gate.records),
    ...list('paths', gate.paths),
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
