/** The wording for changes that belong together: dependencies, stacks, pins and stamps. */
import type {Field} from '../policy/policy.js'
import type {GateStatus, Annotation} from '../state/schema.js'
import {keyOf} from '../train/admission/depends-on.js'
import type {Entry, Reorder, RunWait} from '../train/model.js'
import {notice} from './layout.js'
import type {Quote} from './reasons.js'
import {describeExcused, describeHint} from './reports.js'
import {code, listOf, nameOf, shellWord, shortSha, type Naming} from './text.js'

const RUN_WAITS: Record<RunWait, string> = {
  runner:
    'waits for a runner, and keeps its place in their queue. If that lasts, check that a runner with its labels is online.',
  approval: 'waits for an approval. Open the run and approve it, or ask someone who may.',
  turn: 'waits for its turn in a concurrency group. It starts by itself when the run ahead of it ends.'
}

/** Why blame has moved an entry within the line. `place` says where to. */
const REORDERS: Record<Reorder['why'], (place: string) => string> = {
  suspect: () => 'It stepped aside while a failure was looked into, so that pull requests that pass could land first.',
  dependant: place => `It was moved${place}, together with a pull request that it depends on.`,
  cleared: place =>
    `It stepped aside for a failure that now looks like a flake. It was put back${place}, so that no run had to start again.`,
  unattributed: place => `It failed, but passed together with a later change, so it was moved${place}.`,
  unstable: place => `It failed on different tests each time, so it was given a fresh start${place}.`,
  fixer: () => 'It made the failing base pass, so it was moved to the front.',
  'failed-fix': () => 'It did not make the base pass, so it let the other fixes go first.'
}

export function describeAnnotation(
  remark: Annotation,
  cell: (gate: GateStatus) => string,
  quote: Quote = code,
  naming: Naming = nameOf
): string {
  switch (remark.kind) {
    case 'after':
      return `It lands only after ${listOf(remark.ids.map(naming))}.`
    case 'excused':
      return `Its own ${listOf(remark.checks.map(name => quote(name)))} fails only as the base does, so it rides behind the fixer ${naming(remark.fixer)}.`
    case 'tests':
      return `${quote(remark.gate)}: ${describeExcused(remark, quote)}`
    case 'hint':
      return `${quote(remark.gate)}: ${describeHint(remark.hint, quote)}`
    case 'run-waits':
      return `The run of ${quote(remark.gate)} ${RUN_WAITS[remark.waitsFor]}`
    case 'base-moving': {
      const files = listOf(remark.files.map(file => quote(file)))
      return `The base keeps moving before the gates finish, so their runs start again${files && `. The last push changed ${files}`}. Send such changes through the train, or push them less often. If no gate reads those files, list them under each gate's ${quote('paths-ignore')}.`
    }
    case 'moved':
      return REORDERS[remark.why](remark.behind ? ` behind ${naming(remark.behind)}` : '')
    case 'passes':
      return `It goes ahead of ${listOf(remark.ids.map(naming))}, which stepped aside after a failure.`
    case 'up-to-date':
      return 'The base requires branches to be up to date, so each landing blocks every other pull request. Turn that rule off, or let an App bypass it.'
    case 'version':
      return `At this place in the line it is stamped as ${quote(remark.version)}.`
    case 'upstream':
      return `${quote(remark.name)} has landed as ${quote(shortSha(remark.commit))}.${remark.pin ? ` It is tested with ${quote(remark.pin)} pinned to that, or to the base's later pin.` : ''}`
    case 'preview': {
      const commits = listOf(remark.commits.map(commit => quote(shortSha(commit))))
      const gates = remark.gates.map(gate => `${gate.name} ${cell(gate)}`).join('; ')
      return `Preview against ${commits}, which cannot land it: ${gates}.`
    }
  }
}

/** A note on its upstream pull requests, for an entry's last comment. */
export function landedUpstream({upstreams = []}: Entry): string | false {
  const landed = upstreams
    .filter(({merged}) => merged)
    .map(each => `${code(keyOf(each))} as ${code(shortSha(each.commit))}`)
  return landed.length > 0 && `**Landed already, and not reverted:** ${listOf(landed)}.`
}

const MOVES = {
  restack: 'What it was stacked on has landed under other commits, so GitHub would not merge it as it was tested.',
  pin: 'Its upstream has been merged, and it passed the gates pinned to the merged commit.'
}

export function moveComment(why: 'restack' | 'pin' | 'rebased', {from, to}: {from: string; to: string}): string {
  const heads = `from ${shortSha(from)} to ${shortSha(to)}`
  const common = {mark: 'testing', actor: 'nobody'} as const
  if (why === 'rebased') {
    return notice({
      ...common,
      headline: 'Following the stack',
      why: `The branch has moved ${heads} with its stack. Both commits merge into the base with the same result.`,
      next: 'It stays in the train.'
    })
  }
  return notice({
    ...common,
    headline: 'Updating the branch',
    why: `${MOVES[why]} The train is moving its branch ${heads}, which has the tested content.`,
    next: 'It stays in the train. Pull before you add to the branch.'
  })
}

const checkOut = ({id}: Entry): string => `gh pr checkout ${id}`

export function restackCommands(entry: Entry, base: string): string[] {
  const [landed = 'FETCH_HEAD'] = entry.alreadyApplied
  return [
    checkOut(entry),
    `git fetch origin ${shellWord(base)}`,
    `git rebase --onto FETCH_HEAD ${landed}`,
    'git push --force-with-lease'
  ]
}

/** A pin that a person has to set. */
export interface PinEdit {
  field: Field
  value: string
  /** Which of the file's commit ids to replace, counted from 1. The same id may stand elsewhere for something else. */
  positions: number[]
}

export function pinCommands(entry: Entry, pins: readonly PinEdit[]): string[] {
  const edits = pins.flatMap(({field: {path, pattern}, value, positions}) => {
    if (pattern === undefined) return [`git update-index --add --cacheinfo ${shellWord(`160000,${value},${path}`)}`]
    const script = `s/[0-9a-f]{40}/$n++; grep($_ == $n, ${positions.join(', ')}) ? "${value}" : $&/ge`
    return [`perl -pi -e ${shellWord(script)} -- ${shellWord(path)}`, `git add -- ${shellWord(path)}`]
  })
  return [checkOut(entry), ...edits, `git commit -m 'Pin the merged upstream'`, 'git push']
}
