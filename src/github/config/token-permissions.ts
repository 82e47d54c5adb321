/** Finds out which write permissions the token lacks, without changing anything. */
import {hasCode, type Problem} from '../../errors.js'
import type {Params} from '../api/client.js'
import {ApiError, permissionMissing} from '../api/errors.js'
import type {Session} from '../session.js'

/** No branch can have this name, and no commit this id. */
const NO_BRANCH = 'merge-train..probe'
const NO_COMMIT = '0'.repeat(40)

/**
 * No API lists a token's permissions. So each probe is a write that GitHub must refuse: as invalid if the token has the
 * permission, and as forbidden if it does not.
 */
export function permissionProbes(workflow: string, pullNumber: number | undefined): [route: string, params: Params][] {
  const probes: [string, Params][] = [
    ['POST /actions/workflows/{workflow_id}/dispatches', {workflow_id: workflow, ref: NO_BRANCH}],
    ['POST /statuses/{sha}', {sha: NO_COMMIT, state: 'pending'}],
    ['POST /issues', {title: ''}]
  ]
  if (pullNumber !== undefined)
    probes.push(['POST /issues/{issue_number}/comments', {issue_number: pullNumber, body: ''}])
  return probes
}

export async function probeMissingPermissions(
  {api, remote, run}: Session,
  baseCommit: string,
  pullNumber: number | undefined
): Promise<Problem[]> {
  const problems: Problem[] = []
  for (const [route, params] of permissionProbes(run.workflow, pullNumber)) {
    await api.probe(route, params).catch((error: unknown) => {
      if (hasCode(error, 'permission-missing')) problems.push(...error.problems)
      else if (!(error instanceof ApiError)) throw error
    })
  }
  const [pushed] = await remote.push([{ref: 'refs/merge-train/probe', to: baseCommit, expect: undefined}], {
    dryRun: true
  })
  return pushed?.kind === 'denied' ? [...problems, ...permissionMissing('contents: write').problems] : problems
}
