/** Sets up a repository on the GitHub stand-in, and runs and measures ticks on it. */
import {once} from 'node:events'
import {createServer} from 'node:http'
import type {AddressInfo} from 'node:net'
import {stringify} from 'yaml'
import {Sandbox, startSandbox, type GitHub, type JobHandle, type LoggedRequest} from '../../sandbox/index.js'
import type {PullHandle, RepoHandle, RunHandle, StepResult} from '../../sandbox/index.js'
import {virtualClock} from '../../sandbox/core/hub.js'
import {memoryGitHub, runStep, type StepName} from '../../sandbox/simulation/engine.js'
import type {Problem} from '../../src/errors.js'

const PERMISSIONS = {
  actions: 'write',
  checks: 'read',
  contents: 'write',
  issues: 'write',
  'pull-requests': 'write',
  statuses: 'write'
}

export interface RigOptions {
  /** Runs the steps in this process, on git in memory, instead of the bundles on real git. */
  inMemory: boolean
  files: number
  policy: object
  /** Further files of the repository. */
  extraFiles?: Record<string, string>
  /** The stand-in's clock leaves out the time that the bundles really take. In memory it always does. */
  hasVirtualClock?: boolean
}

export interface Measured {
  requests: LoggedRequest[]
  seconds: number
  /** Of the steps and their git processes. It is measured only on Linux. */
  cpuSeconds: number
  peakMb: number
  job: JobHandle
  /** The codes of the problems that the steps reported. */
  problems: string[]
}

export const pathOf = (file: number): string => `src/${file % 20}/${file % 400}/file-${file}.txt`

export function workflow(jobs: Record<string, object>): string {
  const job = (own: object): object => ({'runs-on': 'ubuntu-latest', steps: [{run: 'true'}], ...own})
  return stringify({
    on: 'workflow_dispatch',
    jobs: Object.fromEntries(Object.entries(jobs).map(([name, own]) => [name, job(own)]))
  })
}

/** A repository whose gate has two jobs and a JUnit report, and a way to run ticks on it and measure them. */
export class Rig {
  readonly repo: RepoHandle
  /** Lets time pass. A step's sleeps go through it, so a load replaces it to act meanwhile. */
  pass = (ms: number): void => this.github.clock.advance(ms)
  private opened = 0
  private readonly clockServer = createServer((request, response) => {
    this.pass(Number(request.url?.slice(1)))
    response.end()
  })

  private constructor(
    readonly github: GitHub,
    private readonly options: RigOptions
  ) {
    const sources = Array.from({length: options.files}, (_, file): [string, string] => [
      pathOf(file),
      `File ${file}.\n`
    ])
    const files = {
      ...Object.fromEntries(sources),
      '.github/merge-train.yml': stringify({
        gates: {test: {workflow: 'ci.yml', artifacts: 'junit'}},
        ...options.policy
      }),
      '.github/workflows/ci.yml': workflow({lint: {}, test: {}}),
      '.github/workflows/merge-train.yml': workflow({tick: {permissions: PERMISSIONS}}),
      ...options.extraFiles
    }
    this.repo = github.createRepo('acme/app', {files})
  }

  static async use<T>(options: RigOptions, measure: (rig: Rig) => Promise<T>): Promise<T> {
    const clock = options.hasVirtualClock ? virtualClock(Date.now()) : undefined
    const rig = new Rig(options.inMemory ? memoryGitHub() : await startSandbox({clock}), options)
    await once(rig.clockServer.listen(0, '127.0.0.1'), 'listening')
    try {
      return await measure(rig)
    } finally {
      rig.clockServer.close()
      if (rig.github instanceof Sandbox) await rig.github.close()
    }
  }

  /** Opens and labels a pull request that edits five files. */
  ask(extraFiles: Record<string, string> = {}): PullHandle {
    const number = this.opened++
    const edits = [0, 1, 2, 3, 4].map((each): [string, string] => [
      pathOf((number * 5 + each) % this.options.files),
      `Change ${number}.\n`
    ])
    const files = {...Object.fromEntries(edits), ...extraFiles}
    return this.repo
      .openPull({head: `change-${number}`, title: `Change number ${number} of the benchmark`, files})
      .label('merge-train')
  }

  gateRuns(): RunHandle[] {
    return this.repo.runs({status: 'active'}).filter(({branch}) => branch.startsWith('train-prefix/'))
  }

  finish(run: RunHandle, failed: string[] = []): void {
    const cases = failed.map(name => `<testcase name="${name}"><failure message="It broke."/></testcase>`)
    const junit = {'report.xml': `<testsuite><testcase name="ok"/>${cases.join('')}</testsuite>`}
    run.finish({
      jobs: [{name: 'lint'}, {name: 'test', conclusion: failed.length > 0 ? 'failure' : 'success', artifacts: {junit}}]
    })
  }

  /** Lets the run of the shortest prefix pass. */
  finishShortest(): void {
    const [shortest] = this.gateRuns().sort((a, b) => this.repo.log(a.sha).length - this.repo.log(b.sha).length)
    if (shortest) this.finish(shortest)
  }

  /** The tick that the last one dispatched, if it did. */
  dispatched(): RunHandle | undefined {
    return this.queuedTicks()[0]
  }

  async tick(wait = '0'): Promise<Measured> {
    const from = this.github.requests.length
    const [run = this.repo.dispatch('merge-train.yml'), ...others] = this.queuedTicks()
    // The concurrency group of the real workflow keeps only one tick waiting.
    for (const other of others) other.cancel()
    const job = run.startJob()
    const startMs = performance.now()
    let [peakKb, cpuSeconds] = [0, 0]
    const problems: string[] = []
    const steps: StepName[] = ['build-train', 'verdict', 'land']
    for (const name of steps) {
      const {exitCode, log, outputs} = await this.step(job, name, name === 'verdict' ? {wait} : {})
      if (exitCode !== 0) throw new Error(`${name} failed:\n${log}`)
      if (outputs['runs-wanted'] === 'true') steps.push('build-train')
      problems.push(...(JSON.parse(outputs.result ?? '') as {problems: Problem[]}).problems.map(({code}) => code))
      cpuSeconds += Number(/CPU time: (\S+)/.exec(log)?.[1] ?? 0)
      peakKb = Math.max(peakKb, Number(/peak memory: (\d+)/.exec(log)?.[1] ?? 0))
    }
    const seconds = (performance.now() - startMs) / 1000
    job.run.finish()
    return {requests: this.github.requests.slice(from), seconds, cpuSeconds, peakMb: peakKb / 1024, job, problems}
  }

  private queuedTicks(): RunHandle[] {
    return this.repo.runs({workflow: 'merge-train.yml', status: 'queued'})
  }

  private step(job: JobHandle, name: StepName, inputs: Record<string, string>): Promise<StepResult> {
    if (this.options.inMemory) return runStep(job, name, inputs, {sleep: ms => this.pass(ms)})
    const env = {
      NODE_OPTIONS: `--import ${new URL('preload.js', import.meta.url).href}`,
      BENCH_CLOCK_URL: `http://127.0.0.1:${(this.clockServer.address() as AddressInfo).port}`
    }
    return job.action(name, {inputs, env})
  }
}

export const apiRequests = (requests: LoggedRequest[]): LoggedRequest[] =>
  requests.filter(({kind}) => kind === 'rest' || kind === 'graphql')
