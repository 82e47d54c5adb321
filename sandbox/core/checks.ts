import {demand} from './access.js'
import {ACTIONS_APP, appOf, OTHER_APP} from './apps.js'
import {countsYet} from './lags.js'
import type {Check, Repo, Status, Token} from './model.js'
import {invalid, Refusal} from './refusal.js'

/** Jobs of any other event, a dispatch above all, satisfy no required check. */
const COUNTING_EVENTS = ['push', 'pull_request', 'pull_request_review', 'pull_request_target']
const PASSING = ['success', 'neutral', 'skipped']

function lastOfEach<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map(item => [keyOf(item), item])).values()]
}

export function latestStatuses(repo: Repo, sha: string): Status[] {
  return lastOfEach(
    repo.statuses.filter(status => status.sha === sha),
    status => status.context.toLowerCase()
  )
}

/** The newest check run of each name in each suite. Every workflow run has a suite of its own. */
export function latestChecks(repo: Repo, sha: string): Check[] {
  const jobs = repo.runs
    .filter(run => run.headSha === sha && COUNTING_EVENTS.includes(run.event))
    .flatMap(run =>
      run.latest.jobs.map(({id, name, status, conclusion, createdAt, startedAt, completedAt}) => ({
        id,
        sha,
        name,
        conclusion,
        createdAt,
        completedAt,
        ...(status === 'queued' || status === 'waiting' ? {waits: status} : {startedAt}),
        run
      }))
    )
  return [
    ...jobs,
    ...lastOfEach(
      repo.checks.filter(check => check.sha === sha),
      check => `${check.app} ${check.name}`
    )
  ]
}

export const appOfCheck = ({run, app}: Pick<Check, 'run' | 'app'>): string => (run ? ACTIONS_APP : (app ?? OTHER_APP))

/** A check and a status of one name must both pass, and so must the checks of that name from different workflows. */
export function checkState(
  repo: Repo,
  sha: string,
  name: string,
  app?: string
): 'passing' | 'expected' | 'pending' | 'failing' {
  const status = repo.statuses.findLast(
    each =>
      each.sha === sha &&
      each.context.toLowerCase() === name.toLowerCase() &&
      countsYet(repo.hub, each) &&
      (!app || appOf(each.creator) === app)
  )
  const named = latestChecks(repo, sha)
    .filter(each => each.name === name && (!app || appOfCheck(each) === app))
    .sort((a, b) => a.id - b.id)
  const checks = repo.hub.quirks.everySuiteCounts
    ? named
    : lastOfEach(named, ({run, app}) => `${app} ${run?.workflow.id} ${run?.event}`)
  const results = [...(status ? [status.state] : []), ...checks.map(check => check.conclusion ?? 'pending')]
  if (results.length === 0) return 'expected'
  if (results.every(result => PASSING.includes(result))) return 'passing'
  return results.every(result => result === 'pending' || PASSING.includes(result)) ? 'pending' : 'failing'
}

export function addStatus(
  repo: Repo,
  by: Token,
  fields: Omit<Status, 'id' | 'creator' | 'createdAt' | 'writtenAtMs'>
): Status {
  demand(by, repo, 'statuses', 'write')
  if (repo.git.typeOf(fields.sha) !== 'commit') throw new Refusal(422, `No commit found for SHA: ${fields.sha}`)
  if ([...(fields.description ?? '')].length > 140) {
    throw invalid('Status', 'description', 'description is too long (maximum is 140 characters)')
  }
  const same = repo.statuses.filter(
    ({sha, context}) => sha === fields.sha && context.toLowerCase() === fields.context.toLowerCase()
  )
  if (same.length >= 1000)
    throw invalid('Status', 'context', 'This SHA and context has reached the maximum number of statuses.')
  const {hub} = repo
  const status = {...fields, id: hub.nextId(), creator: by.account, createdAt: hub.now(), writtenAtMs: hub.clock.now()}
  repo.statuses.push(status)
  return status
}
