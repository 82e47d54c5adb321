/** Lists the latest workflow runs for one poll, where a list is cheaper than a request for each run. */
import type {Attempt} from '../../train/model.js'
import type {Api} from '../api/client.js'
import {runsSchema, type WorkflowRun} from './runs.js'

/** From this many workflows on, the repository's own list is read first. It changes with every run of any workflow. */
const WORKFLOWS_MIN = 3
/** From this many runs of a workflow on that the first list lacks, the workflow's list is read. */
const RUNS_MIN = 2

interface Sought {
  attempt: Attempt
  workflow: string
}

export function fetchRuns(api: Api, workflow: string, filter: Record<string, unknown>): Promise<WorkflowRun[]> {
  return api.get('GET /actions/workflows/{workflow_id}/runs', {workflow_id: workflow, ...filter}, runsSchema)
}

export class RunLists {
  private all: WorkflowRun[] | undefined
  private readonly byWorkflow = new Map<string, WorkflowRun[]>()

  constructor(
    private readonly api: Api,
    private readonly pending: readonly Sought[]
  ) {}

  /** Runs among which the attempt's may be. For an attempt that knows no run, they are all of its workflow. */
  async listFor({attempt, workflow}: Sought): Promise<WorkflowRun[]> {
    const {api, pending} = this
    const all = (this.all ??=
      new Set(pending.map(each => each.workflow)).size < WORKFLOWS_MIN
        ? []
        : await api.get('GET /actions/runs', {per_page: 100, exclude_pull_requests: true}, runsSchema))
    const isListed = ({run}: Attempt): boolean => all.some(({id}) => String(id) === run?.id)
    if (isListed(attempt)) return all
    const lacking = pending.filter(other => other.workflow === workflow && !isListed(other.attempt))
    if ((!attempt.run || lacking.length >= RUNS_MIN) && !this.byWorkflow.has(workflow))
      this.byWorkflow.set(workflow, await fetchRuns(api, workflow, {per_page: 50}))
    return this.byWorkflow.get(workflow) ?? []
  }
}
