/**
 * Finds out which jobs of the runs under way have ended. In REST that is a request for each run, which is never a free
 * 304, as the jobs change with every step. One GraphQL query reads the check runs of all of them for a point.
 */
import {z} from 'zod'
import type {Gate} from '../../policy/policy.js'
import type {JobResult} from '../../train/evidence.js'
import {JOBS_MAX} from '../../train/job-results.js'
import type {Attempt} from '../../train/model.js'
import {caseId, mayFail} from '../../train/reports.js'
import {ApiError, PermissionError} from '../api/errors.js'
import {nodesOf} from '../pulls/queries.js'
import type {Session} from '../session.js'
import type {WorkflowRun} from './runs.js'

/** The looks are among a busy train's largest costs, and delay only the news of jobs that end before their run. */
const LOOK_EVERY_MS = 40_000
/** Of the runs that the query does not show, one page of jobs is read this often. */
const TURN_EVERY_MS = 60_000
/** GitHub takes no more ids in one query. */
const SUITES_MAX = 100

const QUERY = `
query EndedJobs($ids: [ID!]!) {
  nodes(ids: $ids) {
    ... on CheckSuite {
      passed: checkRuns(first: 100, filterBy: {checkType: LATEST, conclusions: [SUCCESS]}) { ...Jobs }
      failed: checkRuns(first: 100, filterBy: {checkType: LATEST, conclusions: [FAILURE]}) { ...Jobs }
    }
  }
}
fragment Jobs on CheckRunConnection { nodes { name startedAt completedAt } }`

const time = z.string().transform(Date.parse).nullable()
const jobsSchema = nodesOf(z.object({name: z.string(), startedAt: time, completedAt: time}))
const suiteSchema = z.object({passed: jobsSchema, failed: jobsSchema})
type Suite = z.output<typeof suiteSchema>

/** A run that goes on, and in which a job can end before the run does. */
export interface OpenRun {
  gate: Gate
  attempt: Attempt
  run: WorkflowRun
}

/** The jobs that have passed, or `read` if the run's jobs should be read in full. */
export type Sighting = JobResult[] | 'read'

const executionOf = ({nonce, run}: Attempt): string => `${nonce}/${run?.attempt ?? 1}`

/** A rerun starts out with the jobs that it carries over. */
const isUnreadRerun = ({attempt, run}: OpenRun): boolean => run.run_attempt > 1 && !attempt.jobs

export class JobWatch {
  private lookedAtMs = -Infinity
  private turnAtMs = -Infinity
  private mayReadChecks = true
  /** By execution: the failed jobs that have been read, including those that turned out not to count. */
  private readonly read = new Map<string, readonly string[]>()

  constructor(private readonly session: Session) {}

  /** Whether one of these failed jobs has yet to be read, and the attempt has room for it. */
  hasNewFailure({gate, attempt}: Omit<OpenRun, 'run'>, failed: readonly string[]): boolean {
    const stored = (attempt.jobs?.failed ?? []).map(({job}) => job)
    const read = this.read.get(executionOf(attempt)) ?? []
    const isNew = (name: string): boolean =>
      !mayFail(gate, name) && !read.includes(name) && !stored.includes(caseId(name))
    return stored.length < JOBS_MAX.failed && failed.some(isNew)
  }

  noteFailuresRead(attempt: Attempt, failed: readonly string[]): void {
    this.read.set(executionOf(attempt), failed)
  }

  /** A run with many jobs takes several pages, and so uses up several turns. */
  noteJobsRead(count: number): void {
    this.turnAtMs += Math.floor(count / 100) * TURN_EVERY_MS
  }

  /** What is new of these runs. Nothing, unless a look is due. */
  async look<T extends OpenRun>(all: readonly T[]): Promise<Map<T, Sighting>> {
    const {api} = this.session
    const open = all.filter(each => each.run.status === 'in_progress' || isUnreadRerun(each))
    const isDue = api.nowMs() - this.lookedAtMs >= LOOK_EVERY_MS || open.some(isUnreadRerun)
    if (open.length === 0 || !isDue || api.quotaLowUntilMs()) return new Map()
    this.lookedAtMs = api.nowMs()
    const suites = await this.fetchSuites(open.map(({run}) => run))
    const suiteOf = ({run}: T): Suite | undefined => suites.get(run.check_suite_node_id ?? '')
    const inTurn = this.takeTurn(open.filter(each => !suiteOf(each)))
    const sightings = new Map<T, Sighting>()
    for (const each of open) {
      const suite = suiteOf(each)
      if (suite) sightings.set(each, this.sightingOf(each, suite))
      else if (each === inTurn || isUnreadRerun(each)) sightings.set(each, 'read')
    }
    return sightings
  }

  private sightingOf(open: OpenRun, {passed, failed}: Suite): Sighting {
    // Just after a rerun, the failure that it repeats can still show.
    const names = failed.filter(({completedAt}) => (completedAt ?? 0) >= open.run.run_started_at).map(({name}) => name)
    if (this.hasNewFailure(open, names)) return 'read'
    return passed.map(({name, startedAt, completedAt}) => ({
      name,
      outcome: 'success',
      startedAtMs: startedAt ?? undefined,
      endedAtMs: completedAt ?? undefined
    }))
  }

  /** By id. The query needs `checks: read`, and the train can do without it. */
  private async fetchSuites(runs: readonly WorkflowRun[]): Promise<Map<string, Suite | undefined>> {
    const {api, log} = this.session
    const ids = runs.flatMap(({check_suite_node_id: id}) => id ?? []).slice(0, SUITES_MAX)
    if (!this.mayReadChecks || ids.length === 0) return new Map()
    try {
      const {nodes} = await api.query(QUERY, {ids}, z.object({nodes: z.array(suiteSchema.nullable())}))
      return new Map(ids.map((id, index) => [id, nodes[index] ?? undefined]))
    } catch (error) {
      if (error instanceof PermissionError) this.mayReadChecks = false
      else if (error instanceof ApiError) log.warn(error.message)
      else throw error
      return new Map()
    }
  }

  private takeTurn<T>(unseen: readonly T[]): T | undefined {
    const nowMs = this.session.api.nowMs()
    if (unseen.length === 0 || nowMs - this.turnAtMs < TURN_EVERY_MS) return undefined
    this.turnAtMs = nowMs
    return unseen[Math.floor(nowMs / TURN_EVERY_MS) % unseen.length]
  }
}
