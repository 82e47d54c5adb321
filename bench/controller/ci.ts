/** The benchmark's CI on the stand-in: a workflow of parallel jobs, each of which leaves a JUnit report. */
import type {RunHandle} from '../../sandbox/index.js'
import {hasFailed, type JobOutcome} from '../luck.js'
import {workflow, type Rig, type RigOptions} from './rig.js'

const nameOf = (job: number): string => `job-${job}`

/** The options for a repository with this CI. */
export function withJobs(count: number, policy: object): Pick<RigOptions, 'policy' | 'extraFiles' | 'hasVirtualClock'> {
  const steps = (job: number): object[] => [
    {name: 'Set up', run: 'true'},
    {name: 'Test', run: 'true'},
    {uses: 'actions/upload-artifact@v4', if: 'always()', with: {name: `junit-${job}`, path: 'report.xml'}}
  ]
  const jobs = Array.from({length: count}, (_, job): [string, object] => [nameOf(job), {steps: steps(job)}])
  return {
    policy: {gates: {test: {workflow: 'ci.yml', artifacts: 'junit-*'}}, ...policy},
    extraFiles: {'.github/workflows/ci.yml': workflow(Object.fromEntries(jobs))},
    hasVirtualClock: true
  }
}

/** One attempt of a run. A rerun executes only the jobs that have not passed. */
export class Execution {
  readonly jobs: number[]
  readonly attempt: number

  constructor(
    readonly run: RunHandle,
    jobCount: number
  ) {
    const isKept = (job: number): boolean =>
      run.jobs.some(({name, status}) => name === nameOf(job) && status === 'completed')
    this.attempt = run.attempt
    this.jobs = Array.from({length: jobCount}, (_, job) => job).filter(job => !isKept(job))
    for (const job of this.jobs) run.startJob({name: nameOf(job)})
  }

  get isLive(): boolean {
    return this.run.attempt === this.attempt && this.run.status !== 'completed'
  }

  /** Ends a job, and with the last one the run. `tests` are all that the job has. */
  finishJob(job: number, outcome: JobOutcome, tests: Iterable<string>): void {
    const {run} = this
    const failed = outcome.tests.map(({name}) => name)
    const cases = [...new Set([...tests, ...failed])].map(
      name => `<testcase name="${name}">${failed.includes(name) ? '<failure message="It broke."/>' : ''}</testcase>`
    )
    const conclusion = hasFailed(outcome) ? 'failure' : 'success'
    run.finishJob({
      name: nameOf(job),
      conclusion,
      steps: [
        {name: 'Set up', conclusion: outcome.failsSetup ? 'failure' : 'success'},
        {name: 'Test', conclusion: outcome.failsSetup ? 'skipped' : conclusion}
      ],
      artifacts: outcome.failsSetup
        ? {}
        : {[`junit-${job}`]: {'report.xml': `<testsuite>${cases.join('')}</testsuite>`}}
    })
    if (run.jobs.every(({status}) => status === 'completed')) run.finish({jobs: []})
  }
}

/** Calls `onStart` as soon as the train has dispatched or rerun a gate. */
export function watchStarts(rig: Rig, jobCount: number, onStart: (execution: Execution) => void): void {
  const after = (): void => {
    for (const run of rig.gateRuns()) if (run.status === 'queued') onStart(new Execution(run, jobCount))
  }
  rig.github.intercept(({route}) => /\/(dispatches|rerun-failed-jobs|rerun)$/.test(route), {times: Infinity, after})
}

/** Calls `onMerge` with the number of each pull request as it is merged. */
export function watchMerges(rig: Rig, onMerge: (number: number) => void): void {
  rig.github.intercept('PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge', {
    times: Infinity,
    after: ({status, path}) => status === 200 && onMerge(Number(path.split('/').at(-2)))
  })
}
