import {z} from 'zod'
import {refreshMergeRef} from '../core/events.js'
import {demandEdit, editIssue} from '../core/issues.js'
import {mergeLater, mergePull, type MergeRequest} from '../core/merge.js'
import {pullsOf, type Json, type Pull} from '../core/model.js'
import {mergeStateOf} from '../core/protection.js'
import {openPull, retarget, setState} from '../core/pulls.js'
import {found} from '../core/refusal.js'
import {pullShape, pullSummary} from '../core/shapes.js'
import {inState, issueEdit} from './rest-issues.js'
import {ok, ordered, page, payload, route, type Call} from './route.js'
import type {Reply} from './traffic.js'

const pullEdit = issueEdit.extend({base: z.string().optional()})
const newPull = z.object({
  title: z.string(),
  head: z.string(),
  base: z.string(),
  body: z.string().default(''),
  draft: z.boolean().default(false)
})
const merge = z.object({
  sha: z.string().optional(),
  merge_method: z.enum(['merge', 'squash', 'rebase']).default('merge'),
  merge_action: z.enum(['default', 'direct_merge', 'merge_queue']).default('default'),
  bypass_rules: z.boolean().default(false),
  commit_title: z.string().optional(),
  commit_message: z.string().optional()
})

function pullOf({repo, param}: Call): Pull {
  return found(pullsOf(repo).find(pull => pull.number === Number(param('pull_number'))))
}

function mergeability(pull: Pull): Json {
  const state = mergeStateOf(pull)
  if (state === 'unknown') return {}
  if (state === 'dirty') return {mergeable: false, mergeable_state: state}
  const {git} = pull.repo
  const old = git.refs().get(`refs/pull/${pull.number}/merge`)
  const sha = old && git.commit(old).parents.join(' ') === pull.mergeabilityOf ? old : refreshMergeRef(pull)
  return {mergeable: true, merge_commit_sha: sha, mergeable_state: state}
}

function listPulls(call: Call): Reply {
  const {query} = call
  const pulls = pullsOf(call.repo).filter(
    pull =>
      inState(call, pull) &&
      (query.base ?? pull.base) === pull.base &&
      // Without its owner, the `head` filter is ignored.
      (!query.head?.includes(':') || query.head === `${pull.headRepo.owner.login}:${pull.head}`)
  )
  const byUpdate = query.sort === 'updated'
  return page(
    call,
    ordered(
      pulls,
      pull => (byUpdate ? pull.updatedAt : pull.createdAt),
      query.direction ?? (byUpdate ? 'asc' : 'desc')
    ),
    pullSummary
  )
}

function create(call: Call): Reply {
  const {repo, hub, token} = call
  const {head: named, ...fields} = payload(call, newPull)
  const [head = '', owner] = named.split(':').reverse()
  const headRepo = owner ? found(hub.findRepo(`${owner}/${repo.name}`)) : repo
  return ok(pullShape(openPull(repo, token, {...fields, head, headRepo, maintainerCanModify: false})), 201)
}

function update(call: Call): Reply {
  const pull = pullOf(call)
  demandEdit(pull, call.token)
  const {base, state, ...texts} = payload(call, pullEdit)
  if (base !== undefined) retarget(pull, call.token, base)
  editIssue(pull, call.token, texts)
  if (state) setState(pull, call.token, state)
  return ok(pullShape(pull))
}

function mergeRequest(call: Call): MergeRequest & {action: string} {
  const fields = payload(call, merge)
  return {
    method: fields.merge_method,
    sha: fields.sha,
    title: fields.commit_title,
    message: fields.commit_message,
    action: fields.merge_action
  }
}

function mergeAsync(call: Call): Reply {
  const pull = pullOf(call)
  const request = mergeRequest(call)
  if (pull.merged)
    return ok({status: 'merged', details: {message: 'Pull request is already merged.', sha: pull.merged.sha}})
  if (pull.state === 'closed' || pull.draft) {
    return ok({status: 'failed', details: {message: `Pull request is ${pull.draft ? 'a draft' : 'closed'}.`}}, 400)
  }
  const pending = call.repo.asyncMerges.find(other => other.pull === pull && other.status === 'pending')
  // Here a token that may bypass the rules does so only if it asks to.
  const by = {...call.token, bypass: call.token.bypass && payload(call, merge).bypass_rules}
  const {status, details} = pending ?? mergeLater(pull, by, request, request.action)
  return ok({status, details}, pending ? 409 : 202)
}

export const pullRoutes = [
  route('GET /pulls', 'pull-requests', listPulls),
  route('POST /pulls', 'pull-requests', create, 'read'),
  route('GET /pulls/{pull_number}', 'pull-requests', call =>
    ok({...pullShape(pullOf(call)), ...mergeability(pullOf(call))})
  ),
  route('PATCH /pulls/{pull_number}', 'pull-requests', update, 'read'),
  route('PUT /pulls/{pull_number}/merge', 'contents', call => {
    return ok({
      sha: mergePull(pullOf(call), call.token, mergeRequest(call)),
      merged: true,
      message: 'Pull Request successfully merged'
    })
  }),
  route('PUT /pulls/{pull_number}/merge-async', 'contents', mergeAsync),
  route('GET /pulls/{pull_number}/merge-async/{uuid}', 'contents', call => {
    const {status, details} = found(
      call.repo.asyncMerges.find(({uuid, pull}) => uuid === call.param('uuid') && pull === pullOf(call))
    )
    return ok({status, details})
  })
]
