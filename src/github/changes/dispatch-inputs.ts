/** The `prs` and `command` inputs of a manual run: checks them, and records the request on the pull requests. */
import {z} from 'zod'
import {TrainError, type Problem} from '../../errors.js'
import {frozenBy, manualRequest} from '../../messages/comments.js'
import {plainQuote} from '../../messages/events.js'
import type {Policy} from '../../policy/policy.js'
import {findApproval, isCarriedOver, type IsWriter} from '../pulls/approvals.js'
import type {Authorizer} from '../pulls/authority.js'
import {JOB_LOGIN} from '../pulls/identity.js'
import {marked, markerIn, type RequestMarker} from '../pulls/marker.js'
import type {Parents} from '../pulls/parents.js'
import {parseCommand, type Command} from '../pulls/parse-command.js'
import type {Pull} from '../pulls/queries.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {ManualInput, Session} from '../session.js'

interface Item {
  number: number
  sha?: string
}

const PRS_HINT = 'Give numbers separated by commas, each with an optional commit: 12@1a2b3c4,15,9.'

function parseItems(prs: string): {items: Item[]; problems: Problem[]} {
  const items: Item[] = []
  const problems: Problem[] = []
  for (const word of prs
    .replace(/\s*@\s*/g, '@')
    .split(/[\s,;]+/)
    .filter(Boolean)) {
    const [, digits, sha] = /^#?([1-9]\d{0,8})(?:@([0-9a-f]{7,40}))?$/i.exec(word) ?? []
    const number = Number(digits)
    const flaw = !digits ? 'is not a pull request' : items.some(item => item.number === number) && 'is listed twice'
    if (flaw) problems.push({code: 'prs-invalid', message: `"${plainQuote(word)}" in "prs" ${flaw}.`, hint: PRS_HINT})
    else items.push({number, sha: sha?.toLowerCase()})
  }
  return {items, problems}
}

function commandOf({prs, command}: ManualInput): Command {
  return parseCommand(command.trim() || (prs.trim() ? 'add' : 'status'))
}

function commandProblem(command: Command, count: number): Problem | undefined {
  const problem = (message: string, hint: string): Problem => ({code: 'command-invalid', message, hint})
  if (command.verb === 'unknown') {
    return problem(
      `"${plainQuote(command.word)}" is not understood.`,
      'Use add, remove, retry, status, freeze, unfreeze, plan or help.'
    )
  }
  const isForPulls = ['add', 'retry', 'remove'].includes(command.verb)
  if (isForPulls && count === 0) return problem(`"${command.verb}" needs "prs".`, PRS_HINT)
  if (!isForPulls && count > 0) return problem(`"${command.verb}" takes no "prs".`, 'Leave one of the two empty.')
  if ('sha' in command && command.sha && count > 1)
    return problem('One commit is named for several pull requests.', PRS_HINT)
  return undefined
}

/** The pull request as it would be with a request recorded on it, for a dry run. */
export function withRecord(pull: Pull, marker: RequestMarker): Pull {
  const item = {
    __typename: 'IssueComment',
    id: marker.id,
    createdAt: marker.atMs,
    actor: JOB_LOGIN,
    body: marked(marker, '')
  }
  return {...pull, timelineItems: {...pull.timelineItems, nodes: [...pull.timelineItems.nodes, item]}}
}

/** A request that is recorded on its pull request survives a dropped run and a lost state. */
export class DispatchInputs {
  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader,
    private readonly parents: Parents,
    private readonly authorizer: Authorizer,
    private readonly writer: PullWriter
  ) {}

  /** Everything that is wrong with the request. One bad item refuses the list. */
  async problems(policy: Policy | undefined): Promise<Problem[]> {
    const {manual, run} = this.session
    if (!manual) return []
    const command = commandOf(manual)
    const {items, problems} = parseItems(manual.prs)
    const flaw = commandProblem(command, items.length + problems.length)
    if (flaw) problems.push(flaw)
    if (policy && (await this.authorizer.fetchAuthority(run.actor, policy)) === 'other') {
      const hint = 'Someone with write access must start the run. A bot must be named under "bots".'
      problems.push({code: 'not-a-writer', message: `${run.actor} may not give commands to the train.`, hint})
    }
    await this.pulls.fetch(items.map(({number}) => number))
    for (const item of items) {
      const problem = await this.itemProblem(
        {...item, sha: item.sha ?? ('sha' in command ? command.sha : undefined)},
        command,
        policy
      )
      if (problem) problems.push(problem)
    }
    return problems
  }

  /** For the lead of several trains: the request's part for each base. What is for no other train stays with the lead. */
  async divide(): Promise<Map<string, ManualInput>> {
    const {base: lead, group, manual = {prs: '', command: ''}} = this.session
    const {items, problems} = parseItems(manual.prs)
    if (items.length === 0 || problems.length > 0 || commandProblem(commandOf(manual), items.length))
      return new Map([[lead, manual]])
    await this.pulls.fetch(items.map(({number}) => number))
    const parts = new Map<string, ManualInput>()
    for (const {number, sha} of items) {
      const pull = this.pulls.known.get(number)
      const destination = pull && (await this.parents.destination(pull, []))
      const base = group?.bases.find(each => each === destination) ?? lead
      parts.set(base, {...manual, prs: `${parts.get(base)?.prs ?? ''} ${number}${sha ? `@${sha}` : ''}`})
    }
    return parts
  }

  /** Records the request. Doing so again changes nothing. Returns the command. */
  async record(): Promise<Command | undefined> {
    const {manual, run} = this.session
    if (!manual) return undefined
    const command = commandOf(manual)
    if (command.verb === 'freeze')
      await this.writer.freeze(command.reason || 'no reason given', frozenBy(run.actor, command.reason))
    if (command.verb === 'unfreeze') await this.writer.unfreeze()
    for (const {pull, marker} of await this.unrecorded()) {
      await this.writer.comment(pull.number, marker, manualRequest(marker.verb, run.actor, run.url))
      if (marker.verb === 'remove') await this.writer.unlabel(pull.number)
      else if (!hasLabel(pull)) await this.writer.label(pull.number)
    }
    return command
  }

  /** The pull requests as they would be with the request recorded, for a dry run. */
  async simulateRequests(): Promise<Pull[]> {
    return (await this.unrecorded()).map(({pull, marker}) => withRecord(pull, marker))
  }

  private async unrecorded(): Promise<{pull: Pull; marker: RequestMarker}[]> {
    const {api, manual, run} = this.session
    const command = manual && commandOf(manual)
    if (!manual || (command?.verb !== 'add' && command?.verb !== 'retry' && command?.verb !== 'remove')) return []
    const {items} = parseItems(manual.prs)
    // The request was made when the run was created, however much later its job starts.
    const created = await api.get('GET /actions/runs/{run_id}', {run_id: run.id}, z.object({created_at: z.string()}))
    const id = `run-${run.id}`
    const flags = {priority: false, fixesBase: false, ...command, verb: command.verb}
    const {identity} = await this.pulls.cachedSnapshot()
    const isRecord = ({body = '', actor}: {body?: string; actor: string}): boolean => {
      const marker = markerIn(body)
      return marker?.kind === 'request' && marker.id === id && identity.isOwn(actor)
    }
    return (await this.pulls.getOrFetch(items.map(({number}) => number))).flatMap((pull, index) => {
      const sha = items[index]?.sha ?? ('sha' in command ? command.sha : undefined)
      const marker = {
        kind: 'request' as const,
        id,
        by: run.actor,
        atMs: Date.parse(created.created_at),
        order: index + 1,
        ...flags,
        sha
      }
      return pull.timelineItems.nodes.some(isRecord) ? [] : [{pull, marker}]
    })
  }

  private async itemProblem(
    {number, sha}: Item,
    command: Command,
    policy: Policy | undefined
  ): Promise<Problem | undefined> {
    const pull = this.pulls.known.get(number)
    const problem = (code: string, flaw: string, hint: string): Problem => ({
      code,
      message: `#${number} ${flaw}.`,
      hint
    })
    if (!pull) return problem('pr-unknown', 'is not a pull request of this repository', 'Correct "prs".')
    if (pull.state !== 'OPEN') return problem('pr-closed', `is ${pull.state.toLowerCase()}`, 'Take it out of "prs".')
    if (!(await this.parents.open(pull, (await this.pulls.cachedSnapshot()).open))) {
      return problem(
        'pr-wrong-base',
        `targets ${pull.baseRefName}, not ${this.session.base}`,
        'Retarget it, or take it out of "prs".'
      )
    }
    if (command.verb === 'remove') return undefined
    if (sha && !pull.headRefOid.startsWith(sha)) {
      return problem('pr-head-changed', `is at ${pull.headRefOid}, not ${sha}`, 'Review its head, and name that.')
    }
    if (
      pull.isCrossRepository &&
      policy &&
      (!policy.forks || !(sha === pull.headRefOid || (await this.isApproved(pull))))
    ) {
      return problem(
        'pr-fork',
        'comes from a fork',
        `That needs "forks: true" and either a writer's approval of its head or its whole commit id, as in ${number}@SHA.`
      )
    }
    return undefined
  }

  private async isApproved(pull: Pull): Promise<boolean> {
    const isWriter: IsWriter = event => this.authorizer.wasWriter(event, {})
    return (await findApproval(pull, [pull.headRefOid], each => !isCarriedOver(each, pull), isWriter)) !== undefined
  }
}

/** Checks and records a manual request with no state, no clone and no claim on the train. */
export async function recordOnly(
  manual: DispatchInputs,
  reading: {policy?: Policy; problems: Problem[]},
  dryRun: boolean
): Promise<void> {
  const problems = [...reading.problems, ...(await manual.problems(reading.policy))]
  if (problems.length > 0) throw new TrainError(problems)
  if (!dryRun) await manual.record()
}
