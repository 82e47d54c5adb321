/** The routes by which people set a repository up: settings, rules, renames, forks, stacks, reviews and webhooks. */
import {z} from 'zod'
import {addReview, forkRepo, renameBranch, stackPulls} from '../core/admin.js'
import {timestamp} from '../core/hub.js'
import {findLabel} from '../core/issues.js'
import {pullsOf, type Hook, type Json, type Protection, type Pull, type Repo} from '../core/model.js'
import {found, Refusal} from '../core/refusal.js'
import {apiUrl, issueUrl, nodeId, userShape} from '../core/shapes.js'
import {getBranch, getRepo} from './rest-repos.js'
import {cursorPage, ok, page, payload, route, type Call, type Route} from './route.js'
import type {Reply} from './traffic.js'

const NO_CONTENT = {status: 204}

// These are strict, so that a setting which is not modelled is refused and not ignored.
const settings = z.strictObject({delete_branch_on_merge: z.boolean()})
const rule = z.discriminatedUnion('type', [
  z.object({type: z.literal('pull_request'), parameters: z.object({required_approving_review_count: z.number()})}),
  z.object({
    type: z.literal('required_status_checks'),
    parameters: z.object({
      strict_required_status_checks_policy: z.boolean(),
      required_status_checks: z.array(z.object({context: z.string()}))
    })
  })
])
const ruleset = z.strictObject({
  name: z.string(),
  target: z.literal('branch'),
  enforcement: z.literal('active'),
  conditions: z.object({
    ref_name: z.object({include: z.tuple([z.string().startsWith('refs/heads/')]), exclude: z.tuple([])})
  }),
  rules: z.array(rule)
})
const classic = z.strictObject({
  required_status_checks: z.object({strict: z.boolean(), contexts: z.array(z.string())}).nullable(),
  required_pull_request_reviews: z.object({required_approving_review_count: z.number()}).nullable(),
  enforce_admins: z.literal(false),
  restrictions: z.null()
})
const newHook = z.strictObject({config: z.object({url: z.string()}), events: z.tuple([z.literal('push')])})

const forAdmins = (spec: string, handle: Route['handle']): Route => route(spec, 'administration', handle, 'admin')
const pullOf = (repo: Repo, number: number): Pull => found(pullsOf(repo).find(pull => pull.number === number))

function rulesetShape(repo: Repo, protection: Protection): Json {
  const {id = repo.protections.indexOf(protection) + 1, name = protection.branches} = protection
  return {id, name, source: repo.fullName, enforcement: 'active'}
}

function createRuleset(call: Call): Reply {
  const {name, conditions, rules} = payload(call, ruleset)
  const branches = conditions.ref_name.include[0].slice('refs/heads/'.length)
  const protection: Protection = {id: call.hub.nextId(), name, branches, allowDeletions: true, allowForcePushes: true}
  for (const {type, parameters} of rules) {
    if (type === 'pull_request') protection.requiredReviews = parameters.required_approving_review_count
    else {
      protection.requiredChecks = parameters.required_status_checks.map(({context}) => context)
      protection.strict = parameters.strict_required_status_checks_policy
    }
  }
  call.repo.protections.push(protection)
  return ok(rulesetShape(call.repo, protection), 201)
}

function protect(call: Call): Reply {
  const {required_status_checks: checks, required_pull_request_reviews: reviews} = payload(call, classic)
  const {repo} = call
  const branches = call.param('branch')
  repo.protections = repo.protections.filter(each => !each.classic || each.branches !== branches)
  repo.protections.push({
    branches,
    classic: true,
    requiredChecks: checks?.contexts,
    strict: checks?.strict,
    requiredReviews: reviews?.required_approving_review_count
  })
  return ok({url: apiUrl(repo, `/branches/${encodeURI(branches)}/protection`)})
}

function remove<T>(list: T[], item: T | undefined, message?: string): Reply {
  list.splice(list.indexOf(found(item, message)), 1)
  return NO_CONTENT
}

function createStack(call: Call): Reply {
  const {repo, hub} = call
  const pulls = payload(call, z.object({pull_requests: z.array(z.number()).min(2)})).pull_requests.map(number =>
    pullOf(repo, number)
  )
  if (pulls.slice(1).some((pull, index) => pull.base !== pulls[index]?.head))
    throw new Refusal(422, 'Validation Failed')
  const {id, number, base} = stackPulls(pulls)
  const side = (ref: string): Json => ({
    ref,
    sha: repo.git.refs().get(`refs/heads/${ref}`),
    repo: {id: repo.id, url: apiUrl(repo), name: repo.name}
  })
  const members = pulls.map(pull => ({
    ...{id: pull.id, node_id: nodeId('PR', pull.id), number: pull.number, title: pull.title, state: pull.state},
    ...{url: apiUrl(repo, `/pulls/${pull.number}`), html_url: issueUrl(pull), user: userShape(hub, pull.author)},
    ...{head: side(pull.head), base: side(pull.base), draft: pull.draft, merged_at: null}
  }))
  const identity = {id, number, node_id: nodeId('STK', id), url: apiUrl(repo, `/stacks/${number}`)}
  return ok({...identity, base: {ref: base}, open: true, created_at: timestamp(hub.now()), pull_requests: members}, 201)
}

function approve(call: Call): Reply {
  const {repo, hub, token} = call
  payload(call, z.strictObject({event: z.literal('APPROVE')}))
  const pull = pullOf(repo, Number(call.param('pull_number')))
  const {id, state, sha} = addReview(pull, token, 'APPROVED')
  const [html, url] = [`${issueUrl(pull)}#pullrequestreview-${id}`, apiUrl(repo, `/pulls/${pull.number}`)]
  const links = {html_url: html, pull_request_url: url, _links: {html: {href: html}, pull_request: {href: url}}}
  const author = {user: userShape(hub, token.account), author_association: 'COLLABORATOR'}
  return ok({id, node_id: nodeId('PRR', id), body: '', state, commit_id: sha, ...author, ...links})
}

function hookShape(repo: Repo, {id, url: target, createdAt}: Hook): Json {
  const url = apiUrl(repo, `/hooks/${id}`)
  return {
    ...{type: 'Repository', id, name: 'web', active: true, events: ['push'], config: {url: target}},
    ...{
      created_at: timestamp(createdAt),
      updated_at: timestamp(createdAt),
      url,
      test_url: `${url}/test`,
      ping_url: `${url}/pings`
    },
    last_response: {code: null, status: 'unused', message: null}
  }
}

const hookOf = ({repo, param}: Call): Hook => found(repo.hooks.find(({id}) => id === Number(param('hook_id'))))

/** Every push to a branch counts as delivered. Nothing is sent. */
function listDeliveries(call: Call): Reply {
  const hook = hookOf(call)
  const pushes = call.repo.activity.filter(({id}) => id > hook.id).reverse()
  return cursorPage(call, pushes, ({id, at}) => ({
    ...{
      id,
      guid: String(id),
      delivered_at: timestamp(at),
      redelivery: false,
      duration: 0,
      status: 'OK',
      status_code: 200
    },
    ...{event: 'push', action: null, installation_id: null, repository_id: call.repo.id}
  }))
}

export const adminRoutes = [
  forAdmins('PATCH', call => {
    call.repo.settings.deleteBranchOnMerge = payload(call, settings).delete_branch_on_merge
    return getRepo(call)
  }),
  route('GET /rulesets', 'metadata', call =>
    page(
      call,
      call.repo.protections.filter(each => !each.classic),
      each => rulesetShape(call.repo, each)
    )
  ),
  forAdmins('POST /rulesets', createRuleset),
  forAdmins('DELETE /rulesets/{ruleset_id}', ({repo, param}) =>
    remove(
      repo.protections,
      repo.protections.find(each => !each.classic && rulesetShape(repo, each).id === Number(param('ruleset_id')))
    )
  ),
  forAdmins('PUT /branches/{branch*}/protection', protect),
  forAdmins('DELETE /branches/{branch*}/protection', ({repo: {protections}, param}) =>
    remove(
      protections,
      protections.find(each => each.classic && each.branches === param('branch')),
      'Branch not protected'
    )
  ),
  forAdmins('POST /branches/{branch*}/rename', call => {
    const {new_name: name} = payload(call, z.object({new_name: z.string()}))
    renameBranch(call.repo, call.token, call.param('branch'), name)
    return {...getBranch({...call, param: () => name}), status: 201}
  }),
  route(
    'POST /forks',
    'contents',
    call => {
      const {login} = call.token.account
      const repo = call.hub.findRepo(`${login}/${call.repo.name}`) ?? forkRepo(call.repo, login)
      return {...getRepo({...call, repo}), status: 202}
    },
    'read'
  ),
  route('POST /stacks', 'pull-requests', createStack),
  route('POST /pulls/{pull_number}/reviews', 'pull-requests', approve, 'read'),
  route('DELETE /labels/{name}', ['issues', 'pull-requests'], ({repo, param}) => {
    const label = findLabel(repo.labels, param('name'))
    for (const issue of repo.issues) issue.labels = issue.labels.filter(each => each !== label)
    return remove(repo.labels, label)
  }),
  forAdmins('GET /hooks', call => page(call, call.repo.hooks, hook => hookShape(call.repo, hook))),
  forAdmins('POST /hooks', call => {
    const hook = {id: call.hub.nextId(), url: payload(call, newHook).config.url, createdAt: call.hub.now()}
    call.repo.hooks.push(hook)
    return ok(hookShape(call.repo, hook), 201)
  }),
  forAdmins('GET /hooks/{hook_id}/deliveries', listDeliveries),
  forAdmins('DELETE /hooks/{hook_id}', call => remove(call.repo.hooks, hookOf(call)))
]
