import {afterEach, expect} from '@jest/globals'
import {stringify} from 'yaml'
import {LAGS, startSandbox, type Files, type GitHub, type JobHandle, type RepoOptions} from '../../sandbox/index.js'
import {Sandbox, type PullHandle, type RepoHandle, type RunHandle} from '../../sandbox/index.js'
import {memoryGitHub, runStep} from '../../sandbox/simulation/engine.js'

export const PERMISSIONS = {
  actions: 'write',
  checks: 'read',
  contents: 'write',
  issues: 'write',
  'pull-requests': 'write',
  statuses: 'write'
} as const

export const workflow = (jobs = {test: {}}, rest = {}) =>
  stringify({
    on: {workflow_dispatch: null},
    ...rest,
    jobs: Object.fromEntries(
      Object.entries(jobs).map(([name, job]) => [
        name,
        {'runs-on': 'ubuntu-latest', steps: [{name: 'Run tests', run: 'true'}], ...job}
      ])
    )
  })

/** A JUnit report in which `ok` and the tests in `passed` pass, and those in `failed` fail. */
export const report = (failed: string[], passed: string[] = []) =>
  `<testsuite>${['ok', ...passed].map(name => `<testcase name="${name}"/>`).join('')}${failed.map(name => `<testcase name="${name}"><failure message="${name} broke"/></testcase>`).join('')}</testsuite>`

export const junit = (...failed: string[]) => report(failed)

export function setupFiles({gate = {}, policy = {}, files = {}} = {}): Files {
  return {
    '.github/merge-train.yml': stringify({gates: {test: {workflow: 'ci.yml', ...gate}}, ...policy}),
    '.github/workflows/ci.yml': workflow(),
    '.github/workflows/merge-train.yml': workflow({tick: {permissions: PERMISSIONS}}),
    'README.md': 'An application.\n',
    ...files
  }
}

export interface TrainOptions extends RepoOptions {
  /** Further keys of the gate `test`. */
  gate?: object
  /** Further keys of the policy. */
  policy?: object
}

/** A repository with a train, driven as people and runners would. Pull requests go by the names of their branches. */
export class Train<G extends GitHub = Sandbox> {
  readonly repo: RepoHandle
  readonly pulls: Record<string, PullHandle> = {}
  /** The tests that `finish` reports: those that it has ever been told to fail. */
  readonly tests = new Set<string>()

  constructor(
    readonly github: G,
    {gate, policy, files, ...settings}: TrainOptions = {},
    name = 'acme/app'
  ) {
    this.repo = github.createRepo(name, {...settings, files: setupFiles({gate, policy, files})})
  }

  /** By default the pull request adds the file `NAME.txt`, which is how `contents` knows it. */
  open(name: string, options = {}) {
    return (this.pulls[name] = this.repo.openPull({
      head: name,
      title: `Add ${name}`,
      files: {[`${name}.txt`]: `${name}\n`},
      ...options
    }))
  }

  queue(...names: string[]) {
    for (const name of names) (this.pulls[name] ?? this.open(name)).label('merge-train')
    return this
  }

  /** Starts the job of a tick: in the run that the last tick dispatched, or in a new one. */
  startTick({permissions = undefined, as = undefined} = {}) {
    const [dispatched] = as ? [] : this.repo.runs({workflow: 'merge-train.yml', status: 'queued'})
    return (dispatched ?? this.repo.dispatch('merge-train.yml', {as})).startJob({name: 'tick', permissions})
  }

  /** Starts one action. The promise has `kill()`. */
  launch(job: JobHandle, name: string, given = {}) {
    const inputs = {...(name === 'verdict' && {wait: 0}), ...given}
    return this.github instanceof Sandbox ? job.action(name, {inputs}) : runStep(job, name, inputs)
  }

  /** Runs one action, which may fail. */
  async attempt(job: JobHandle, name: string, inputs = {}) {
    const step = await this.launch(job, name, inputs)
    return {...step, result: JSON.parse(step.outputs.result ?? 'null')}
  }

  async step(job: JobHandle, name: string, inputs = {}) {
    const step = await this.attempt(job, name, inputs)
    if (step.exitCode !== 0) throw new Error(`${name} failed:\n${step.log}`)
    return step
  }

  /** One step in a run of its own. */
  async only(name: string, inputs = {}, options = {}) {
    this.github.clock.advance(10_000)
    const job = this.startTick(options)
    const step = await this.attempt(job, name, inputs)
    job.run.finish()
    return step
  }

  /** A whole tick. Returns the last step, whose result has the events of all three. */
  async tick({prs = '', command = '', ...inputs} = {}) {
    this.github.clock.advance(10_000)
    const job = this.startTick(prs || command ? {as: 'writer'} : {})
    await this.step(job, 'build-train', {prs, command, ...inputs})
    await this.step(job, 'verdict', inputs)
    const last = await this.step(job, 'land', inputs)
    job.run.finish()
    return last
  }

  /** The named changes in a commit's tree, such as `a+b`, or `base` if there is none. */
  contents(revision: string) {
    const paths = this.repo.paths(revision)
    return (
      Object.keys(this.pulls)
        .filter(name => paths.some(path => path.split('/').at(-1) === `${name}.txt`))
        .join('+') || 'base'
    )
  }

  gateRuns(status?: 'active') {
    return this.repo.runs({event: 'workflow_dispatch', status}).filter(run => run.branch.startsWith('train-prefix/'))
  }

  /** What is under test now. */
  running() {
    return this.gateRuns('active')
      .map(run => this.contents(run.sha))
      .sort()
  }

  run(contents: string, workflow?: string): RunHandle {
    const run = this.gateRuns('active').find(
      each => this.contents(each.sha) === contents && (workflow ?? each.workflow) === each.workflow
    )
    if (!run) throw new Error(`${contents} is not under test. These are: ${this.running().join(', ')}`)
    return run
  }

  /** Ends a run with a JUnit report that fails these tests, and passes the others. */
  finish(run: string | RunHandle, ...failed: string[]) {
    for (const name of failed) this.tests.add(name)
    const passed = [...this.tests].filter(name => !failed.includes(name))
    const job = {
      name: 'test',
      conclusion: failed.length > 0 ? 'failure' : 'success',
      artifacts: {junit: {'report.xml': report(failed, passed)}}
    }
    ;(typeof run === 'string' ? this.run(run) : run).finish({jobs: [job]})
  }

  /** Ticks until nothing runs or moves. `failing` names the tests that fail, given the changes that a run holds. */
  async drain(failing: (names: string[], run: RunHandle) => string[] = () => [], ticksMax = 30) {
    const events = []
    for (let ticks = 0; ticks < ticksMax; ticks++) {
      for (const run of this.gateRuns('active')) this.finish(run, ...failing(this.contents(run.sha).split('+'), run))
      const {outputs, result} = await this.tick()
      events.push(...result.events)
      if (outputs['next-tick'] !== 'true' && this.running().length === 0) return events
    }
    throw new Error(`The train is still moving after ${ticksMax} ticks.`)
  }

  /** In the order of the base's history. */
  landed() {
    const history = this.repo
      .log()
      .map(commit => commit.sha)
      .reverse()
    const merged = Object.entries(this.pulls).filter(([, pull]) => pull.state === 'merged')
    return merged
      .sort(([, a], [, b]) => history.indexOf(a.mergeSha) - history.indexOf(b.mergeSha))
      .map(([name]) => name)
  }

  /** The train's comments on a pull request. */
  comments(name: string): string[] {
    return this.pulls[name].comments('github-actions[bot]').map(comment => comment.body)
  }

  /** The machine-readable reasons for which a pull request's requests ended. */
  outcomes(name: string): string[] {
    const markers = this.comments(name).map(body => JSON.parse(/^<!-- merge-train (.*?) -->/.exec(body)[1]))
    return markers.filter(marker => marker.kind === 'outcome').map(marker => marker.reason)
  }

  status(name: string) {
    return this.pulls[name].statuses()['merge-train']
  }

  /** Everything that a step could change. */
  everything() {
    const {repo} = this
    const threads = [...repo.pulls(), ...repo.issues()]
    return {
      refs: repo.refs('refs/'),
      runs: this.gateRuns().map(run => [run.id, run.attempt, run.status]),
      ticks: repo.runs({workflow: 'merge-train.yml', status: 'queued'}).length,
      artifacts: repo.artifacts().length,
      threads: threads.map(each => [each.state, each.labels, each.model.body, each.comments().map(({body}) => body)]),
      statuses: repo.model.statuses.length
    }
  }

  expectNothingLeftOver() {
    expect(this.running()).toEqual([])
    expect(this.repo.refs('refs/heads/train-prefix/')).toEqual({})
  }
}

const open: GitHub[] = []

afterEach(async () => {
  for (const github of open.splice(0)) await (github instanceof Sandbox ? github.close() : github.verify())
})

/**
 * A train on a new stand-in. Its steps run in this process, on git in memory, which takes milliseconds. With `bundles`,
 * or for all tests with MERGE_TRAIN_ENGINE=bundles, they are the bundles, as child processes, on real git. With
 * MERGE_TRAIN_LAGS=1 the stand-in lags as GitHub does.
 */
export async function startTrain({
  bundles = process.env.MERGE_TRAIN_ENGINE === 'bundles',
  ...options
}: TrainOptions & {bundles?: boolean} = {}) {
  const github = bundles ? await startSandbox() : memoryGitHub()
  if (process.env.MERGE_TRAIN_LAGS) Object.assign(github.quirks, LAGS)
  open.push(github)
  return new Train(github, options)
}

/** Options for a gate that reads the reports that `finish` leaves. */
export const WITH_RECORDS = {artifacts: ['junit*']}
