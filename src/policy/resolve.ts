/** Turns a validated policy file into a `Policy`. */
import {parseDuration} from './duration.js'
import type {Field, Gate, GateBase, Policy, Stamp, UpstreamConfig} from './policy.js'
import {list, type GateFile, type PolicyFile} from './schema.js'

const DAY_MS = 86_400_000
const DEFAULT_TIMEOUT = '60m'

const fileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1)

function minuteOfDay(time: string): number {
  const [hours = 0, minutes = 0] = time.split(':').map(Number)
  return hours * 60 + minutes
}

/** Undefined for a gate of no kind, which rules.ts reports. */
function resolveGate(name: string, gate: GateFile, defaultReuse: string | false): Gate | undefined {
  const reuse = gate.reuse ?? defaultReuse
  const base: GateBase = {
    name,
    records: list(gate.records),
    mustRun: list(gate['must-run']),
    ...(gate.quarantine.length > 0 && {quarantine: list(gate.quarantine)}),
    ...(gate['retries-in-report'] && {retriesInReport: true}),
    paths: list(gate.paths),
    pathsIgnore: list(gate['paths-ignore']),
    ...(gate['only-paths'].length > 0 && {onlyPaths: list(gate['only-paths'])}),
    ...(gate.packages.length > 0 && {packages: list(gate.packages)}),
    ...(gate.reach.length > 0 && {reach: list(gate.reach)}),
    needs: list(gate.needs),
    timeoutMs: parseDuration(gate.timeout ?? DEFAULT_TIMEOUT) ?? 0,
    ...(gate.timeout === undefined && {hasDefaultTimeout: true}),
    reuseMs: reuse === false ? DAY_MS : (parseDuration(reuse) ?? 0),
    byCommit: reuse === false
  }
  if (gate.workflow !== undefined) {
    return {
      kind: 'workflow',
      ...base,
      workflow: fileName(gate.workflow),
      inputs: Object.fromEntries(Object.entries(gate.inputs).map(([key, value]) => [key, String(value)])),
      jobs: list(gate.jobs),
      maySkip: list(gate['may-skip']),
      mayFail: list(gate['may-fail']),
      artifacts: list(gate.artifacts),
      reusePrRun: gate['reuse-pr-run'],
      ...(gate.skips !== undefined && {skips: gate.skips})
    }
  }
  if (gate.checks !== undefined) {
    return {
      kind: 'checks',
      ...base,
      checks: gate.checks === 'required' ? 'required' : list(gate.checks),
      via: gate.via ?? 'branch',
      maySkip: list(gate['may-skip']),
      mayFail: list(gate['may-fail']),
      artifacts: list(gate.artifacts)
    }
  }
  if (gate.command !== undefined) {
    return {
      kind: 'command',
      ...base,
      command: gate.command,
      ...(gate.setup !== undefined && {setup: gate.setup}),
      passEnv: list(gate['pass-env']),
      incompleteExitCodes: list(gate['incomplete-exit-codes'])
    }
  }
  return undefined
}

function toField({file, pattern, matches}: {file: string; pattern: string; matches: number}): Field {
  return {path: file, pattern, matches}
}

function resolveUpstream([repository, rule]: [string, PolicyFile['upstreams'][string]]): UpstreamConfig {
  const {submodule, file, pattern = '{commit}', matches = 1, branch, preview} = rule
  const pin = submodule ? {path: submodule, matches: 1} : file ? {path: file, pattern, matches} : undefined
  const otherPins = rule['also-in']?.map(toField)
  return {repository: repository.toLowerCase(), pin, otherPins, branch, preview, needsGoAhead: rule['go-ahead']}
}

function resolveStamp({versions, bump, changelog, fragments, heading}: NonNullable<PolicyFile['stamp']>): Stamp {
  return {
    versions: versions.map(toField),
    bump,
    changelog: changelog && fragments ? {path: changelog, fragments, heading} : undefined
  }
}

export function resolvePolicy(file: PolicyFile): Policy {
  const auto = file['auto-add']
  return {
    gates: Object.entries(file.gates).flatMap(([name, gate]) => resolveGate(name, gate, file.reuse) ?? []),
    ...(file.bases.length > 0 && {bases: list(file.bases).map(base => base.replace(/^(!?)refs\/heads\//, '$1'))}),
    mergeMethod: file['merge-method'],
    landVia: file['land-via'],
    verify: file.verify,
    maxPrefixes: file['max-prefixes'],
    ...(file.order === 'strict' && {isStrictOrder: true}),
    reruns: file.reruns,
    afterLand: list(file['after-land']).map(fileName),
    bots: list(file.bots),
    ...(auto && {autoAdd: {approved: auto.approved, labels: list(auto.labels), authors: list(auto.authors)}}),
    ...(file['block-labels'].length > 0 && {blockLabels: list(file['block-labels'])}),
    forks: file.forks,
    readmit: file.readmit,
    fixersPassFreeze: file['fixers-pass-freeze'],
    freezeWindows: file['freeze-windows'].map(window => ({
      days: list(window.days),
      fromMinute: minuteOfDay(window.from),
      toMinute: minuteOfDay(window.to),
      timeZone: window['time-zone'],
      reason: window.reason
    })),
    squashMessage: file['squash-message'],
    deleteBranches: file['delete-branches'],
    dashboard: file.dashboard,
    budget: {entryMinutes: file.budget['entry-minutes'], dayMinutes: file.budget['day-minutes']},
    rideBehindFixerMs: file['ride-behind-fixer'] ? parseDuration(file['ride-behind-fixer']) : undefined,
    upstreams: Object.entries(file.upstreams).map(resolveUpstream),
    stamp: file.stamp && resolveStamp(file.stamp)
  }
}
