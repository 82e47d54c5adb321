/**
 * Reads what has been reported on some commits: statuses, check runs and workflow runs. One GraphQL query serves many
 * commits, so a poll costs a point however many prefixes are under test, and none of the REST quota.
 */
import {z} from 'zod'
import {ApiError} from '../../api/errors.js'
import {STATUS_CONTEXT} from '../../names.js'
import {actor, nodesOf} from '../../pulls/queries.js'
import type {Session} from '../../session.js'

const COMMITS_PER_QUERY = 10
const PAGES_MAX = 20
/** The events by which a branch or a pull request starts a workflow. */
const EVENTS = ['push', 'pull_request', 'pull_request_target']

export type CheckOutcome = 'queued' | 'running' | 'success' | 'failure' | 'skipped' | 'cancelled' | 'timeout'

/** A run of a workflow. `status` and `conclusion` are spelt as in REST. */
export interface ActionsRun {
  id: number
  /** A file name. Empty for a workflow that GitHub itself provides. */
  workflow: string
  event: string
  status: string
  conclusion?: string
}

/** A status, or a check run. */
export interface Check {
  name: string
  outcome: CheckOutcome
  /** Set for a job of a workflow. */
  run?: ActionsRun
  /** The App of a check run. */
  appId?: number
  /** Who set a status. */
  creator?: string
  url?: string
  /** A status does not say when its build began. */
  startedAtMs?: number
  /** When it last changed. */
  atMs: number
}

export interface CommitChecks {
  commit: string
  /** The commit's page. */
  url?: string
  checks: Check[]
  runs: ActionsRun[]
  /** If a branch was asked for: where it points, and the pull request that was opened from it. */
  tip?: string
  draft?: z.output<typeof draftSchema>
}

const OUTCOMES: Record<string, CheckOutcome> = {
  SUCCESS: 'success',
  SKIPPED: 'skipped',
  NEUTRAL: 'skipped',
  CANCELLED: 'cancelled',
  STALE: 'cancelled',
  TIMED_OUT: 'timeout',
  PENDING: 'running',
  EXPECTED: 'queued'
}

const time = z.string().transform(Date.parse).nullish()
/** The id of a workflow run, from its address. `databaseId` is declared as 32 bits, which those ids have outgrown. */
const runId = z
  .string()
  .regex(/\/\d+$/)
  .transform(url => Number(url.split('/').at(-1)))
const contextSchema = z.object({
  name: z.string(),
  status: z.string().optional(),
  conclusion: z.string().nullish(),
  startedAt: time,
  completedAt: time,
  detailsUrl: z.string().nullish(),
  checkSuite: z
    .object({
      app: z.object({databaseId: z.number().nullable()}).nullable(),
      workflowRun: z.object({id: runId}).nullish()
    })
    .optional(),
  state: z.string().optional(),
  createdAt: time,
  targetUrl: z.string().nullish(),
  creator: actor.optional()
})
const rollupSchema = z.object({
  statusCheckRollup: z
    .object({
      contexts: z.object({
        pageInfo: z.object({hasNextPage: z.boolean(), endCursor: z.string().nullable()}),
        nodes: z.array(contextSchema)
      })
    })
    .nullable()
})
const suiteSchema = z.object({
  status: z.string(),
  conclusion: z.string().nullish(),
  workflowRun: z.object({id: runId, event: z.string(), file: z.object({path: z.string()}).nullable()}).nullish()
})
const commitSchema = rollupSchema.extend({url: z.string(), checkSuites: nodesOf(suiteSchema)}).nullable()
const refSchema = z.object({target: z.object({oid: z.string()})}).nullable()
const draftSchema = z.object({
  number: z.number(),
  url: z.string(),
  state: z.string(),
  baseRefName: z.string(),
  isCrossRepository: z.boolean()
})

const rollup = (paging: string): string => `
  statusCheckRollup {
    contexts(first: 100${paging}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        ... on CheckRun {
          name status conclusion startedAt completedAt detailsUrl
          checkSuite { app { databaseId } workflowRun { id: url } }
        }
        ... on StatusContext { name: context state createdAt targetUrl creator { __typename login } }
      }
    }
  }`

const MORE = `
query MoreCommitChecks($owner: String!, $repo: String!, $oid: GitObjectID!, $cursor: String) {
  repository(owner: $owner, name: $repo) { object(oid: $oid) { ... on Commit { ${rollup(', after: $cursor')} } } }
}`

export interface Sought {
  commit: string
  branch?: string
}

function queryFor(batch: readonly Sought[]): [document: string, variables: Record<string, string>] {
  const variables: Record<string, string> = {}
  const fields = batch.map(({commit, branch}, n) => {
    Object.assign(variables, {[`c${n}`]: commit}, branch && {[`b${n}`]: branch, [`r${n}`]: `refs/heads/${branch}`})
    const ofBranch = `r${n}: ref(qualifiedName: $r${n}) { target { oid } }
    b${n}: pullRequests(headRefName: $b${n}, first: 20) { nodes { number url state baseRefName isCrossRepository } }`
    return `c${n}: object(oid: $c${n}) { ...Checks } ${branch ? ofBranch : ''}`
  })
  const declared = Object.keys(variables).map(name => `$${name}: ${name.startsWith('c') ? 'GitObjectID' : 'String'}!`)
  const document = `
query CommitChecks($owner: String!, $repo: String!, ${declared.join(', ')}) {
  repository(owner: $owner, name: $repo) { ${fields.join('\n    ')} }
}
fragment Checks on Commit {
  url
  checkSuites(last: 100) { nodes { status conclusion workflowRun { id: url event file { path } } } }
  ${rollup('')}
}`
  return [document, variables]
}

type Context = z.output<typeof contextSchema>

/** Whatever else a check ends as, such as `ERROR`, is a failure: Jenkins reports a broken build that way. */
function outcomeOf({state, conclusion, status}: Context): CheckOutcome {
  const result = state ?? conclusion
  if (!result) return status === 'IN_PROGRESS' ? 'running' : 'queued'
  return OUTCOMES[result] ?? 'failure'
}

function toCheck(context: Context, run: ActionsRun | undefined): Check {
  const {name, checkSuite, creator, startedAt, completedAt, createdAt} = context
  return {
    name,
    outcome: outcomeOf(context),
    run,
    appId: checkSuite?.app?.databaseId ?? undefined,
    creator,
    url: context.detailsUrl ?? context.targetUrl ?? undefined,
    startedAtMs: startedAt ?? undefined,
    atMs: completedAt ?? startedAt ?? createdAt ?? 0
  }
}

/** GitHub also lists the check runs that a repeat has replaced. One that has yet to start has no time, and is the latest. */
function latestOnly(checks: Check[]): Check[] {
  const startOf = ({startedAtMs}: Check): number => startedAtMs ?? Number.MAX_SAFE_INTEGER
  const replaces = (later: Check, check: Check): boolean =>
    later.name === check.name &&
    later.appId === check.appId &&
    later.run === check.run &&
    !isUnfinished(check) &&
    startOf(later) > startOf(check) &&
    startOf(later) >= check.atMs
  return checks.filter(check => check.creator !== undefined || !checks.some(later => replaces(later, check)))
}

export const isUnfinished = ({outcome}: Check): boolean => outcome === 'queued' || outcome === 'running'

async function allContexts({api}: Session, oid: string, first: z.output<typeof rollupSchema>): Promise<Context[]> {
  const schema = z.object({repository: z.object({object: rollupSchema})})
  const contexts: Context[] = []
  let page = first.statusCheckRollup?.contexts
  for (let pages = 1; page; pages++) {
    contexts.push(...page.nodes)
    if (!page.pageInfo.hasNextPage) break
    // A check that was not read might be red.
    if (pages === PAGES_MAX) throw new ApiError('POST /graphql', 0, `a commit has more than ${contexts.length} checks`)
    const {repository} = await api.query(MORE, {oid, cursor: page.pageInfo.endCursor}, schema)
    page = repository.object.statusCheckRollup?.contexts
  }
  return contexts
}

/** A workflow can run for both the push and the draft. If one run cancels the other, the one that is left counts. */
function standingRuns(runs: readonly ActionsRun[]): ActionsRun[] {
  const isReplaced = (run: ActionsRun): boolean =>
    run.conclusion === 'cancelled' &&
    runs.some(other => other.workflow === run.workflow && !['cancelled', 'skipped'].includes(other.conclusion ?? ''))
  return runs.filter(run => !isReplaced(run))
}

/** The train's own status and workflow are left out. */
async function toCommitChecks(
  session: Session,
  commit: string,
  found: z.output<typeof commitSchema>
): Promise<CommitChecks> {
  const all = (found?.checkSuites ?? []).flatMap(({status, conclusion, workflowRun: run}): ActionsRun[] => {
    if (!run) return []
    const workflow = run.file?.path.split('/').at(-1) ?? ''
    const ending = {status: status.toLowerCase(), conclusion: conclusion?.toLowerCase()}
    return [{id: run.id, workflow, event: run.event, ...ending}]
  })
  const runs = standingRuns(
    all.filter(({workflow, event}) => workflow !== session.run.workflow && (!workflow || EVENTS.includes(event)))
  )
  const checks = (found ? await allContexts(session, commit, found) : []).flatMap(context => {
    const id = context.checkSuite?.workflowRun?.id
    const run = runs.find(each => each.id === id)
    const isLeftOut = (id !== undefined && !run) || context.name.toLowerCase() === STATUS_CONTEXT
    return isLeftOut ? [] : toCheck(context, run)
  })
  return {commit, url: found?.url, runs, checks: latestOnly(checks)}
}

/** One result for each. A commit that GitHub does not have has no checks. */
export async function fetchCommitChecks(session: Session, sought: readonly Sought[]): Promise<CommitChecks[]> {
  const results: CommitChecks[] = []
  for (let from = 0; from < sought.length; from += COMMITS_PER_QUERY) {
    const batch = sought.slice(from, from + COMMITS_PER_QUERY)
    const shape = batch.flatMap(({branch}, n): [string, z.ZodType][] => [
      [`c${n}`, commitSchema],
      [`r${n}`, branch ? refSchema : z.undefined().optional()],
      [`b${n}`, branch ? nodesOf(draftSchema) : z.undefined().optional()]
    ])
    const schema = z.object({repository: z.object(Object.fromEntries(shape))})
    const {repository} = await session.api.query(...queryFor(batch), schema)
    for (const [n, {commit}] of batch.entries()) {
      const pulls = repository[`b${n}`] as z.output<typeof draftSchema>[] | undefined
      results.push({
        ...(await toCommitChecks(session, commit, repository[`c${n}`] as z.output<typeof commitSchema>)),
        tip: (repository[`r${n}`] as z.output<typeof refSchema> | undefined)?.target.oid,
        draft: pulls?.find(pull => !pull.isCrossRepository)
      })
    }
  }
  return results
}
