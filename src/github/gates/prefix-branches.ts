/** Creates, lists and deletes the `train-prefix/` branches that gates run on. */
import {TrainError} from '../../errors.js'
import type {PushOutcome, RefUpdate} from '../../git/remote.js'
import {isStatus, permissionMissing} from '../api/errors.js'
import {isChecksBranch, isPrefixBranch, prefixFolder, stateRefName} from '../names.js'
import {runsSchema} from './runs.js'
import type {Session} from '../session.js'

const HEADS = 'refs/heads/'
const RETRY_DELAY_MS = 2000

export const isWorkflowRefusal = (text: string): boolean => /refusing to allow .* workflow/is.test(text)

/** A branch is created once and never moved. */
export class PrefixBranches {
  constructor(private readonly session: Pick<Session, 'api' | 'remote' | 'base'>) {}

  /** Tries one atomic push. If that is refused, pushes each branch alone, so that one entry cannot block the others. */
  async create(branches: readonly {branch: string; commit: string}[]): Promise<PushOutcome[]> {
    const {remote} = this.session
    const updates = branches.map(({branch, commit}) => ({ref: HEADS + branch, to: commit, expect: undefined}))
    const together = updates.length > 1 ? await remote.push(updates, {atomic: true}) : []
    if (together.length > 0 && together.every(({kind}) => kind === 'done')) return together
    const outcomes: PushOutcome[] = []
    for (const update of updates) outcomes.push(await this.createOne(update))
    return outcomes
  }

  /** Also those made under former names of the base, unless another train has taken such a name since. */
  async listWithFormer(formerBases: readonly string[]): Promise<Map<string, string>> {
    const branches = [...(await this.list())]
    for (const name of formerBases) {
      const left = await this.list(name)
      if (left.size > 0 && (await this.session.remote.list(stateRefName(name))).size === 0) branches.push(...left)
    }
    return new Map(branches)
  }

  async list(base = this.session.base): Promise<Map<string, string>> {
    const {remote} = this.session
    const refs = [...(await remote.list(`${HEADS}${prefixFolder(base)}*`))]
    return new Map(
      refs
        .map(([ref, commit]) => [ref.slice(HEADS.length), commit] as const)
        .filter(([branch]) => isPrefixBranch(base, branch))
    )
  }

  /** Cancels the runs on these branches first, because deleting a branch does not stop them. It does close its draft. */
  async remove(branches: ReadonlyMap<string, string>): Promise<void> {
    if (branches.size === 0) return
    const {api, remote} = this.session
    const runs = await api.get('GET /actions/runs', {per_page: 100, exclude_pull_requests: true}, runsSchema)
    for (const {id, status, head_branch: branch, head_sha: commit, event} of runs) {
      const isOwn =
        event === 'workflow_dispatch' || (isChecksBranch(branch ?? '') && branches.get(branch ?? '') === commit)
      if (status !== 'completed' && isOwn && branches.has(branch ?? '')) await this.cancel(id)
    }
    const outcomes = await remote.push(
      [...branches].map(([branch, commit]) => ({ref: HEADS + branch, to: undefined, expect: commit}))
    )
    const failure = outcomes.find(outcome => 'detail' in outcome)
    if (!failure) return
    const hint = 'Check that no rule protects the branches under train-prefix/.'
    throw new TrainError({code: 'prune-failed', message: `A prefix branch was not deleted: ${failure.detail}`, hint})
  }

  async cancel(runId: number): Promise<void> {
    try {
      await this.session.api.write('POST /actions/runs/{run_id}/cancel', {run_id: runId})
    } catch (error) {
      // The run has ended, has been deleted, or is in a state in which GitHub cannot cancel it.
      if (!isStatus(error, 404, 409)) throw error
    }
  }

  private async createOne(update: RefUpdate): Promise<PushOutcome> {
    const {remote, api} = this.session
    let [outcome] = await remote.push([update])
    if (outcome?.kind === 'unknown') {
      await api.sleep(RETRY_DELAY_MS)
      ;[outcome] = await remote.push([update])
    }
    if (outcome?.kind === 'denied') throw permissionMissing('contents: write')
    return outcome ?? {kind: 'stale'}
  }
}
