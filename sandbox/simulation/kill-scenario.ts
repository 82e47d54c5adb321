import type {LoggedRequest} from '../api/traffic.js'
import type {GitHub} from '../handles/github.js'
import type {RepoHandle} from '../handles/repo.js'
import type {JobHandle, RunningAction} from '../handles/run.js'
import type {StepName} from './engine.js'
import {LABEL} from './people.js'
import {CONTROLLER, defaultPlan, filesOf, workflowText} from './plan.js'

const TICKS_MAX = 12

export type Launch = (job: JobHandle, name: StepName, inputs: Record<string, string>) => RunningAction

export interface Killed {
  /** Every write of the train, as `step: route`. */
  writes: string[]
  problems: string[]
}

/** Finishes the runs under way, and returns the trees that passed. */
function finishRuns(repo: RepoHandle): string[] {
  return repo.runs({status: 'active'}).flatMap(run => {
    if (run.workflow === CONTROLLER) return []
    const passes = repo.file('broken.txt', run.sha) === undefined
    run.finish(passes ? 'success' : 'failure')
    return passes && run.workflow === 'ci.yml' ? [repo.tree(run.sha)] : []
  })
}

function problemsOf(repo: RepoHandle, tested: string[]): string[] {
  const [sound, broken] = [repo.pull(1), repo.pull(2)]
  const outcomes = broken.comments().filter(({body}) => body.includes('"kind":"outcome"'))
  const expectations = {
    'the sound pull request is merged once': sound.state === 'merged' && repo.log().length === 2,
    'the base was tested': tested.includes(repo.tree()),
    'the after-land workflow has run on it': repo.runs({workflow: 'deploy.yml'}).some(({sha}) => sha === repo.sha()),
    'the broken one is ejected once': outcomes.length === 1 && outcomes[0]?.body.includes('"reason":"culprit"'),
    'it has lost its label': broken.state === 'open' && !broken.labels.includes(LABEL),
    'its status is a failure': broken.statuses()[LABEL]?.state === 'failure',
    'no prefix branch is left': Object.keys(repo.refs('refs/heads/train-prefix/')).length === 0,
    'no run is left': repo.runs({status: 'active'}).length === 0,
    'there is one issue, the dashboard': repo.issues().length === 1
  }
  return Object.entries(expectations).flatMap(([expected, holds]) => (holds ? [] : [`expected that ${expected}`]))
}

/**
 * One pull request lands under branch protection, and one is ejected. The step that makes the write with this number is
 * killed once the write has had its effect, and before it hears of that. Zero kills nothing.
 */
export async function playWithKill(github: GitHub, launch: Launch, killAt: number): Promise<Killed> {
  const files = {'.github/workflows/deploy.yml': workflowText(['deploy'])}
  const plan = {...defaultPlan(), hasGroup: false, policy: {'after-land': ['deploy.yml']}, files}
  const repo = github.createRepo('acme/app', {files: filesOf(plan)})
  repo.protect('main', {requiredChecks: [LABEL]})
  repo.openPull({head: 'sound', files: {'sound.txt': ''}}).label(LABEL)
  repo.openPull({head: 'broken', files: {'broken.txt': ''}}).comment('/train add')

  const [writes, tested, problems]: [string[], string[], string[]] = [[], [], []]
  let current: {name: StepName; running: RunningAction} | undefined
  const count = async ({route}: LoggedRequest): Promise<void> => {
    if (writes.push(`${current?.name}: ${route}`) !== killAt) return
    current?.running.kill()
    await current?.running
  }
  github.intercept(request => request.write, {times: Infinity, after: count})
  for (let ticks = 0, isIdle = false; !isIdle && ticks < TICKS_MAX; ticks++) {
    // Long enough for a run that was never dispatched to count as lost.
    github.clock.advance(150_000)
    const run = repo.runs({workflow: CONTROLLER, status: 'queued'})[0] ?? repo.dispatch(CONTROLLER)
    const job = run.startJob()
    for (const name of ['build-train', 'verdict', 'land'] as const) {
      current = {name, running: launch(job, name, name === 'verdict' ? {wait: '0'} : {})}
      const {exitCode, outputs, log} = await current.running
      if (exitCode) problems.push(`${name} failed: ${log}`)
      if (exitCode !== 0) break
      isIdle = name === 'land' && outputs.status === 'idle' && repo.runs({status: 'active'}).length === 1
    }
    run.finish()
    tested.push(...finishRuns(repo))
  }
  if (writes.length < killAt) problems.push('expected that many writes')
  return {writes, problems: [...problems, ...problemsOf(repo, tested)]}
}
