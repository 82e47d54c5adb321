/** The rows that ask what GitHub lets a job's GITHUB_TOKEN do, with no train in between. */
import {permissionProbes} from '../../../src/github/config/token-permissions.js'
import {isWorkflowRefusal} from '../../../src/github/gates/prefix-branches.js'
import {SPARE, spareWorkflow} from '../files.js'
import type {Answer, Task} from '../in-job.js'
import type {Observer} from '../observer.js'
import type {Pull} from '../pull.js'
import {OWN_NAME} from '../scratch.js'
import {NEEDS, type Row, type Stage} from '../stage.js'
import {openStack} from './train.js'

/** The first pattern that fits names a refusal. */
const REFUSALS: [RegExp, string][] = [
  [/not accessible by|returned error: 40[13]/i, 'forbidden'],
  [/stale info/, 'refused for its lease'],
  [/rule violations|protected branch|required status check/i, 'refused by a rule']
]

/** What became of a push or a request, and in which words. A failure that is no refusal matches no assumption. */
export function outcomeOf({status, text}: Answer): string {
  if (status === 0 || (status >= 200 && status < 300)) return 'accepted'
  if (isWorkflowRefusal(text)) return 'refused for its workflow file'
  const message = /"message": ?("(?:[^"\\]|\\.)*")/.exec(text)?.[1]
  const kind = REFUSALS.find(([pattern]) => pattern.test(text))?.[1]
  const said = message
    ? `${status} ${JSON.parse(message) as string}`
    : text.replace(/^(To|error: failed to push) .*/gm, '')
  return `${kind ?? (status >= 400 && status < 500 ? 'refused' : 'failed')}: ${said}`
}

/** GitHub refuses a merge with 405 while it is still working out whether it can be done. */
export const mergeOf = (stage: Stage, {number, head}: Pull): Task =>
  stage.request(`PUT /pulls/${number}/merge`, {sha: head}, 405)

const pushOf = ({number}: Pull): Task => ({
  script: `git fetch -q origin refs/pull/${number}/head && git push origin FETCH_HEAD:refs/heads/copy-${number}`
})

async function workflowFiles(stage: Stage, see: Observer): Promise<void> {
  const pull = await stage.open('edit', {[SPARE]: spareWorkflow('edited')})
  const fresh = `echo '# new' >> ${SPARE} && git commit -qam Edit && git push origin HEAD:refs/heads/fresh`
  const [known, unknown, merge] = await stage.asJob([pushOf(pull), {script: fresh}, mergeOf(stage, pull)])
  see.compare('A push of a file that another branch has', 'accepted', outcomeOf(known))
  see.compare('A push of a file that no branch has', 'refused for its workflow file', outcomeOf(unknown))
  see.compare("A merge of a branch's edit", 'accepted', outcomeOf(merge))
  if (!stage.second) return see.skip("A push and a merge of a fork's edit", NEEDS.secondToken)
  const forked = await stage.openFromFork('edit', {[SPARE]: spareWorkflow('forked')})
  const [forkPush, forkMerge] = await stage.asJob([pushOf(forked), mergeOf(stage, forked)])
  see.compare("A push of a fork's edit", 'refused for its workflow file', outcomeOf(forkPush))
  see.compare("A merge of a fork's edit", ['refused for its workflow file', 'forbidden'], outcomeOf(forkMerge))
}

async function leases(stage: Stage, see: Observer): Promise<void> {
  const ref = 'refs/merge-train/leased'
  const push = (to: string, expect: string): Task => ({
    script: `git push --force-with-lease=${ref}:${expect && `$(git rev-parse ${expect})`} origin ${to}:${ref}`
  })
  // As in the state ref, the commits have no files and no parents, so no update is a fast-forward.
  const make = 'for name in one two; do git tag $name $(git commit-tree -m $name $(git mktree < /dev/null)); done'
  const [, created, moved, stale, deleted] = await stage.asJob([
    {script: make},
    push('one', ''),
    push('two', 'one'),
    push('HEAD', 'one'),
    push('', 'two')
  ])
  see.compare('Creating it', 'accepted', outcomeOf(created))
  see.compare('Moving it', 'accepted', outcomeOf(moved))
  see.compare('Moving it under an old lease', 'refused for its lease', outcomeOf(stale))
  see.compare('Deleting it', 'accepted', outcomeOf(deleted))
}

async function probes(stage: Stage, see: Observer): Promise<void> {
  const {number} = await stage.open('probed')
  const routes = permissionProbes('spare.yml', number)
  const requests = routes.map(([route, params]) => {
    const body = Object.fromEntries(Object.entries(params).filter(([name]) => !route.includes(`{${name}}`)))
    return stage.request(
      route.replace(/\{(\w+)\}/g, (_, name: string) => String(params[name])),
      body
    )
  })
  const tasks: Task[] = [{script: 'git push --dry-run origin HEAD:refs/merge-train/probe'}, ...requests]
  for (const as of ['writer', 'reader'] as const) {
    const [push, ...replies] = (await stage.asJob(tasks, as)).map(outcomeOf)
    const [token, mayWrite] = as === 'writer' ? ['with', true] : ['without', false]
    see.compare(`A dry run of a push, ${token} the permission`, mayWrite ? 'accepted' : 'forbidden', push ?? '')
    for (const [index, [route]] of routes.entries())
      see.compare(`${route}, ${token} the permission`, mayWrite ? 'refused' : 'forbidden', replies[index] ?? '')
  }
}

async function asyncMerge(stage: Stage, see: Observer): Promise<void> {
  const {number, head, standing} = await openStack(stage)
  const query = stage.api.queryFor(`pullRequest(number: ${number}) { stack { number } }`)
  const [stack, plain, background] = await stage.asJob([
    {method: 'POST', path: '/graphql', body: {query}},
    stage.request(`PUT /pulls/${number}/merge`, {sha: head}),
    stage.request(`PUT /pulls/${number}/merge-async`, {sha: head, merge_action: 'direct_merge'})
  ])
  see.compare('The query "stack { number }"', 'a number', /"number": ?\d/.test(stack.text) ? 'a number' : stack.text)
  see.compare('A plain merge', 'refused', outcomeOf(plain))
  if (see.compare('A merge in the background', 'accepted', outcomeOf(background)))
    await see.expect('The pull request', 'merged', standing)
}

async function squashSetting(stage: Stage, see: Observer): Promise<void> {
  const query = stage.api.queryFor('squashMergeCommitMessage')
  const [{text}] = await stage.asJob([{method: 'POST', path: '/graphql', body: {query}}])
  const isGiven = /"squashMergeCommitMessage": ?"(PR_BODY|COMMIT_MESSAGES|BLANK)"/.test(text)
  see.compare('The query "squashMergeCommitMessage"', 'a setting', isGiven ? 'a setting' : text)
}

async function pushSeveral(stage: Stage, see: Observer): Promise<void> {
  await stage.addRuleset({reviews: 0})
  const [first, second] = [await stage.open('first'), await stage.open('second')]
  const merges = [first, second].map(({head}) => `git merge -q --no-ff --no-edit ${head}`).join(' && ')
  const [merged, pushed] = await stage.asJob([{script: merges}, {script: 'git push origin "HEAD:$GITHUB_REF"'}])
  if (merged.status !== 0) throw new Error(`git could not merge them: ${merged.text}`)
  see.compare('The push', 'refused by a rule', outcomeOf(pushed))
}

async function webhook(stage: Stage, see: Observer): Promise<void> {
  const {api, extras} = stage
  const url = `${extras.webhook}${extras.webhook?.includes('?') ? '&' : '?'}${OWN_NAME}`
  const {id} = await stage.orSkip('A webhook', api.send<{id: number}>('POST /hooks', {config: {url}, events: ['push']}))
  const [pushed] = await stage.asJob([{script: 'git push origin HEAD:refs/heads/announced'}])
  if (pushed.status !== 0) throw new Error(`The push failed: ${pushed.text}`)
  await see.expect('The push', 'delivered', async () => {
    const deliveries = await api.send<{event: string}[]>(`GET /hooks/${id}/deliveries`)
    return deliveries.some(({event}) => event === 'push') ? 'delivered' : 'not delivered'
  })
}

export const tokenRows: Row[] = [
  {
    name: 'leases',
    title: 'GITHUB_TOKEN updates a ref outside refs/heads under a lease, as for the state',
    play: leases
  },
  {name: 'probes', title: 'The invalid writes by which the train learns its permissions', play: probes},
  {name: 'workflow-files', title: 'GITHUB_TOKEN pushes and merges changes to a workflow file', play: workflowFiles},
  {name: 'async-merge', title: "GITHUB_TOKEN reads and merges one of GitHub's own stacks", play: asyncMerge},
  {name: 'squash-setting', title: "GITHUB_TOKEN reads the setting for a squash's message", play: squashSetting},
  {name: 'push-several', title: 'One push lands two pull requests, under "require a pull request"', play: pushSeveral},
  {
    name: 'webhook',
    title: 'A push by GITHUB_TOKEN reaches a webhook, as other CI needs',
    needs: 'webhook',
    play: webhook
  }
]
