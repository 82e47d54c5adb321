/** The check suite of a workflow run, with a check run for each job. Unlike a commit's rollup, it exists for every event. */
import {demand} from '../core/access.js'
import {timestamp} from '../core/hub.js'
import type {Job, Json, Run} from '../core/model.js'
import {connection, onlyArguments, type Paging, type Viewer} from './graphql-common.js'

interface Filter {
  checkType?: 'ALL' | 'LATEST'
  conclusions?: string[]
}

function checkRunNode({name, status, conclusion, startedAt, completedAt}: Job): Json {
  return {
    __typename: 'CheckRun',
    name,
    status: status.toUpperCase(),
    conclusion: conclusion?.toUpperCase(),
    startedAt: timestamp(startedAt),
    completedAt: timestamp(completedAt)
  }
}

/** A rerun adds its check runs to the same suite. Until a repeated job starts, its old one is still the latest. */
function latestJobs({attempts, latest}: Run): Job[] {
  const before = attempts.at(-2)?.jobs ?? []
  return latest.jobs.map(job => (job.status === 'queued' && before.find(({name}) => name === job.name)) || job)
}

export function runSuiteNode({token}: Viewer, run: Run): Json {
  demand(token, run.repo, 'checks', 'read')
  return {
    __typename: 'CheckSuite',
    checkRuns({filterBy = {}, ...paging}: Paging & {filterBy?: Filter}) {
      onlyArguments(filterBy, ['checkType', 'conclusions'])
      const jobs = filterBy.checkType === 'LATEST' ? latestJobs(run) : run.attempts.flatMap(attempt => attempt.jobs)
      const fits = ({conclusion}: Job): boolean =>
        filterBy.conclusions?.includes(conclusion?.toUpperCase() ?? '') ?? true
      return connection(jobs.filter(fits), paging, checkRunNode)
    }
  }
}
