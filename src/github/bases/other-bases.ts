/**
 * The lead train's work for other branches. It reads every command and label anyway, so it notes those that are for
 * another train of its workflow, and answers those on a branch that has no train.
 */
import {z} from 'zod'
import {noTrainComment} from '../../messages/comments.js'
import {RUNNER_WORKFLOW, WORKFLOWS_FOLDER, type Policy} from '../../policy/policy.js'
import type {Reason} from '../../train/model.js'
import {parseWorkflow, stepsOf, type Workflow} from '../../workflow/parse.js'
import {baseInputsOf} from '../../workflow/train-steps.js'
import {ifFailed, ifRefused} from '../api/errors.js'
import type {Requests} from '../changes/candidates.js'
import type {Labels} from '../changes/labels.js'
import {fetchBasePolicy} from '../config/files.js'
import type {Parents} from '../pulls/parents.js'
import type {Pull} from '../pulls/queries.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'
import type {Continuity, Handover} from '../store/continuity.js'
import {isInGroup, isLead, isListed} from './group.js'
import {TrainStates} from './train-states.js'

/** A train that exists has woken within this time, by its hourly tick if by nothing else. */
const CLAIM_MS = 2 * 3_600_000
const HANDOVERS = {keptMs: 7 * 24 * 3_600_000, most: 100}
const ANSWERS_MAX = 10

const WORKFLOWS = `
query Workflows($owner: String!, $repo: String!, $folder: String!) {
  repository(owner: $owner, name: $repo) {
    object(expression: $folder) { ... on Tree { entries { name object { ... on Blob { text } } } } }
  }
}`
const entrySchema = z.object({name: z.string(), object: z.object({text: z.string().nullish()}).nullable()})
const workflowsSchema = z.object({repository: z.object({object: z.object({entries: z.array(entrySchema)}).nullable()})})

/** `unsure`: some workflow may run a train for the branch, in a way that its file does not show. */
export type Service = {kind: 'served'} | {kind: 'none' | 'unsure'; reason: Reason}

interface Parts {
  pulls: PullReader
  parents: Parents
  requests: Requests
  labels: Labels
  writer: PullWriter
  continuity: Continuity
}

export class OtherBases {
  private readonly states: TrainStates
  private readonly services = new Map<string, Service>()
  private workflows: Workflow[] | undefined

  constructor(
    private readonly session: Session,
    private readonly parts: Parts
  ) {
    this.states = new TrainStates(session)
  }

  /** Whether `bases` gives the branch a train. The default branch's policy may have changed since the job began. */
  isSibling(branch: string, policy: Policy): boolean {
    const {base, defaultBranch} = this.session
    return isInGroup(this.session, branch) || (base === defaultBranch && isListed(policy, branch))
  }

  /** Notes a command, so that the train of `base` wakes for it without reading the comments at every tick. */
  handOver(handover: Handover): void {
    const {continuity} = this.parts
    const keptFromMs = this.session.api.nowMs() - HANDOVERS.keptMs
    const others = (continuity.handovers ?? []).filter(
      ({comment, atMs}) => comment !== handover.comment && atMs >= keptFromMs
    )
    continuity.handovers = [...others, handover].slice(-HANDOVERS.most)
  }

  /** Whether some train lands what is asked for on this branch. */
  async serviceOf(branch: string, policy: Policy): Promise<Service> {
    const service = this.services.get(branch) ?? (await this.findService(branch, policy))
    this.services.set(branch, service)
    return service
  }

  /** The labelled pull requests that are owed the answer that no train will land them. */
  async findUnserved(policy: Policy): Promise<{pull: Pull; reason: Reason}[]> {
    const found: {pull: Pull; reason: Reason}[] = []
    for (const pull of isLead(this.session) ? (await this.parts.pulls.lastSnapshot()).asked : []) {
      const reason = await this.findOwedAnswer(pull, policy).catch(ifFailed(() => undefined))
      if (reason) found.push({pull, reason})
    }
    return found
  }

  /** Returns whether another tick should follow, for those that are left. */
  async answerLabels(policy: Policy): Promise<boolean> {
    if (!this.session.api.quota.allows('work')) return false
    const unserved = await this.findUnserved(policy)
    let answered = 0
    for (const {pull, reason} of unserved.slice(0, ANSWERS_MAX)) {
      await this.parts.labels.waitForTimelines([pull.number])
      if (this.parts.pulls.known.get(pull.number)?.baseRefName !== pull.baseRefName) continue
      const isEnded = await this.endRequest(pull.number, reason, policy).catch(
        ifFailed(error => this.session.log.warn(`#${pull.number} could not be answered: ${error.message}`))
      )
      if (isEnded) answered++
    }
    return answered > 0 && unserved.length > ANSWERS_MAX
  }

  /** Ends the request on a pull request as it was read last. Returns whether that has now had this answer. */
  async endRequest(number: number, reason: Reason, policy: Policy): Promise<boolean> {
    const {pulls, requests, writer} = this.parts
    const pull = pulls.known.get(number) as Pull
    const {active, isAnswered, lastOutcome} = await requests.fetchHistory(pull, policy)
    if (!active && !(isAnswered && lastOutcome === reason.code)) return false
    if (active) {
      const outcome = {kind: 'outcome', request: active.request.id, head: pull.headRefOid, reason: reason.code} as const
      // A locked conversation refuses every comment. Taking the label off still ends the request.
      await writer.comment(number, outcome, noTrainComment(reason)).catch(ifRefused(() => undefined))
      this.session.log.info(`#${number} is for ${reason.detail}, which has no train.`)
    }
    if (hasLabel(pull)) await writer.unlabel(number)
    return true
  }

  private async findOwedAnswer(pull: Pull, policy: Policy): Promise<Reason | undefined> {
    const {pulls, parents, requests, labels} = this.parts
    const branch = await parents.destination(pull, (await pulls.lastSnapshot()).open)
    const service = await this.serviceOf(branch, policy)
    if (service.kind === 'served') return undefined
    const {active, isAnswered, lastOutcome} = await requests.fetchHistory(pull, policy)
    const isOwed = active
      ? service.kind === 'none' || this.session.api.nowMs() - active.askedAtMs >= CLAIM_MS
      : service.kind === 'none' && labels.isBehind(pull)
    return isOwed || (isAnswered && lastOutcome === service.reason.code && !labels.isBehind(pull))
      ? service.reason
      : undefined
  }

  private async findService(branch: string, policy: Policy): Promise<Service> {
    const {base, run} = this.session
    if (branch === base) return {kind: 'served'}
    const states = await this.states.read([branch])
    const state = states.get(branch)
    if (this.isSibling(branch, policy)) {
      const reading = states.has(branch) ? undefined : await fetchBasePolicy({...this.session, base: branch})
      const lacksPolicy = reading?.problems.some(({code}) => code === 'policy-missing')
      return lacksPolicy ? {kind: 'none', reason: {code: 'no-policy', detail: branch}} : {kind: 'served'}
    }
    // The state of a branch that `bases` has dropped is no sign of a train.
    const hasOwnTrain = states.has(branch) && !state?.continuity?.isListed
    if (hasOwnTrain && state?.checkpoint.idle !== true) return {kind: 'served'}
    const workflows = (this.workflows ??= await this.fetchWorkflows())
    if (workflows.some(each => baseInputsOf(each).includes(branch))) return {kind: 'served'}
    const isOpaque = (workflow: Workflow): boolean => {
      const inputs = baseInputsOf(workflow)
      if (inputs.length > 0) return inputs.some(input => input.includes('${{'))
      const calls = [...Object.values(workflow.jobs), ...stepsOf(workflow)].flatMap(({uses}) => uses ?? [])
      return workflow.file !== run.workflow && [workflow.file, ...calls].some(name => name.includes('merge-train'))
    }
    return {
      kind: hasOwnTrain || workflows.some(isOpaque) ? 'unsure' : 'none',
      reason: {code: 'no-train', detail: branch}
    }
  }

  /** Those of the default branch that mention the train. One request reads them all, with no clone. */
  private async fetchWorkflows(): Promise<Workflow[]> {
    const folder = `refs/heads/${this.session.defaultBranch}:${WORKFLOWS_FOLDER}`
    const {object} = (await this.session.api.query(WORKFLOWS, {folder}, workflowsSchema)).repository
    return (object?.entries ?? []).flatMap(({name, object: blob}) => {
      const text = blob?.text ?? ''
      const isRelevant = /\.ya?ml$/.test(name) && name !== RUNNER_WORKFLOW && /-train\b/.test(`${name} ${text}`)
      return isRelevant ? parseWorkflow(`${WORKFLOWS_FOLDER}/${name}`, text) : []
    })
  }
}
