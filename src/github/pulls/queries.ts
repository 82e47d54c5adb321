/** The GraphQL documents that read pull requests, and the schemas of their replies. */
import {z} from 'zod'
import {DASHBOARD_LABEL, FREEZE_LABEL, LABEL} from '../names.js'

export const nodesOf = <T extends z.ZodType>(node: T): z.ZodType<z.output<T>[]> =>
  z
    .object({nodes: z.array(node.nullable())})
    .transform(({nodes}) => nodes.filter(each => each !== null) as z.output<T>[])

const pageInfo = z.object({more: z.boolean(), cursor: z.string().nullable()})
const FORWARDS = 'pageInfo { more: hasNextPage cursor: endCursor }'

/** A deleted account is null. GraphQL leaves the `[bot]` off a bot's login, which REST and policies have. */
export const actor = z
  .object({__typename: z.string(), login: z.string()})
  .nullable()
  .transform(each =>
    each?.__typename === 'Bot' ? `${each.login.replace(/\[bot\]$/, '')}[bot]` : (each?.login ?? 'ghost')
  )

const timelineItem = z.object({
  __typename: z.string(),
  id: z.string(),
  createdAt: z.string().transform(Date.parse),
  actor,
  label: z.object({name: z.string()}).optional(),
  body: z.string().optional(),
  url: z.string().optional(),
  lastEditedAt: z.string().transform(Date.parse).nullish(),
  /** Who made the last edit. */
  editor: actor.optional(),
  previousRefName: z.string().optional(),
  currentRefName: z.string().optional()
})
export const timelineSchema = z.object({pageInfo, nodes: z.array(timelineItem)})

const EVENT = 'id createdAt actor { __typename login }'
const COMMENT = `... on IssueComment {
  id createdAt actor: author { __typename login } body url lastEditedAt editor { __typename login }
}`
const timeline = (paging: string): string => `
  timelineItems(last: 100${paging}, itemTypes: [LABELED_EVENT, UNLABELED_EVENT, BASE_REF_CHANGED_EVENT, CLOSED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT, ISSUE_COMMENT]) {
    pageInfo { more: hasPreviousPage cursor: startCursor }
    nodes {
      __typename
      ... on LabeledEvent { ${EVENT} label { name } }
      ... on UnlabeledEvent { ${EVENT} label { name } }
      ... on BaseRefChangedEvent { ${EVENT} previousRefName currentRefName }
      ... on ClosedEvent { ${EVENT} }
      ... on HeadRefForcePushedEvent { ${EVENT} }
      ${COMMENT}
    }
  }`

const check = z.object({
  __typename: z.string(),
  name: z.string(),
  conclusion: z.string().nullish(),
  /** Null for a check run that is still queued. */
  startedAt: z.string().nullish(),
  completedAt: z.string().nullish(),
  checkSuite: z
    .object({
      app: z.object({slug: z.string()}).nullable(),
      workflowRun: z.object({runNumber: z.number(), event: z.string(), workflow: z.object({id: z.string()})}).nullish()
    })
    .optional(),
  state: z.string().optional(),
  description: z.string().nullish()
})
export const rollupSchema = z.object({
  statusCheckRollup: z.object({contexts: z.object({pageInfo, nodes: z.array(check)})}).nullable()
})
const rollup = (paging: string): string => `
  statusCheckRollup {
    contexts(first: 100${paging}) {
      ${FORWARDS}
      nodes {
        __typename
        ... on CheckRun {
          name conclusion startedAt completedAt
          checkSuite { app { slug } workflowRun { runNumber event workflow { id } } }
        }
        ... on StatusContext { name: context state description }
      }
    }
  }`

export const summarySchema = z.object({
  number: z.number(),
  headRefOid: z.string(),
  headRefName: z.string(),
  baseRefName: z.string(),
  isCrossRepository: z.boolean(),
  author: actor.optional(),
  /** `refUpdateRule` is the classic protection of the branch that it targets. */
  baseRef: z
    .object({
      refUpdateRule: z
        .object({
          requiredStatusCheckContexts: z.array(z.string().nullable()).nullable(),
          requiredApprovingReviewCount: z.number().nullable(),
          requiresConversationResolution: z.boolean(),
          requiresLinearHistory: z.boolean(),
          requiresSignatures: z.boolean()
        })
        .nullable()
    })
    .nullable()
})
const SUMMARY = `number headRefOid headRefName baseRefName isCrossRepository author { __typename login }
  baseRef { refUpdateRule {
    requiredStatusCheckContexts requiredApprovingReviewCount
    requiresConversationResolution requiresLinearHistory requiresSignatures
  } }`

const review = z.object({
  id: z.string(),
  state: z.string(),
  author: actor,
  submittedAt: z.string().transform(Date.parse).nullable(),
  commit: z.object({oid: z.string(), committedDate: z.string().transform(Date.parse)}).nullable()
})

export const pullSchema = summarySchema.extend({
  id: z.string(),
  title: z.string(),
  updatedAt: z.string().transform(Date.parse),
  body: z.string(),
  lastEditedAt: z.string().transform(Date.parse).nullable(),
  editor: actor,
  author: actor,
  url: z.string(),
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  isDraft: z.boolean(),
  mergeCommit: z.object({oid: z.string()}).nullable(),
  autoMergeRequest: z.object({}).nullable(),
  stack: z.object({}).nullable(),
  reviewDecision: z.string().nullable(),
  latestOpinionatedReviews: nodesOf(review).nullable(),
  labels: nodesOf(z.object({name: z.string()})),
  commits: nodesOf(z.object({commit: rollupSchema.extend({oid: z.string()})})),
  timelineItems: timelineSchema
})

const PULL = `
fragment Pull on PullRequest {
  ${SUMMARY} id title updatedAt body url state isDraft reviewDecision
  lastEditedAt editor { __typename login }
  mergeCommit { oid }
  autoMergeRequest { enabledAt }
  stack { number }
  latestOpinionatedReviews(first: 100, writersOnly: true) {
    nodes { id state submittedAt author { __typename login } commit { oid committedDate } }
  }
  labels(first: 100) { nodes { name } }
  commits(last: 1) { nodes { commit { oid ${rollup('')} } } }
  ${timeline('')}
}`

const issue = z.object({
  id: z.string(),
  number: z.number(),
  body: z.string(),
  state: z.string(),
  createdAt: z.string().transform(Date.parse),
  actor
})
const ISSUE = 'id number body state createdAt actor: author { __typename login }'
const issues = (label: string): string => `issues(states: OPEN, labels: ["${label}"], first: 20) { nodes { ${ISSUE} } }`

const labels = nodesOf(z.object({name: z.string()}))
const LABELS = 'labels(first: 100) { nodes { name } }'
const labelledIssue = issue.extend({labels})

/** A list that is filtered by label lags by seconds, so each comes with a list of what was updated last. */
const LAST_UPDATED = 'orderBy: {field: UPDATED_AT, direction: DESC}'
const updatedAt = z.string().transform(Date.parse)
export const LAST_UPDATED_SIZES = {issues: 10, pulls: 20}
export const lastIssues = (size: number): string =>
  `issues(first: ${size}, ${LAST_UPDATED}) { nodes { ${ISSUE} updatedAt ${LABELS} } }`
export const lastPulls = (size: number): string =>
  `pullRequests(first: ${size}, ${LAST_UPDATED}) { nodes { number state updatedAt ${LABELS} } }`
export const lastIssuesSchema = nodesOf(labelledIssue.extend({updatedAt}))
export const lastPullsSchema = nodesOf(z.object({number: z.number(), state: z.string(), updatedAt, labels}))

const FREEZES = `freezes: ${issues(FREEZE_LABEL)}
    newest: ${lastIssues(LAST_UPDATED_SIZES.issues)}`
const freezesSchema = z.object({freezes: nodesOf(issue), newest: lastIssuesSchema})

export const issuesSchema = z.object({repository: z.record(z.string(), labelledIssue.nullable())})

/** Issues by number, as `$i0`, `$i1` and so on. */
export function issuesQuery(count: number): string {
  const names = Array.from({length: count}, (_, index) => `i${index}`)
  return `
query Issues($owner: String!, $repo: String!, ${names.map(name => `$${name}: Int!`).join(', ')}) {
  repository(owner: $owner, name: $repo) {
    ${names.map(name => `${name}: issue(number: $${name}) { ${ISSUE} ${LABELS} }`).join(' ')}
  }
}`
}

const dated = {number: z.number(), updatedAt: z.string().transform(Date.parse)}

export const openPageSchema = z.object({
  count: z.object({totalCount: z.number()}),
  page: z.object({pageInfo, nodes: z.array(summarySchema.extend({...dated, state: z.string()}))})
})
const OPEN_VARIABLES = '$states: [PullRequestState!], $order: IssueOrder'
const openPage = (paging: string): string => `count: pullRequests(states: OPEN, first: 1) { totalCount }
    page: pullRequests(states: $states, orderBy: $order, first: 100${paging}) {
      ${FORWARDS} nodes { ${SUMMARY} state updatedAt }
    }`

export const OPEN_PAGE = `
query OpenPage($owner: String!, $repo: String!, ${OPEN_VARIABLES}, $cursor: String) {
  repository(owner: $owner, name: $repo) { ${openPage(', after: $cursor')} }
}`

export const snapshotSchema = z.object({
  viewer: z.object({login: z.string()}),
  repository: freezesSchema.extend({
    hasIssuesEnabled: z.boolean(),
    mergeCommitAllowed: z.boolean(),
    squashMergeAllowed: z.boolean(),
    rebaseMergeAllowed: z.boolean(),
    dashboards: nodesOf(issue),
    recent: lastPullsSchema,
    asked: z.object({pageInfo, nodes: z.array(pullSchema)}).optional(),
    labelled: z.object({pageInfo, nodes: z.array(z.object(dated))}).optional(),
    ...openPageSchema.partial().shape
  })
})

/** It lists the labelled pull requests either in full, as `asked`, or only with their times of change. */
export const SNAPSHOT = `
query Snapshot($owner: String!, $repo: String!, $inFull: Boolean!, $cursor: String, $size: Int!, $isFirst: Boolean!, ${OPEN_VARIABLES}) {
  viewer { login }
  repository(owner: $owner, name: $repo) {
    hasIssuesEnabled mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    ${FREEZES}
    dashboards: ${issues(DASHBOARD_LABEL)}
    recent: ${lastPulls(LAST_UPDATED_SIZES.pulls)}
    asked: pullRequests(states: OPEN, labels: ["${LABEL}"], first: $size, after: $cursor) @include(if: $inFull) {
      ${FORWARDS} nodes { ...Pull }
    }
    labelled: pullRequests(states: OPEN, labels: ["${LABEL}"], first: 100, after: $cursor) @skip(if: $inFull) {
      ${FORWARDS} nodes { number updatedAt }
    }
    ... @include(if: $isFirst) { ${openPage('')} }
  }
}${PULL}`

export const pullsSchema = z.object({
  repository: freezesSchema.catchall(pullSchema.nullable())
})

/** Pull requests by number, as `$p0`, `$p1` and so on. The freezes come along for the last look before a landing. */
export function pullsQuery(count: number): string {
  const names = Array.from({length: count}, (_, index) => `p${index}`)
  return `
query Pulls($owner: String!, $repo: String!, ${names.map(name => `$${name}: Int!`).join(', ')}) {
  repository(owner: $owner, name: $repo) {
    ${FREEZES}
    ${names.map(name => `${name}: pullRequest(number: $${name}) { ...Pull }`).join(' ')}
  }
}${PULL}`
}

export const OLDER_TIMELINE = `
query OlderTimeline($owner: String!, $repo: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { ${timeline(', before: $cursor')} } }
}`

export const ISSUE_COMMENTS = `
query IssueComments($owner: String!, $repo: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $repo) {
    issue(number: $number) {
      comments(last: 100, before: $cursor) {
        pageInfo { more: hasPreviousPage cursor: startCursor }
        nodes { __typename ${COMMENT} }
      }
    }
  }
}`

export const MORE_CHECKS = `
query MoreChecks($owner: String!, $repo: String!, $oid: GitObjectID!, $cursor: String) {
  repository(owner: $owner, name: $repo) { object(oid: $oid) { ... on Commit { ${rollup(', after: $cursor')} } } }
}`

export type Pull = z.output<typeof pullSchema>
export type OpenPage = z.output<typeof openPageSchema>
export type PullSummary = z.output<typeof summarySchema>
export type Issue = z.output<typeof issue>
export type LabelledIssue = z.output<typeof labelledIssue>
export type TimelineItem = z.output<typeof timelineItem>
export type Review = z.output<typeof review>
export type Check = z.output<typeof check>
