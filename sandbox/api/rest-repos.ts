import {z} from 'zod'
import {can, forbidden, hasRole, roleOf} from '../core/access.js'
import {requiredAppId} from '../core/apps.js'
import {addStatus, latestStatuses} from '../core/checks.js'
import {commitsBetween, entryAt, entryType, mergeBase, qualify, resolve, ZERO_SHA, type TreeEntry} from '../core/git.js'
import {timestamp} from '../core/hub.js'
import {tipOf, type Json, type Repo, type Status} from '../core/model.js'
import {protectionsOf} from '../core/protection.js'
import {pushOrThrow} from '../core/push.js'
import {found, Refusal} from '../core/refusal.js'
import {apiUrl, commitShape, gitCommitShape, nodeId, repoShape, userShape, webUrl} from '../core/shapes.js'
import {ruleRoutes} from './rest-rules.js'
import {cursorPage, ok, ordered, page, payload, route, type Call} from './route.js'
import type {Reply} from './traffic.js'

const INLINE_MAX = 1024 * 1024
const PERMISSION_OF_ROLE = {
  admin: 'admin',
  maintain: 'write',
  write: 'write',
  triage: 'read',
  read: 'read',
  none: 'none'
}

export function getRepo({repo, token}: Call): Reply {
  const {settings} = repo
  const merging = {
    allow_merge_commit: settings.mergeMethods.includes('merge'),
    allow_squash_merge: settings.mergeMethods.includes('squash'),
    allow_rebase_merge: settings.mergeMethods.includes('rebase'),
    squash_merge_commit_title: settings.squashTitle,
    squash_merge_commit_message: settings.squashMessage,
    delete_branch_on_merge: settings.deleteBranchOnMerge
  }
  // GitHub shows the merge settings only to those who can push.
  return ok({
    ...repoShape(repo),
    ...(token.kind === 'user' && {
      permissions: {
        admin: hasRole(repo, token.account, 'admin'),
        push: hasRole(repo, token.account, 'write'),
        pull: true
      }
    }),
    subscribers_count: 0,
    network_count: 0,
    ...(can(token, repo, 'contents', 'write') && merging)
  })
}

function contentShape(repo: Repo, sha: string, path: string, entry: TreeEntry): Json {
  const kind = entryType(entry)
  const type = {tree: 'dir', commit: 'submodule', blob: 'file'}[kind]
  const [url, html, git] = [
    apiUrl(repo, `/contents/${encodeURI(path)}`),
    webUrl(repo, `/blob/${sha}/${encodeURI(path)}`),
    apiUrl(repo, `/git/blobs/${entry.oid}`)
  ]
  const size = kind === 'blob' ? repo.git.blob(entry.oid).length : 0
  return {
    type,
    size,
    name: entry.name,
    path,
    sha: entry.oid,
    url,
    html_url: html,
    git_url: git,
    download_url: null,
    _links: {self: url, html, git}
  }
}

function getContents({repo, param, query, accept}: Call): Reply {
  const ref = query.ref ?? repo.settings.defaultBranch
  const sha = found(resolve(repo.git, ref), `No commit found for the ref ${ref}`)
  const path = param('path')
  const entry = found(entryAt(repo.git, sha, path))
  const shape = contentShape(repo, sha, path, entry)
  if (entryType(entry) === 'commit') return ok({...shape, submodule_git_url: webUrl(repo, '.git')})
  if (entryType(entry) === 'tree') {
    return ok(
      repo.git.tree(entry.oid).map(child => contentShape(repo, sha, path ? `${path}/${child.name}` : child.name, child))
    )
  }
  const content = repo.git.blob(entry.oid)
  if (accept.includes('.raw'))
    return {status: 200, body: content, headers: {'content-type': 'application/vnd.github.raw; charset=utf-8'}}
  if (content.length > INLINE_MAX) return ok({...shape, encoding: 'none', content: ''})
  return ok({...shape, encoding: 'base64', content: content.toString('base64').replace(/.{1,60}/g, '$&\n')})
}

function refShape(repo: Repo, ref: string): Json {
  const sha = found(repo.git.refs().get(ref))
  const object = {type: 'commit', sha, url: apiUrl(repo, `/git/commits/${sha}`)}
  return {ref, node_id: nodeId('REF', ref), url: apiUrl(repo, `/git/${encodeURI(ref)}`), object}
}

function existingRef({repo, param}: Call): string {
  const ref = `refs/${param('ref')}`
  if (!repo.git.refs().has(ref)) throw new Refusal(422, 'Reference does not exist')
  return ref
}

export function getBranch({repo, param}: Call): Reply {
  const name = param('branch')
  const sha = found(tipOf(repo, name), 'Branch not found')
  const rules = protectionsOf(repo, name)
  const classic = rules.filter(rule => rule.classic)
  const contexts = classic.flatMap(rule => rule.requiredChecks ?? [])
  const checks = {
    enforcement_level: contexts.length > 0 ? 'non_admins' : 'off',
    contexts,
    checks: classic.flatMap(rule =>
      (rule.requiredChecks ?? []).map(context => ({context, app_id: requiredAppId(repo, rule, context) ?? null}))
    )
  }
  const url = apiUrl(repo, `/branches/${encodeURI(name)}`)
  return ok({
    name,
    commit: commitShape(repo, sha),
    _links: {self: url, html: webUrl(repo, `/tree/${encodeURI(name)}`)},
    protected: rules.length > 0,
    protection: {enabled: classic.length > 0, required_status_checks: checks},
    protection_url: `${url}/protection`
  })
}

/** Needs an admin, or an App that may read the administration. No job token can. */
function getProtection({repo, param, token}: Call): Reply {
  const isAllowed = token.kind === 'user' ? hasRole(repo, token.account, 'admin') : token.permissions.administration
  if (!isAllowed) throw forbidden(token)
  const rule = found(
    protectionsOf(repo, param('branch')).find(each => each.classic),
    'Branch not protected'
  )
  const contexts = rule.requiredChecks
  const checks = {
    strict: rule.strict ?? false,
    contexts,
    checks: contexts?.map(context => ({context, app_id: requiredAppId(repo, rule, context) ?? null}))
  }
  return ok({
    ...(contexts && {required_status_checks: checks}),
    required_linear_history: {enabled: rule.linearHistory ?? false}
  })
}

function listActivity(call: Call): Reply {
  const {repo, hub, query} = call
  const entries = repo.activity.filter(
    ({ref, type, actor, at}) =>
      (!query.ref || [query.ref, `refs/heads/${query.ref}`].includes(ref)) &&
      (query.activity_type ?? type) === type &&
      (query.actor ?? actor.login) === actor.login &&
      at <= hub.now() - hub.quirks.activityLagMs
  )
  return cursorPage(
    call,
    ordered(entries, entry => entry.id, query.direction ?? 'desc'),
    ({id, ref, before, after, type, actor, at}) => {
      return {
        id,
        node_id: nodeId('PSH', id),
        ref,
        before,
        after,
        activity_type: type,
        actor: userShape(hub, actor),
        timestamp: timestamp(at)
      }
    }
  )
}

function getPermission({hub, repo, param}: Call): Reply {
  const account = found(hub.findAccount(param('username')), `${param('username')} is not a user`)
  const role = roleOf(repo, account)
  const role_name = role === 'none' ? '' : role
  return ok({permission: PERMISSION_OF_ROLE[role], role_name, user: {...userShape(hub, account), role_name}})
}

function statusShape(repo: Repo, status: Status): Json {
  const {id, state, context, description, targetUrl} = status
  const times = {created_at: timestamp(status.createdAt), updated_at: timestamp(status.createdAt)}
  const identity = {id, node_id: nodeId('SC', id), url: apiUrl(repo, `/statuses/${status.sha}`), avatar_url: null}
  return {
    ...identity,
    state,
    context,
    description,
    target_url: targetUrl,
    creator: userShape(repo.hub, status.creator),
    ...times
  }
}

function commitOf({repo, param}: Call, status = 404): string {
  const sha = resolve(repo.git, param('ref'))
  if (!sha) throw new Refusal(status, `No commit found for SHA: ${param('ref')}`)
  return sha
}

function combinedStatus(call: Call): Reply {
  const {repo} = call
  const sha = commitOf(call)
  const statuses = latestStatuses(repo, sha)
  const has = (...states: string[]): boolean => statuses.some(status => states.includes(status.state))
  const unfailed = statuses.length === 0 || has('pending') ? 'pending' : 'success'
  const reply = page(call, statuses, status => statusShape(repo, status), 'statuses')
  const urls = {commit_url: apiUrl(repo, `/commits/${sha}`), url: apiUrl(repo, `/commits/${sha}/status`)}
  return {
    ...reply,
    body: {
      ...(reply.body as Json),
      state: has('error', 'failure') ? 'failure' : unfailed,
      sha,
      repository: repoShape(repo),
      ...urls
    }
  }
}

function compare(call: Call): Reply {
  const {repo} = call
  const [from = '', to = ''] = call.param('basehead').split('...')
  const [base, head] = [found(resolve(repo.git, from)), found(resolve(repo.git, to))]
  const common = found(mergeBase(repo.git, base, head), `No common ancestor between ${from} and ${to}.`)
  const [ahead, behind] = [commitsBetween(repo.git, [base], head), commitsBetween(repo.git, [head], base)]
  const status = common === base ? (base === head ? 'identical' : 'ahead') : common === head ? 'behind' : 'diverged'
  const path = `/compare/${from}...${to}`
  const web = webUrl(repo, path)
  const urls = {
    url: apiUrl(repo, path),
    html_url: web,
    permalink_url: web,
    diff_url: `${web}.diff`,
    patch_url: `${web}.patch`
  }
  const counts = {ahead_by: ahead.length, behind_by: behind.length, total_commits: ahead.length}
  const ends = {base_commit: commitShape(repo, base), merge_base_commit: commitShape(repo, common)}
  const {body: commits, headers} = page(call, ahead, sha => commitShape(repo, sha))
  return {status: 200, headers, body: {...urls, ...ends, status, ...counts, commits}}
}

const newStatus = z.object({
  state: z.enum(['error', 'failure', 'pending', 'success']),
  context: z.string().default('default'),
  description: z.string().nullable().default(null),
  target_url: z.string().nullable().default(null)
})
const newRef = z.object({ref: z.string(), sha: z.string()})
const movedRef = z.object({sha: z.string(), force: z.boolean().optional()})

export const repoRoutes = [
  route('GET', 'metadata', getRepo),
  route('GET /contents/{path*}', 'contents', getContents),
  route('GET /git/ref/{ref*}', 'contents', ({repo, param}) => ok(refShape(repo, `refs/${param('ref')}`))),
  route('GET /git/matching-refs/{ref*}', 'contents', ({repo, param}) => {
    const names = [...repo.git.refs().keys()].filter(ref => ref.startsWith(`refs/${param('ref')}`))
    return ok(names.sort().map(ref => refShape(repo, ref)))
  }),
  route('GET /git/commits/{commit_sha}', 'contents', ({repo, param}) => {
    const sha = param('commit_sha')
    return ok(gitCommitShape(repo, found(qualify(repo.git, sha) ? undefined : resolve(repo.git, sha))))
  }),
  route('POST /git/refs', 'contents', call => {
    const {ref, sha} = payload(call, newRef)
    pushOrThrow(call.repo, call.token, [{ref, after: sha, expected: ZERO_SHA}])
    return ok(refShape(call.repo, ref), 201)
  }),
  route('PATCH /git/refs/{ref*}', 'contents', call => {
    const {sha, force} = payload(call, movedRef)
    const ref = existingRef(call)
    pushOrThrow(call.repo, call.token, [{ref, after: sha, force}])
    return ok(refShape(call.repo, ref))
  }),
  route('DELETE /git/refs/{ref*}', 'contents', call => {
    pushOrThrow(call.repo, call.token, [{ref: existingRef(call)}])
    return {status: 204}
  }),
  route('GET /branches/{branch*}/protection', 'metadata', getProtection),
  route('GET /branches/{branch*}', 'contents', getBranch),
  ...ruleRoutes,
  route('GET /compare/{basehead*}', 'contents', compare),
  route('GET /activity', 'contents', listActivity),
  route('GET /collaborators/{username}/permission', 'metadata', getPermission),
  route('POST /statuses/{sha}', 'statuses', call => {
    const {target_url: targetUrl, ...fields} = payload(call, newStatus)
    return ok(
      statusShape(call.repo, addStatus(call.repo, call.token, {...fields, targetUrl, sha: call.param('sha')})),
      201
    )
  }),
  route('GET /commits/{ref*}/statuses', 'statuses', call => {
    const sha = commitOf(call)
    return page(call, call.repo.statuses.filter(status => status.sha === sha).reverse(), status =>
      statusShape(call.repo, status)
    )
  }),
  route('GET /commits/{ref*}/status', 'statuses', combinedStatus),
  route('GET /commits/{ref}', 'contents', call => ok(commitShape(call.repo, commitOf(call, 422))))
]
