/** The rows that ask what follows a run, and how late GitHub shows a write. */
import {LAGS} from '../../../sandbox/core/lags.js'
import {ifRefused} from '../../../src/github/api/errors.js'
import {WORKFLOWS_FOLDER} from '../../../src/policy/policy.js'
import {NO_JOBS, workflow} from '../files.js'
import type {Observer} from '../observer.js'
import {OWN_NAME} from '../scratch.js'
import type {Row, Stage} from '../stage.js'
import {mergeOf, outcomeOf} from './token.js'

/** The bounds are the lags that the train is tested under. */
function compareLag(see: Observer, what: string, boundMs: number, lagMs: number): void {
  const [assumed, seconds] = [`at most ${boundMs / 1000} s`, `${(lagMs / 1000).toFixed(1)} s`]
  see.compare(what, assumed, lagMs <= boundMs ? `${assumed}: ${seconds}` : seconds)
}

async function followers(stage: Stage, see: Observer): Promise<void> {
  const byPerson = await stage.dispatch('subject.yml')
  await stage.ended(byPerson)
  const [dispatch, rerun] = await stage.asJob([
    stage.request('POST /actions/workflows/subject.yml/dispatches', {
      ref: stage.scratch.base,
      return_run_details: true
    }),
    stage.request(`POST /actions/runs/${byPerson}/rerun-failed-jobs`)
  ])
  if (![dispatch, rerun].every(({status}) => status < 300))
    throw new Error(`GitHub answered ${dispatch.text} and ${rerun.text}`)
  const byToken = (JSON.parse(dispatch.text) as {workflow_run_id: number}).workflow_run_id
  await stage.ended(byToken)
  await stage.ended(byPerson, 2)
  await see.rest()
  const titles = (await stage.runs('follower.yml')).map(({display_title: title}) => title)
  const after = (attempt: string): string => (titles.includes(`After ${attempt}`) ? 'fires' : 'does not fire')
  // Without this one, the other two would prove nothing.
  if (!see.compare("After a person's dispatch", 'fires', after(`${byPerson}.1`))) return
  see.compare("After the token's dispatch", 'does not fire', after(`${byToken}.1`))
  see.compare("After the token's rerun", 'does not fire', after(`${byPerson}.2`))
}

async function artifacts(stage: Stage, see: Observer): Promise<void> {
  const {id} = await stage.ended(await stage.dispatch('subject.yml'))
  const first = await see.until('the first artifact', async () => (await stage.artifactsOf(id))[0])
  await stage.api.send(`POST /actions/runs/${id}/rerun-failed-jobs`)
  const {conclusion} = await stage.ended(id, 2)
  if (
    !see.compare(
      'The second upload',
      'accepted',
      conclusion === 'success' ? 'accepted' : `the job ended as ${conclusion}`
    )
  )
    return
  await see.expect('Artifacts listed', '2', async () => String((await stage.artifactsOf(id)).length))
  const listed = await stage.artifactsOf(id)
  const hasLowerId = listed.every(each => each.id >= first.id)
  see.note(
    'Their order',
    `the older is listed ${listed[0]?.id === first.id ? 'first' : 'last'}, and has the ${hasLowerId ? 'lower' : 'higher'} id`
  )
}

async function deletedBranch(stage: Stage, see: Observer): Promise<void> {
  const {branch, head} = await stage.branch('doomed')
  const id = await stage.dispatch('subject.yml', {pause: String(Math.ceil(see.settleMs / 1000))}, branch)
  await see.until('the run to start', async () => (await stage.run(id))?.status === 'in_progress')
  await stage.scratch.history.push({ref: `refs/heads/${branch}`, to: undefined, expect: head})
  const {conclusion} = await stage.ended(id)
  see.compare('The run', 'goes on', conclusion === 'failure' ? 'goes on' : `ends as ${conclusion}`)
  const rerun = stage.api.send(`POST /actions/runs/${id}/rerun-failed-jobs`)
  see.note(
    'A rerun',
    await rerun.then(
      async () => `ends as ${(await stage.ended(id, 2)).conclusion}`,
      ifRefused(({detail}) => `is refused: ${detail}`)
    )
  )
}

async function staleTestMerge(stage: Stage, see: Observer): Promise<void> {
  const older = await stage.open('older')
  await see.until(
    'its test merge',
    async () => (await stage.api.send<{mergeable: boolean | null}>(`GET /pulls/${older.number}`)).mergeable
  )
  await stage.commitToBase({
    [`${WORKFLOWS_FOLDER}/late.yml`]: workflow({on: {pull_request: {types: ['labeled']}}, jobs: NO_JOBS})
  })
  const newer = await stage.open('newer')
  for (const pull of [older, newer]) await pull.label(OWN_NAME)
  await see.rest()
  const branches = (await stage.runs('late.yml')).map(({head_branch: branch}) => branch)
  const started = (branch: string): string => (branches.includes(branch) ? 'starts it' : 'does not start it')
  if (see.compare('A label on a newer pull request', 'starts it', started(newer.branch)))
    see.compare('A label on an older one', 'does not start it', started(older.branch))
}

async function labelLags(stage: Stage, see: Observer): Promise<void> {
  const {api} = stage
  const pull = await stage.open('labelled')
  const isOwn = ({number}: {number: number}): boolean => number === pull.number
  const listed = `pullRequests(labels: ["${OWN_NAME}"], states: [OPEN], first: 10) { nodes { number } }`
  await pull.label(OWN_NAME)
  const startMs = Date.now()
  const [rest, graphql, event] = await Promise.all([
    see.lagMs(async () => (await api.list<{number: number}>('GET /issues', {labels: OWN_NAME})).some(isOwn), startMs),
    see.lagMs(
      async () => (await api.query<{pullRequests: {nodes: {number: number}[]}}>(listed)).pullRequests.nodes.some(isOwn),
      startMs
    ),
    see.lagMs(
      async () =>
        (await api.list<{event: string}>(`GET /issues/${pull.number}/events`)).some(each => each.event === 'labeled'),
      startMs
    )
  ])
  compareLag(see, "REST's list by label", LAGS.labelFilterLagMs, rest)
  compareLag(see, "GraphQL's list by label", LAGS.labelFilterLagMs, graphql)
  compareLag(see, "The label's event", LAGS.labelEventLagMs, event)
}

async function statusLag(stage: Stage, see: Observer): Promise<void> {
  await stage.addRuleset({checks: [OWN_NAME]})
  const pull = await stage.open('checked')
  const [before, , after] = await stage.asJob([
    stage.request(`PUT /pulls/${pull.number}/merge`, {sha: pull.head}),
    stage.request(`POST /statuses/${pull.head}`, {context: OWN_NAME, state: 'success'}),
    mergeOf(stage, pull)
  ])
  if (!see.compare('A merge without it', 'refused by a rule', outcomeOf(before))) return
  if (see.compare('A merge with it', 'accepted', outcomeOf(after)))
    compareLag(see, 'Until it counts', LAGS.statusLagMs, after.refusedForMs)
}

export const timingRows: Row[] = [
  {name: 'followers', title: 'The event workflow_run follows a run', play: followers},
  {name: 'artifacts', title: 'A rerun uploads an artifact under the same name', play: artifacts},
  {name: 'deleted-branch', title: "A run's branch is deleted", play: deletedBranch},
  {name: 'test-merge', title: 'A workflow for labels lands while a pull request is open', play: staleTestMerge},
  {name: 'label-lag', title: 'A new label shows in lists and in the timeline', play: labelLags},
  {name: 'status-lag', title: 'GITHUB_TOKEN posts a required status, and merges at once', play: statusLag}
]
