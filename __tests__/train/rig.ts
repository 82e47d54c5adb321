// A train in letters. Entry `A` is a letter, prefix `AB` is the base plus A and B, and times are minutes.
import {policyFrom} from '../../src/policy/parse.js'
import type {Policy} from '../../src/policy/policy.js'
import {extendId, type Attempt, type Entry, type History, type Prefix, type Reorder} from '../../src/train/model.js'
import {nextAction} from '../../src/train/blame/next-action.js'
import {digestOf} from '../../src/train/coverage.js'
import {landable} from '../../src/train/landing/landable.js'
import {schedule} from '../../src/train/planning/schedule.js'
import {evaluateQueue} from '../../src/train/evaluate.js'

export const MINUTE = 60_000

export function entry(id: string, request: Partial<Entry['request']> = {}, after: string[] = []): Entry {
  const asked = {id, by: 'writer', atMs: 0, order: id.charCodeAt(0), priority: false, fixesBase: false, ...request}
  return {id, head: 'h', title: id, message: id, request: asked, after, alreadyApplied: []}
}

export interface Setting {
  /** Keys of the policy file. There is one gate, `test`, unless they say otherwise. */
  policy?: Record<string, unknown>
  /** By gate: the entries that change what it reads. All do, by default. */
  reads?: Record<string, string>
  flaky?: string[]
  reorders?: Record<string, Reorder[]>
  recent?: History['recent']
  experience?: History['experience']
  serial?: string[]
  gateBase?: boolean
  edits?: Record<string, string[]>
  now?: number
}

/**
 * A run is written `PREFIX[/GATE] STATE[:CASES] START[-END] [!FAILED]`, such as `AB red:x,y 0-10`. The base is `-`.
 * A green runs every test but its CASES. A lower-case letter in a prefix stands for something that was in the base at the time.
 */
export class Rig {
  readonly policy: Policy
  readonly history: History
  readonly nowMs: number

  constructor(
    runs: string[],
    private readonly setting: Setting = {}
  ) {
    this.policy = policyFrom({gates: {test: {workflow: 'ci.yml'}}, ...setting.policy})
    const attempts = runs.map(run => this.attempt(run))
    const tests = attempts.flatMap(({cases}) => cases.map(({id}) => id))
    for (const green of attempts.filter(({state}) => state === 'green')) {
      const passed = tests.filter(test => !green.cases.some(({id}) => id === test))
      Object.assign(green, {cases: [], ran: {passed: passed.map(digestOf), missed: [], isWhole: true}})
    }

    const reorders = new Map(Object.entries(setting.reorders ?? {}))
    this.history = {
      attempts,
      flakyCases: new Set(setting.flaky),
      reorders,
      recent: setting.recent,
      experience: setting.experience
    }
    const times = attempts.map(run => run.endedAtMs ?? run.failedAtMs ?? run.requestedAtMs)
    this.nowMs = setting.now === undefined ? Math.max(0, ...times) : setting.now * MINUTE
  }

  key(letters: string, gate: string) {
    const read = [...letters].filter(letter => this.setting.reads?.[gate]?.includes(letter) ?? true)
    return `${read.sort().join('') || '-'}${gate === 'test' ? '' : `/${gate}`}`
  }

  private attempt(text: string): Attempt {
    const [subject, result, times, failed] = text.split(' ')
    const [name, gate = 'test'] = subject.split('/')
    const letters = name.replace('-', '')
    const [state, cases] = result.split(':')
    const [start, end] = times.split('-').map(time => Number(time) * MINUTE)
    const members = [...letters.replace(/[a-z]/g, '')].map(id => `${id}@h`)
    return {
      nonce: text,
      gate,
      key: this.key(letters, gate),
      parentKey: members.length > 0 ? this.key(letters.slice(0, -1), gate) : undefined,
      state: state as Attempt['state'],
      cases: cases?.split(',').map(id => ({id})) ?? [],
      flaky: [],
      base: 'base',
      commit: letters,
      tree: letters,
      members,
      requestedAtMs: start,
      failedAtMs: failed ? Number(failed.slice(1)) * MINUTE : undefined,
      endedAtMs: end
    }
  }

  prefix(entries: Entry[]): Prefix {
    const ids = entries.map(({id}) => id)
    const letters = ids.join('')
    return {
      id: entries.reduce(extendId, ''),
      entries,
      parent: ids.length > 0 ? ids.slice(0, -1).join(' ') : undefined,
      commit: letters,
      tree: letters,
      keys: Object.fromEntries(this.policy.gates.map(({name}) => [name, this.key(letters, name)])),
      edits: this.setting.edits?.[letters.slice(-1)] ?? []
    }
  }

  /** The base and every prefix of these chains. */
  prefixes(...chains: string[]) {
    const names = new Set(chains.flatMap(chain => [...chain].map((_, slot) => chain.slice(0, slot + 1))))
    return ['', ...names].map(name => this.prefix([...name].map(id => entry(id))))
  }

  /** What a tick would do with this line. */
  plan(line: string | Entry[]) {
    const {history, policy, nowMs, setting} = this
    const entries = typeof line === 'string' ? [...line].map(id => entry(id)) : line
    const evaluation = evaluateQueue(this.prefix([]), entries, {history, policy, nowMs})
    let step = evaluation.next()
    while (!step.done) step = evaluation.next(this.prefix([...step.value.onto.entries, step.value.entry]))
    const {prefixes, train, verdicts} = step.value
    const inputs = {verdicts, serialGates: new Set(setting.serial), gateBase: setting.gateBase ?? false}
    const action = nextAction(train, verdicts)
    return {
      action: action && `${action.kind} ${action.entry.id}`,
      ...schedule(prefixes, history, policy, inputs),
      line: step.value.line.map(({id}) => id).join(''),
      built: prefixes.map(({tree}) => tree),
      lands: landable(train, verdicts, policy).map(({tree}) => tree)
    }
  }
}
