/** The train's smaller comments: notices, answers to commands, and the issue that announces a freeze. */
import {formatProblem, type Problem} from '../errors.js'
import type {PartialSpan} from '../state/schema.js'
import type {Reason} from '../train/model.js'
import {notice} from './layout.js'
import {explain} from './reasons.js'
import {reasonNotice} from './reasons/headlines.js'
import {statusComment, type TrainView} from './status-comment.js'
import {code, codeBlock, link, listOf, nameOf, oneLine, paragraphs, shortSha, table} from './text.js'

/** For every pull request of a span that was cut short, once the base has proved red. */
export function partialSpanComment({landed, missing}: PartialSpan, gate: string): string {
  const names = (ids: readonly string[]): string =>
    listOf(
      ids.map(id => nameOf(id)),
      30
    )
  const fix = names(missing.slice(0, 1))
  return notice({
    mark: 'failing',
    headline: 'The base fails after part of a batch landed',
    actor: 'maintainer',
    why: `${names([...landed, ...missing])} passed the gates together. ${names(landed)} landed, but the merge of ${fix} was refused or called off. Now ${code(gate)} fails on the base.`,
    next: `${fix} is the likely fix. Remove what kept it from merging, and comment ${code('/train add --fixes-base')} there. Or revert ${names(landed)}.`
  })
}

/** The answer to a request, or to any other command, on a branch that has no train. */
export function noTrainComment(reason: Reason): string {
  return notice(reasonNotice(reason))
}

/** For the requests of a train that fails while others go on, so that no failed run tells of it. */
export function stalledComment(base: string, problems: readonly Problem[]): string {
  return notice({
    mark: 'held',
    headline: 'Waiting for the train to be set up',
    actor: 'maintainer',
    why: `The train of ${code(base)} cannot run. This pull request keeps its place.`,
    next: `Correct what is listed below, by a push or a merge by hand. The train goes on within the hour, or at once on ${code('/train status')}.`,
    body: [codeBlock(problems.slice(0, 5).map(formatProblem).join('\n'))]
  })
}

export function manualRequest(verb: string, actor: string, runUrl: string): string {
  const place = {add: 'to', remove: 'from'}[verb] ?? 'in'
  return `${code(actor)} asked to ${verb} this pull request ${place} the merge train, by ${link('a manual run', runUrl)}.`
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
      'Asks for the latest commit to land. A fork needs an approval first, or the whole SHA.'
    ],
    ['add --set ID', 'Asks, and gives the go-ahead for its upstreams. The train tells the ID.'],
    ['remove', 'Takes it out of the train.'],
    ['retry', 'Asks again after an ejection, or ends a hold now.'],
    ['status', 'Shows the train.'],
    ['freeze [reason]', 'Stops landings, except for a fix that the policy lets through.'],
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
  status(view: TrainView, id: string | undefined): string {
    const {board} = view
    const entryStatus = [...board.line, ...board.waiting].find(each => each.id === id)
    if (entryStatus) return statusComment(entryStatus, view)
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
