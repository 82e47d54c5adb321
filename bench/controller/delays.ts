/** Measures how long the steps take to act on a request, a failed job, a red run and a green run. */
import type {JobOutcome} from '../luck.js'
import {MINUTE_MS} from '../workloads.js'
import {watchMerges, watchStarts, withJobs, type Execution} from './ci.js'
import {Rig, type RigOptions} from './rig.js'
import {Timeline} from './timeline.js'

const JOBS = 4
/** Each has its events at other points of the train's polling cycle. */
const TRIALS = 4
/** Between two events of a trial, which leaves the train time to come to rest. */
const gapMs = (trial: number): number => 1.5 * MINUTE_MS + trial * 10_300

const PASSED: JobOutcome = {lengthMs: 0, failsSetup: false, tests: []}
const FAILED: JobOutcome = {...PASSED, tests: [{name: 'sums', isLogged: true}]}

function finish(execution: Execution | undefined, jobs: number[], outcome: JobOutcome): void {
  for (const job of jobs)
    if (execution?.isLive && execution.jobs.includes(job)) execution.finishJob(job, outcome, ['sums'])
}

/** By name, the time from an event of the script to the first start or merge that follows it. */
async function playTrial(rig: Rig, inMemory: boolean, trial: number): Promise<Map<string, number>> {
  const timeline = new Timeline(rig, inMemory)
  const delays = new Map<string, number>()
  const executions: Execution[] = []
  let awaited: {sinceMs: number; start?: string; merge?: string} = {sinceMs: 0}
  const note = (name: string | undefined): void => {
    if (name && !delays.has(name)) delays.set(name, timeline.nowMs - awaited.sinceMs)
  }
  const ask = (): void => {
    rig.ask()
    timeline.wake()
  }
  const holding = (entries: number): Execution | undefined =>
    executions.findLast(({run}) => rig.repo.pulls().filter(pull => holds(run.sha, pull.headSha)).length === entries)
  const holds = (commit: string, head: string): boolean =>
    commit === head || rig.repo.model.git.commit(commit).parents.some(parent => holds(parent, head))
  const script: {start?: string; merge?: string; act: () => void}[] = [
    {start: 'requestToStartWhenIdle', act: ask},
    {start: 'requestToStart', act: ask},
    // Two prefixes may run at once, so the third has to wait for room.
    {act: ask},
    {start: 'greenToNextStart', merge: 'greenToMerge', act: () => finish(holding(1), [0, 1, 2, 3], PASSED)},
    {act: () => finish(holding(2), [0, 1, 2], PASSED)},
    {start: 'redRunToStart', act: () => finish(holding(2), [3], FAILED)},
    {act: () => finish(holding(2), [0, 1, 2, 3], PASSED)},
    {act: () => finish(holding(3), [0, 1, 2, 3], PASSED)},
    {act: ask},
    {start: 'failedJobToStart', act: () => finish(holding(4), [0], FAILED)},
    // The runs are left as they are, so the requests are withdrawn.
    {act: () => rig.repo.pulls().forEach(pull => pull.state === 'open' && pull.unlabel('merge-train'))}
  ]
  let played = 0
  for (const [index, {start, merge, act}] of script.entries())
    timeline.after(index * gapMs(trial), () => {
      awaited = {sinceMs: timeline.nowMs, start, merge}
      played++
      act()
    })
  watchStarts(rig, JOBS, execution => {
    executions.push(execution)
    note(awaited.start)
  })
  watchMerges(rig, () => note(awaited.merge))
  await timeline.play(() => played === script.length)
  const missed = script.flatMap(({start, merge}) => [start, merge]).find(name => name && !delays.has(name))
  if (missed) throw new Error(`The train did nothing by which ${missed} could be measured.`)
  return delays
}

/** In seconds: the mean, the least and the most. */
export async function delays({inMemory}: Pick<RigOptions, 'inMemory'>): Promise<object> {
  const seconds = new Map<string, number[]>()
  for (let trial = 0; trial < TRIALS; trial++) {
    const options = {inMemory, files: 100, ...withJobs(JOBS, {'max-prefixes': 2})}
    for (const [name, ms] of await Rig.use(options, rig => playTrial(rig, inMemory, trial)))
      seconds.set(name, [...(seconds.get(name) ?? []), ms / 1000])
  }
  const figures = (values: number[]): object => {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length
    return {mean: Math.round(mean), least: Math.round(Math.min(...values)), most: Math.round(Math.max(...values))}
  }
  return Object.fromEntries([...seconds].map(([name, values]) => [name, figures(values)]))
}
