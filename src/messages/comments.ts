/** The wording of comments on pull requests, and of the issue that announces a freeze. */
import {formatProblem, type Problem} from '../errors.js'
import type {Removal} from '../ports.js'
import type {Board, GateStatus, EntryStatus, PartialSpan, TrainEvent} from '../state/schema.js'
import {parseEntryRef, type Attempt, type IncompleteReason, type Reason} from '../train/model.js'
import {describeAnnotation, landedUpstream} from './annotations.js'
import {explain} from './reasons.js'
import {describeExcused, describeFall, describeHint} from './reports.js'
import {code, codeBlock, link, listOf, nameOf, oneLine, paragraphs, shortSha, table, testCode, timeOf} from './text.js'

/** Only this many entries are told their exact slot. Otherwise each landing would edit every entry's comment. */
const SLOTS_EXACT = 10
const CASES_SHOWN = 10
const ESTIMATE_STEP_MS = 5 * 60_000

const GATE_STATES: Record<GateStatus['state'], string> = {
  waiting: 'not started',
  running: 'running',
  rerunning: 'running again',
  green: 'passed',
  red: 'failed',
  incomplete: 'gave no result',
  unaffected: 'not affected'
}

const NEXT: Record<EntryStatus['phase'], string> = {
  waiting: '',
  held: '',
  queued: 'Its gates start when there is room.',
  testing: 'It lands once its gates, and those of the entries ahead, are green.',
  suspect:
    'The failure is run again, beside a control without this pull request. It is ejected only if it fails again while that passes.',
  ready: 'It is green, and lands right after the entries ahead.'
}

const INCOMPLETE_REASONS: Record<IncompleteReason['code'], string> = {
  'not-started': 'the run did not start',
  cancelled: 'it was cancelled, or a job reached its `timeout-minutes`',
  timeout: 'it ran out of time',
  'no-steps': 'it failed without running its steps',
  'job-missing': 'a job or check that must exist is missing',
  'job-skipped': 'a job was skipped',
  'record-missing': 'a test report is missing',
  'record-damaged': 'a test report is damaged',
  'record-empty': 'no test was executed',
  'test-missing': 'a test that must run, or one that had failed, did not run',
  'wrong-content': 'it ran on other content',
  'could-not-measure': 'the command could not measure'
}

export function gateCell({state, url, cases}: GateStatus): string {
  return (
    link(GATE_STATES[state], url) +
    (cases.length > 0
      ? `: ${listOf(
          cases.map(id => testCode(id, 120)),
          3
        )}`
      : '')
  )
}

function placeOf({slot = 0}: EntryStatus, {line}: Board): string {
  const ahead = line.slice(0, slot - 1).map(({id}) => nameOf(id))
  if (slot > SLOTS_EXACT) return `In line behind ${ahead.at(-1)}, further back than slot ${SLOTS_EXACT}`
  return `In slot ${slot}${ahead.length > 0 ? `, behind ${ahead.join(', ')}` : ''}`
}

/** Waits that may never end unless a person acts. The entry's remarks have the details. */
function nextForWait({remarks = []}: EntryStatus): string | undefined {
  if (remarks.some(remark => remark.kind === 'run-waits' && remark.waitsFor === 'approval'))
    return 'Get the run approved. It keeps its place meanwhile.'
  const isOutrun = remarks.some(({kind}) => kind === 'base-moving')
  return isOutrun ? 'Pause the pushes to the base, or exempt their files. Otherwise it may never land.' : undefined
}

/** The comment that is kept up to date while a pull request is in the train. */
export function statusComment(entryStatus: EntryStatus, board: Board): string {
  const {slot, head, phase, reason, gates, edits, dueAtMs} = entryStatus
  const explanation = reason && explain(reason, code)
  const estimate = dueAtMs !== undefined && (slot ?? 0) <= SLOTS_EXACT && phase !== 'suspect' ? dueAtMs : undefined
  return paragraphs(
    `### Merge train: ${slot ? placeOf(entryStatus, board) : 'Waiting outside the line'}`,
    `The request is for ${shortSha(head)}. ${explanation?.why ?? ''}`.trim(),
    gates.length > 0 &&
      table(
        ['Gate', 'With the entries ahead'],
        gates.map(gate => [gate.name, gateCell(gate)])
      ),
    entryStatus.remarks?.map(remark => `- ${describeAnnotation(remark, gateCell)}`).join('\n'),
    edits.length > 0 &&
      `**Note:** it changes ${listOf(edits.map(path => code(path)))}. A gate runs the workflow as changed, and a new policy applies once this has landed.`,
    `**Next:** ${explanation?.next ?? nextForWait(entryStatus) ?? NEXT[phase]}`,
    estimate !== undefined &&
      `Going by past runs, it should land by about ${timeOf(Math.ceil(estimate / ESTIMATE_STEP_MS) * ESTIMATE_STEP_MS)}.`
  )
}

/** The last text of the status comment, once the entry has left the train. */
export function finalComment(event: TrainEvent): string {
  const {type, reason, commit = ''} = event
  if (!reason)
    return paragraphs(
      '### Merge train: Landed',
      `It is on the base as ${shortSha(commit)}.`,
      describeExcused(event, code),
      event.fewerTests && describeFall(event.fewerTests, code)
    )
  const {why, next} = explain(reason, code)
  return paragraphs(
    `### Merge train: ${type === 'left' ? 'Left the train' : 'Not in the train'}`,
    why,
    `**Next:** ${next}`
  )
}

/** Only commits that GitHub keeps are named, so the commands still work when the prefix's branch is gone. */
function reproduction({base, members, tree, parent = base}: Attempt): string {
  const heads = members.map(member => parseEntryRef(member).head)
  const lines = [
    `git fetch origin ${[...new Set([parent, base, ...heads])].join(' ')}`,
    `git switch --detach ${base}`,
    ...heads.map(head => `git merge --no-edit --no-ff ${head}`),
    // A single merge has the run's first parent already.
    ...(heads.length > 1 || parent !== base
      ? [`git switch --detach "$(git commit-tree -p ${parent} -p HEAD -m 'Test merge' 'HEAD^{tree}')"`]
      : []),
    `git rev-parse 'HEAD^{tree}' # ${tree}`
  ]
  return `<details><summary>Reproduce the prefix</summary>\n\n${codeBlock(lines.join('\n'), 'sh')}\n\n</details>`
}

function proofOf({
  gate,
  prefix,
  proof: {failures, control, cases, isUnconfirmed}
}: NonNullable<Removal['blame']>): string {
  const last = failures.at(-1) as Attempt
  const ahead = prefix.entries.slice(0, -1).map(({id}) => nameOf(id))
  const failed = cases
    .slice(0, CASES_SHOWN)
    .map(({id, message}) => paragraphs(`**Failed:** ${testCode(id)}`, message && codeBlock(message)))
  return paragraphs(
    ...failed,
    cases.length > CASES_SHOWN && `The run's reports have the other failures.`,
    last.gap &&
      `**No result:** ${INCOMPLETE_REASONS[last.gap.code]}${last.gap.detail ? ` (${code(last.gap.detail)})` : ''}.`,
    describeExcused(last, code),
    ...(last.hints ?? []).map(hint => `**Note:** ${describeHint(hint, code)}`),
    [
      `- With it, ${code(gate)} did not pass: ${failures.map(({run}, index) => link(`run ${index + 1}`, run?.url)).join(', ')}.`,
      isUnconfirmed
        ? `- Without it, the jobs of ${code(gate)} passed: ${link('the control', control.run?.url)}. It did not run what failed, so its green jobs are all the proof there is.`
        : `- Without it, ${code(gate)} passed: ${link('the control', control.run?.url)}.`,
      `- Ahead of it: ${ahead.length > 0 ? listOf(ahead, 30) : 'nothing but the base'}.`
    ].join('\n'),
    // A rerun of the failed jobs ran on the commit of the run's first execution.
    reproduction(failures.find(({nonce}) => nonce === last.nonce) ?? last)
  )
}

/** The comment that ends a request. It is posted as a new comment, so that GitHub notifies people. */
export function removalComment({entry, reason, blame}: Removal): string {
  const {why, next} = explain(reason, code)
  const heading = blame || reason.code === 'conflict' ? 'Ejected' : 'Not in the train'
  return paragraphs(
    `### Merge train: ${heading}`,
    `${why} This is about ${shortSha(entry.head)}.`,
    blame && proofOf(blame),
    landedUpstream(entry),
    `**Next:** ${next}`
  )
}

/** For every pull request of a span that was cut short, once the base has proved red. */
export function partialSpanComment({landed, missing}: PartialSpan, gate: string): string {
  const names = (ids: readonly string[]): string =>
    listOf(
      ids.map(id => nameOf(id)),
      30
    )
  const fix = names(missing.slice(0, 1))
  return paragraphs(
    '### Merge train: The base fails after part of a batch landed',
    `${names([...landed, ...missing])} passed the gates together. ${names(landed)} landed, but the merge of ${fix} was refused or called off. Now ${code(gate)} fails on the base.`,
    `**Next:** ${fix} is the likely fix. Remove what kept it from merging, and comment ${code('/train add --fixes-base')} there. Or revert ${names(landed)}.`
  )
}

/** The answer to a request, or to any other command, on a branch that has no train. */
export function noTrainComment(reason: Reason): string {
  const {why, next} = explain(reason, code)
  return paragraphs('### Merge train: Not in the train', why, `**Next:** ${next}`)
}

/** For the requests of a train that fails while others go on, so that no failed run tells of it. */
export function stalledComment(base: string, problems: readonly Problem[]): string {
  return paragraphs(
    '### Merge train: Waiting for its setup',
    `The train of ${code(base)} cannot run. The request stands.`,
    codeBlock(problems.slice(0, 5).map(formatProblem).join('\n')),
    `**Next:** Put that right, by a push or a merge by hand. The train goes on within the hour, or at once on ${code('/train status')}.`
  )
}

export function manualRequest(verb: string, actor: string, runUrl: string): string {
  return `${code(actor)} asked to ${verb} this pull request ${verb === 'remove' ? 'from' : 'in'} the merge train, by ${link('a manual run', runUrl)}.`
}

/** Who met each condition of `auto-add` that the policy gives. */
export interface AutoAddGrounds {
  approver?: string
  labels: {name: string; by: string}[]
  author?: string
}

export function autoAdded(head: string, {approver, labels, author}: AutoAddGrounds): string {
  const grounds = [
    ...(author ? [`${code(author)} pushed it`] : []),
    ...(approver ? [`${code(approver)} approved it`] : []),
    ...labels.map(({name, by}) => `${code(by)} added the label ${code(name)}`)
  ]
  return `${shortSha(head)} is added to the merge train by ${code('auto-add')}: ${listOf(grounds)}. ${code('/train remove')} takes it out.`
}

export function frozenBy(actor: string, reason: string): string {
  return `${code(actor)} froze the train${reason ? `: ${code(reason)}` : '.'}`
}

export function freezeIssue(base: string, explanation: string): {title: string; body: string} {
  const how = `Nothing lands while this issue is open, except by ${code('/train add --fixes-base')} where the policy allows that. Close it, or comment ${code('/train unfreeze')}, to resume.`
  return {title: `Merge train frozen: ${oneLine(base)}`, body: paragraphs(explanation, how)}
}

/** The comment on a freeze issue about a landing that it did not stop. */
export function freezePassed(id: string, commit: string, askedBy: string): string {
  return `${nameOf(id)} landed as ${shortSha(commit)} during this freeze, because ${code(askedBy)} asked for it with ${code('--fixes-base')}. ${code('fixers-pass-freeze: false')} in the policy forbids that.`
}

export function retargetComment(from: string, to: string): string {
  return `The merge train is changing the target from ${code(from)} to ${code(to)}, where the pull request below this one lands. A request to land still holds.`
}

export const HELP = table(
  ['Command', 'What it does'],
  [
    [
      'add [SHA] [--priority] [--fixes-base]',
      'Asks for this head to land. A fork needs an approval first, or the whole SHA.'
    ],
    ['add --set ID', 'Asks, and gives the go-ahead for its upstreams. The train tells the ID.'],
    ['remove', 'Takes it out of the train.'],
    ['retry', 'Asks again after an ejection, or ends a hold now.'],
    ['status', 'Shows the train.'],
    ['freeze [reason]', 'Stops all landings but a fixer.'],
    ['unfreeze', 'Resumes landings.'],
    ['help', 'Shows this.']
  ].map(([usage, meaning = '']) => [code(`/train ${usage}`), meaning])
)

/** Answers to commands. */
export const replies = {
  help: (): string => HELP,
  notUnderstood: (word: string): string =>
    paragraphs(`${code(word, 60)} is not understood, so nothing was done.`, HELP),
  notAWriter: (login: string): string =>
    `Nothing was done: ${code(login)} needs write access to give commands to the train.`,
  notAnOpenPull: (verb: string): string => `Nothing was done: ${code(`/train ${verb}`)} works on an open pull request.`,
  edited: (): string => 'Nothing was done: that command is in an edited comment. Write it in a new one.',
  obeyedBefore: (verb: string): string =>
    `Nothing more was done: that ${code(`/train ${verb}`)} was obeyed before the edit. To repeat it, write a new comment.`,
  removed: (): string => `The edited ${code('/train remove')} is obeyed: no request from before the edit stands.`,
  frozen: (issue: number): string => `The train is frozen while #${issue} is open.`,
  unfrozen: (): string => 'The train is not frozen any more.',
  status(board: Board, id: string | undefined): string {
    const entryStatus = [...board.line, ...board.waiting].find(each => each.id === id)
    if (entryStatus) return statusComment(entryStatus, board)
    const line =
      board.line.length > 0
        ? `In line: ${listOf(
            board.line.map(each => nameOf(each.id)),
            30
          )}.`
        : 'The line is empty.'
    return paragraphs(
      id && `This pull request is not in the train. ${code('/train add')} asks for it.`,
      line,
      board.hold && explain(board.hold, code).why
    )
  }
}
