/**
 * Adds the pull requests that meet the policy's `auto-add`, by recording a request on each as a manual run does. Only
 * those that have changed since the last look are read, so the others cost nothing however many they are.
 */
import {z} from 'zod'
import {autoAdded} from '../../messages/comments.js'
import type {AutoAdd, Policy} from '../../policy/policy.js'
import type {Context} from '../../ports.js'
import {ifFailed} from '../api/errors.js'
import {isUnderPrefixes, sha256} from '../names.js'
import type {Authorizer} from '../pulls/authority.js'
import type {RequestMarker} from '../pulls/marker.js'
import {actor, nodesOf, type Pull} from '../pulls/queries.js'
import {hasLabel, type PullReader} from '../pulls/reader.js'
import type {PullWriter} from '../pulls/writer.js'
import type {Session} from '../session.js'
import type {AutoAddCursor, Continuity} from '../store/continuity.js'
import {judge, lacksLabelEvent, mayQualify, wasPutOutElsewhere, wasWithdrawn} from './auto-add-rules.js'
import type {Requests} from './candidates.js'
import {FIRST_LOOK_MS} from './comment-commands.js'
import {withRecord} from './dispatch-inputs.js'
import type {Labels} from './labels.js'
import {fetchPushes} from './verify-head.js'

/** Until this long after a change, GitHub may not show all of it. For the first half minute that is worth another tick. */
const LAG_MS = {most: 3 * 60_000, usual: 30_000}
const PAGE_SIZES = {scan: 100, poll: 20}
const PAGES_MAX = 20
/** Each costs a few requests, and two writes if it is added. */
const LOOKS_MAX = 10
const POLL_EVERY_MS = 60_000

const CHANGED_PULLS = `
query ChangedPulls($owner: String!, $repo: String!, $base: String!, $size: Int!, $cursor: String) {
  repository(owner: $owner, name: $repo) {
    pullRequests(states: OPEN, baseRefName: $base, orderBy: {field: UPDATED_AT, direction: DESC}, first: $size, after: $cursor) {
      pageInfo { more: hasNextPage cursor: endCursor }
      nodes {
        number updatedAt isDraft isCrossRepository headRefOid author { __typename login }
        labels(first: 100) { nodes { name } }
        latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state commit { oid } } }
      }
    }
  }
}`

const changedSchema = z.object({
  number: z.number(),
  updatedAt: z.string().transform(Date.parse),
  isDraft: z.boolean(),
  isCrossRepository: z.boolean(),
  headRefOid: z.string(),
  author: actor,
  labels: nodesOf(z.object({name: z.string()})),
  latestOpinionatedReviews: nodesOf(
    z.object({state: z.string(), commit: z.object({oid: z.string()}).nullable()})
  ).nullable()
})
const pageSchema = z.object({
  repository: z.object({
    pullRequests: z.object({
      pageInfo: z.object({more: z.boolean(), cursor: z.string().nullable()}),
      nodes: z.array(changedSchema)
    })
  })
})
type Changed = z.output<typeof changedSchema>

/** `never`: not at this head. `unmet`: not now. `lagging`: GitHub does not show enough yet. */
type Finding = 'never' | 'unmet' | 'lagging' | {marker: RequestMarker; text: string}

const versionOf = ({number, updatedAt, headRefOid}: Changed): string =>
  `${number}@${updatedAt}@${headRefOid.slice(0, 7)}`

/** Whether another look may soon find something else, for a pull request that changed `ageMs` ago. */
function isWorthATick(finding: Finding | 'failed', ageMs: number): boolean {
  return finding === 'unmet'
    ? ageMs < LAG_MS.usual
    : (finding === 'lagging' || finding === 'failed') && ageMs < LAG_MS.most
}

interface Parts {
  pulls: PullReader
  requests: Requests
  labels: Labels
  authorizer: Authorizer
  writer: PullWriter
  continuity: Continuity
}

export class AutoAdder {
  private polledAtMs: number | undefined

  constructor(
    private readonly session: Session,
    private readonly parts: Parts
  ) {}

  /** For an idle train. Also true if a whole page has changed, so that a tick runs and moves the cursor past it. */
  async hasWork(policy: Policy): Promise<boolean> {
    if (!policy.autoAdd) return false
    const {due, isCutShort} = await this.scan(policy, 1)
    return isCutShort || due.length > 0
  }

  /** For a step that waits. Returns whether a pull request that no tick has looked at may qualify. */
  async poll(policy: Policy): Promise<boolean> {
    const nowMs = this.session.api.nowMs()
    if (!policy.autoAdd || nowMs - (this.polledAtMs ??= nowMs) < POLL_EVERY_MS) return false
    this.polledAtMs = nowMs
    const {due, cursor} = await this.scan(policy, 1, PAGE_SIZES.poll)
    return due.some(each => !cursor.doubted.includes(versionOf(each)))
  }

  /** The pull requests as they would be with their requests recorded, for a dry run. */
  async simulate({policy}: Context): Promise<Pull[]> {
    if (!policy.autoAdd) return []
    const {due} = await this.scan(policy, PAGES_MAX)
    const found = await this.parts.pulls.fetch(due.slice(0, LOOKS_MAX).map(({number}) => number))
    const simulated: Pull[] = []
    for (const pull of [...(await this.findUncovered(policy)), ...found]) {
      const finding = await this.examine(pull, policy.autoAdd, policy)
      if (typeof finding === 'object') simulated.push(withRecord(pull, finding.marker))
    }
    return simulated
  }

  /** Returns whether another tick should follow at once. */
  async run({policy, state}: Context): Promise<boolean> {
    const {api, log} = this.session
    const rule = policy.autoAdd
    if (!rule || !api.quota.allows('work')) return false
    const startMs = api.nowMs()
    // A writer's request for an earlier head ends in this step, and only then is the new head free to be added.
    let hasMore = state.entries.some(({id, head}) => {
      const pull = this.parts.pulls.known.get(Number(id))
      return pull !== undefined && pull.headRefOid !== head && hasLabel(pull) && mayQualify(pull, policy)
    })
    for (const pull of await this.findUncovered(policy)) {
      const finding = await this.addIfQualified(pull, rule, policy)
      hasMore ||= isWorthATick(finding, startMs - pull.updatedAt)
    }
    const {cursor, changed, due, isCutShort} = await this.scan(policy, PAGES_MAX)
    if (isCutShort) log.warn(`auto-add looked only at the ${changed.length} pull requests that changed last.`)
    const [decided, doubted] = [new Set(cursor.decided), new Set(cursor.doubted)]
    const taken = due.slice(0, LOOKS_MAX)
    const pulls = await this.parts.pulls.fetch(taken.map(({number}) => number))
    for (const each of taken) {
      const pull = pulls.find(({number}) => number === each.number)
      const finding = pull ? await this.addIfQualified(pull, rule, policy) : 'never'
      const ageMs = startMs - each.updatedAt
      const isDecided =
        finding === 'never' || typeof finding === 'object' || (finding !== 'failed' && ageMs >= LAG_MS.most)
      ;(isDecided ? decided : doubted).add(versionOf(each))
      hasMore ||= isWorthATick(finding, ageMs)
    }
    const left = due.filter(each => !decided.has(versionOf(each)))
    const sinceMs = Math.max(cursor.sinceMs, Math.min(startMs - LAG_MS.most, ...left.map(({updatedAt}) => updatedAt)))
    const later = changed.filter(({updatedAt}) => updatedAt >= sinceMs).map(versionOf)
    // With little to pass over, the cursor stays, so that a step which has nothing to do changes nothing.
    if (cursor !== this.parts.continuity.autoAdd || due.length > 0 || changed.length >= PAGE_SIZES.scan / 2) {
      this.parts.continuity.autoAdd = {
        rule: cursor.rule,
        sinceMs,
        decided: later.filter(version => decided.has(version)),
        doubted: later.filter(version => doubted.has(version) && !decided.has(version))
      }
    }
    return hasMore || left.some(each => !doubted.has(versionOf(each)))
  }

  /** `due` are those of the `changed` that need a closer look: first the ones that have had none, and the oldest first. */
  private async scan(
    policy: Policy,
    pagesMax: number,
    size = PAGE_SIZES.scan
  ): Promise<{cursor: AutoAddCursor; changed: Changed[]; due: Changed[]; isCutShort: boolean}> {
    const {api, base} = this.session
    const rule = sha256(JSON.stringify([policy.autoAdd, policy.blockLabels])).slice(0, 12)
    const saved = this.parts.continuity.autoAdd
    const cursor = saved?.rule === rule ? saved : {rule, sinceMs: api.nowMs() - FIRST_LOOK_MS, decided: [], doubted: []}
    const found = new Map<number, Changed>()
    let after: string | null = null
    for (let pages = 0; pages < pagesMax && (pages === 0 || after); pages++) {
      const reply: z.output<typeof pageSchema> = await api.query(CHANGED_PULLS, {base, size, cursor: after}, pageSchema)
      const {nodes, pageInfo} = reply.repository.pullRequests
      const recent = nodes.filter(({updatedAt}) => updatedAt >= cursor.sinceMs)
      for (const each of recent) found.set(each.number, each)
      after = pageInfo.more && recent.length === nodes.length ? pageInfo.cursor : null
    }
    const changed = [...found.values()]
    const turnOf = (each: Changed): number => Number(cursor.doubted.includes(versionOf(each)))
    const due = changed
      .filter(each => !hasLabel(each) && mayQualify(each, policy) && !cursor.decided.includes(versionOf(each)))
      .sort((a, b) => turnOf(a) - turnOf(b) || a.updatedAt - b.updatedAt || a.number - b.number)
    return {cursor, changed, due, isCutShort: after !== null}
  }

  /** The labelled pull requests that are about to be put out, since no request covers their heads. Those may qualify anew. */
  private async findUncovered(policy: Policy): Promise<Pull[]> {
    const {pulls, requests} = this.parts
    const isUncovered = async (pull: Pull): Promise<boolean> => {
      const {active} = await requests.recallHistory(pull, policy)
      if (!active || active.askedBy === 'other') return true
      return (
        active.auto !== undefined &&
        active.sha !== pull.headRefOid &&
        !(await requests.findMoves(pull, active)).isCovered
      )
    }
    const found: Pull[] = []
    for (const pull of (await pulls.cachedSnapshot()).asked) {
      if (pull.stack || pull.baseRefName !== this.session.base || !mayQualify(pull, policy)) continue
      if (await isUncovered(pull).catch(ifFailed(() => false))) found.push(pull)
    }
    return found.slice(0, LOOKS_MAX)
  }

  /** One that GitHub fails to show, or to take a comment on, keeps no other from being added and nothing from landing. */
  private async addIfQualified(pull: Pull, rule: AutoAdd, policy: Policy): Promise<Finding | 'failed'> {
    const {writer} = this.parts
    const add = async (): Promise<Finding> => {
      const finding = await this.examine(pull, rule, policy)
      if (typeof finding !== 'object') return finding
      // If the step dies between these two, the reading of the comments adds the label.
      await writer.comment(pull.number, finding.marker, finding.text)
      if (!hasLabel(pull)) await writer.label(pull.number)
      return finding
    }
    return add().catch(
      ifFailed(error => {
        this.session.log.warn(`#${pull.number} could not be added: ${error.message}`)
        return error.isTransient ? 'failed' : 'never'
      })
    )
  }

  private async examine(pull: Pull, rule: AutoAdd, policy: Policy): Promise<Finding> {
    const {api, base, log} = this.session
    const {requests, labels, authorizer} = this.parts
    const {number, headRefOid: head} = pull
    const passOver = (finding: 'never' | 'unmet', why: string): Finding => {
      log.info(`auto-add passes over #${number}: ${why}.`)
      return finding
    }
    if (pull.state !== 'OPEN' || pull.baseRefName !== base || !mayQualify(pull, policy)) return 'unmet'
    // That is a draft of the train's own, which someone has marked as ready.
    if (isUnderPrefixes(pull.headRefName)) return 'never'
    const history = await requests.fetchHistory(pull, policy)
    if (history.spentHeads.has(head) || wasPutOutElsewhere(pull, history))
      return passOver('never', 'this head has been in the train')
    if (labels.isBehind(pull) || lacksLabelEvent(pull, rule)) return 'lagging'
    if (history.active && !history.active.auto && history.active.askedBy !== 'other') return 'unmet'
    const pushes = await fetchPushes(api, pull.headRefName)
    const [last] = pushes
    if (last?.after !== head) return 'lagging'
    const firstAtMs = (pushes.findLast(({after}) => after === head) ?? last).timestamp
    const push = {firstAtMs, atMs: last.timestamp, by: last.actor?.login ?? 'ghost'}
    if (wasWithdrawn(history, push)) return passOver('never', 'this head was removed or unlabelled')
    const judgement = await judge(pull, rule, {heads: [head], push, history}, event => authorizer.wasWriter(event, {}))
    if (judgement.unmet !== undefined) return passOver('unmet', `"${judgement.unmet}" does not hold for this head`)
    const {by, grounds, metAtMs} = judgement
    const request = {id: `auto-${head}`, verb: 'add', by, atMs: api.nowMs(), order: 0, sha: head} as const
    return {
      marker: {kind: 'request', ...request, priority: false, fixesBase: false, auto: {push, metAtMs}},
      text: autoAdded(head, grounds)
    }
  }
}
