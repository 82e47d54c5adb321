/** The rows in which the train itself runs. */
import {LABEL, STATUS_CONTEXT} from '../../../src/github/names.js'
import {CONTROLLER_WORKFLOW} from '../../../src/setup/templates/controller.js'
import {GATE, SPARE, spareWorkflow, TEST_NAME} from '../files.js'
import type {Observer} from '../observer.js'
import type {Pull} from '../pull.js'
import type {Row, Stage} from '../stage.js'

const LANDS_OR_HELD = ['merged', 'waits as push-refused']

interface Job {
  name: string
  started_at: string
  steps?: {name: string; conclusion: string | null}[]
}

const jobsOf = ({api}: Stage, run: string): Promise<Job[]> => api.list(`GET /actions/runs/${run}/jobs`, {}, 'jobs')

async function queue(stage: Stage, ...args: Parameters<Stage['open']>): Promise<Pull> {
  const pull = await stage.open(...args)
  await pull.label()
  return pull
}

async function branchesLike({scratch}: Stage, start: string): Promise<string> {
  const refs = [...(await scratch.history.refs()).keys()].filter(ref => ref.startsWith(`refs/heads/${start}`))
  return refs.length === 0 ? 'gone' : `left: ${refs.join(', ')}`
}

async function landTwo(stage: Stage, see: Observer): Promise<void> {
  const [first, second] = [await queue(stage, 'first'), await queue(stage, 'second')]
  await see.expect('The first', 'merged', first.standing)
  await see.expect('The second', 'merged', second.standing)
  see.compare('The ticks', 'stop', (await see.rest()) ? 'stop' : 'go on')
  see.compare('The prefix branches', 'gone', await branchesLike(stage, 'train-prefix/'))
}

async function missPermission(stage: Stage, see: Observer): Promise<void> {
  const pull = await queue(stage, 'refused')
  const {id} = await see.until('a tick to fail', async () =>
    (await stage.runs(CONTROLLER_WORKFLOW)).find(({conclusion}) => conclusion === 'failure')
  )
  const witness = (await jobsOf(stage, String(id)))
    .flatMap(({steps = []}) => steps)
    .find(({name}) => name === 'witness')
  see.compare('Its error', 'permission-missing', witness?.conclusion === 'success' ? 'permission-missing' : 'another')
  see.compare('The pull request', 'open, with no word from the train', await pull.standing())
  see.compare('Gate runs', '0', String((await stage.runs(GATE)).length))
}

async function flake(stage: Stage, see: Observer): Promise<void> {
  const pull = await queue(stage, 'flaky', {flaky: ''})
  await see.expect('The pull request', 'merged', pull.standing)
  await see.expect('The flake', 'named', async () =>
    (await pull.comments('status')).join().includes(TEST_NAME) ? 'named' : 'not named'
  )
  const runs = (await stage.runs(GATE)).filter(({head_branch: branch}) => branch.includes(`/pr-${pull.number}-`))
  const attempts = runs.map(({run_attempt: attempt}) => attempt).join(' and ')
  if (!see.compare('The attempts of its runs', '2', attempts)) return
  const [before, after] = [
    await jobsOf(stage, `${runs[0]?.id}/attempts/1`),
    await jobsOf(stage, `${runs[0]?.id}/attempts/2`)
  ]
  const repeated = after.filter(job => !before.some(old => old.name === job.name && old.started_at === job.started_at))
  see.compare('The jobs that ran again', 'test', repeated.map(({name}) => name).join(', '))
}

async function culprit(stage: Stage, see: Observer): Promise<void> {
  const pull = await queue(stage, 'broken', {broken: ''})
  await see.expect('The pull request', 'left as culprit', pull.standing)
  const controls = (await stage.runs(GATE)).filter(({head_branch: branch}) => branch.includes('/base-'))
  see.compare('The control', 'success', controls.at(-1)?.conclusion ?? 'none has ended')
  const comment = (await pull.comments('outcome')).join()
  const [, script = 'false', tree = 'the tree that it names'] = /```sh\n([^]*# (\w+))\n```/.exec(comment) ?? []
  // They come from a comment, so they are run in a job that may only read, and never on this machine.
  const [{text}] = await stage.asJob([{script}], 'reader')
  see.compare("The tree that the comment's commands give", tree, text.trim().split('\n').at(-1) ?? '')
}

async function meetRules(stage: Stage, see: Observer, protect: 'addRuleset' | 'addClassicProtection'): Promise<void> {
  const {second, api} = stage
  await stage[protect]({reviews: second ? 1 : 0, checks: ['own-check', STATUS_CONTEXT]})
  const pull = await queue(stage, 'ruled')
  if (second) {
    await see.expect('Without a review', 'waits as review-required', pull.standing)
    await second.send(`POST /pulls/${pull.number}/reviews`, {event: 'APPROVE'})
  } else see.skip('Without a review', 'it needs a second account, in LIVE_SECOND_TOKEN')
  await see.expect('Without its check', 'waits as checks-pending', pull.standing)
  await api.send(`POST /statuses/${pull.head}`, {context: 'own-check', state: 'success'})
  // A status wakes no tick.
  await stage.dispatch(CONTROLLER_WORKFLOW)
  await see.expect('With all that is required', 'merged', pull.standing)
}

async function editWorkflows(stage: Stage, see: Observer): Promise<void> {
  const first = await queue(stage, 'top', {[SPARE]: spareWorkflow('edited')})
  const second = await queue(stage, 'bottom', {[SPARE]: spareWorkflow(undefined, 'edited')})
  await see.expect('The first', LANDS_OR_HELD, first.standing)
  await see.expect('The second, whose merge makes a new file', LANDS_OR_HELD, second.standing)
}

async function editWorkflowInFork(stage: Stage, see: Observer): Promise<void> {
  const pull = await stage.openFromFork('forked', {[SPARE]: spareWorkflow('forked')})
  await pull.comment(`/train add ${pull.head}`)
  await see.expect('The pull request', LANDS_OR_HELD, pull.standing)
}

async function landByPush(stage: Stage, see: Observer): Promise<void> {
  await stage.addRuleset({reviews: 0})
  const [first, second] = [await stage.open('first'), await stage.open('second')]
  for (const pull of [first, second]) await pull.label()
  await see.expect('The first, which is up to date', 'merged', first.standing)
  await see.expect('The second, which then is not', ['merged', 'waits as merge-delayed'], second.standing)
}

export async function openStack(stage: Stage): Promise<Pull> {
  const bottom = await stage.open('bottom')
  const top = await stage.open('top', {}, {onto: bottom})
  await stage.orSkip('A stack', stage.api.send('POST /stacks', {pull_requests: [bottom.number, top.number]}))
  return bottom
}

async function landStack(stage: Stage, see: Observer): Promise<void> {
  const bottom = await openStack(stage)
  await bottom.label()
  await see.expect('The bottom', 'merged', bottom.standing)
}

async function closeIssue(stage: Stage, see: Observer): Promise<void> {
  const {api} = stage
  await api.send('PATCH /', {delete_branch_on_merge: true})
  const {number} = await api.send<{number: number}>('POST /issues', {title: 'To be closed by a landing'})
  const pull = await queue(stage, 'closing', {}, {body: `Closes #${number}`})
  await see.expect('The pull request', 'merged', pull.standing)
  await see.rest()
  see.compare('The issue', 'closed', (await api.send<{state: string}>(`GET /issues/${number}`)).state)
  see.compare('Its branch', 'gone', await branchesLike(stage, pull.branch))
}

async function renameBase(stage: Stage, see: Observer): Promise<void> {
  const pull = await stage.open('frozen')
  await pull.comment('/train freeze for a rename')
  await pull.label()
  await see.expect('Before the rename', 'waits as frozen', pull.standing)
  await see.rest()
  await stage.scratch.rename(`${stage.scratch.base}-renamed`)
  see.compare(
    'A tick after the rename',
    'success',
    (await stage.ended(await stage.dispatch(CONTROLLER_WORKFLOW))).conclusion ?? ''
  )
  await see.rest()
  if (!see.compare('After the rename', 'waits as frozen', await pull.standing())) return
  await pull.comment('/train unfreeze')
  await see.expect('After the freeze, with no new request', 'merged', pull.standing)
}

async function removeRunning(stage: Stage, see: Observer): Promise<void> {
  const pull = await queue(stage, 'slow', {slow: ''})
  const {id} = await see.until('its gate to run', async () =>
    (await stage.runs(GATE)).find(({status}) => status === 'in_progress')
  )
  await stage.api.send(`DELETE /issues/${pull.number}/labels/${LABEL}`)
  see.compare('The run', 'cancelled', (await stage.ended(id)).conclusion ?? '')
  await see.expect('Its branch', 'gone', () => branchesLike(stage, 'train-prefix/'))
}

async function wakeByRuns(stage: Stage, see: Observer): Promise<void> {
  const pull = await queue(stage, 'flaky', {flaky: ''})
  await see.expect('The pull request', 'merged', pull.standing)
  const woken = (await stage.runs(CONTROLLER_WORKFLOW)).filter(({event}) => event === 'workflow_run').length
  see.compare(
    'Ticks that the end of a run started',
    'two or more',
    woken >= 2 ? `two or more: ${woken}` : String(woken)
  )
}

export const trainRows: Row[] = [
  {name: 'land', title: 'Two good pull requests are labelled', play: landTwo},
  {
    name: 'composite',
    title: 'The composite action runs the three steps',
    setup: {editTick: tick => (tick.steps = [{uses: tick.steps[0]?.uses?.replace('/actions/build-train', '')}])},
    play: async (stage, see) => see.expect('The pull request', 'merged', (await queue(stage, 'composite')).standing)
  },
  {
    name: 'permission',
    title: 'The token lacks "statuses: write"',
    setup: {
      editTick(tick) {
        tick.permissions.statuses = 'read'
        const witness = {
          name: 'witness',
          if: "failure() && contains(steps.build.outputs.result, 'permission-missing')",
          run: 'true'
        }
        tick.steps = [{...tick.steps[0], id: 'build'}, witness]
      }
    },
    play: missPermission
  },
  {name: 'flake', title: 'A test fails on the first attempt only, in a gate with two jobs', play: flake},
  {name: 'culprit', title: 'A test always fails', play: culprit},
  {
    name: 'ruleset',
    title: "A ruleset requires a review, a check and the train's status",
    play: (stage, see) => meetRules(stage, see, 'addRuleset')
  },
  {
    name: 'classic',
    title: 'Classic protection requires the same',
    play: (stage, see) => meetRules(stage, see, 'addClassicProtection')
  },
  {name: 'workflow-edits', title: 'Two pull requests edit one workflow', play: editWorkflows},
  {
    name: 'fork',
    title: 'A pull request from a fork edits a workflow',
    needs: 'secondToken',
    setup: {policy: {forks: true}},
    play: editWorkflowInFork
  },
  {
    name: 'push',
    title: 'Two land by push, under "require a pull request"',
    setup: {policy: {'land-via': 'push'}},
    play: landByPush
  },
  {name: 'stack', title: "The bottom of one of GitHub's own stacks is labelled", play: landStack},
  {name: 'closes', title: 'One says "Closes #N", and merged branches are deleted automatically', play: closeIssue},
  {name: 'rename', title: 'The base is renamed during a freeze', play: renameBase},
  {name: 'remove', title: 'An entry is removed while its gate runs', play: removeRunning},
  {
    name: 'app',
    title: 'With an App and "wait: 0", one needs a rerun',
    needs: 'app',
    setup: {app: true},
    play: wakeByRuns
  }
]
