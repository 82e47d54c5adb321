/** Plays the benchmark's world through the real steps: the same changes, job times, flakes, defects and outages. */
import type {LoggedRequest, PullHandle} from '../../sandbox/index.js'
import {Luck} from '../luck.js'
import {arrivals, CHRONIC_TESTS, MINUTE_MS, type Change, type Workload} from '../workloads.js'
import {watchMerges, watchStarts, withJobs, type Execution} from './ci.js'
import {Rig} from './rig.js'
import {Timeline} from './timeline.js'

/** As in the benchmark, a good change that was ejected is asked for again after this long. */
const RETURN_MS = 30 * MINUTE_MS
/** A train that has work left this long after the last arrival is stuck. */
const OVERTIME_MS = 24 * 60 * MINUTE_MS

export interface Play {
  workload: Workload
  verify: 'each' | 'batch'
  seed: number
  prs: number
}

export interface Played {
  /** Of the good changes. */
  waitsMs: number[]
  landed: number
  wronglyEjected: number
  runs: number
  ticks: number
  wakeJobs: number
  /** Those that count against a rate limit. */
  requests: Pick<LoggedRequest, 'route' | 'points'>[]
  /** From a request that finds room for a run, to the start of the first run that holds it. */
  startDelaysMs: number[]
  /** From the end of the latest green run to each merge. */
  landDelaysMs: number[]
}

/** A change that has arrived and is neither merged nor out for good. */
interface Open {
  change: Change
  pull: PullHandle
  isQueued: boolean
  /** Until a run holds it, if there was room for one. */
  askedAtMs?: number
}

class Player {
  private readonly played: Played = {
    ...{landed: 0, wronglyEjected: 0, runs: 0, ticks: 0, wakeJobs: 0},
    ...{waitsMs: [], requests: [], startDelaysMs: [], landDelaysMs: []}
  }
  private readonly timeline: Timeline
  private readonly startMs: number
  private readonly changes: Change[]
  private readonly luck: Luck
  /** By number. */
  private readonly open = new Map<number, Open>()
  /** By job. Every run executes them all. */
  private readonly tests: Set<string>[]
  private greenAtMs = 0
  private arrived = 0

  constructor(
    private readonly rig: Rig,
    private readonly play: Play
  ) {
    const {workload, seed, prs} = play
    this.timeline = new Timeline(rig, true)
    this.startMs = this.timeline.nowMs
    this.changes = arrivals(workload, seed, prs)
    this.luck = new Luck(workload, seed, this.changes.at(-1)?.arrivesAtMs ?? 0)
    this.tests = workload.jobs.map((_, job) => {
      const chronic = Array.from({length: CHRONIC_TESTS}, (_, rank) => `chronic 0.${job}.${rank}`)
      const lasting = [...this.luck.outages, ...this.changes.flatMap(({defect}) => defect ?? [])]
      const others = lasting.flatMap(each => (each.job === job && each.fault.kind === 'new' ? each.fault.name : []))
      return new Set([...chronic, ...others])
    })
  }

  async run(): Promise<Played> {
    const {rig, timeline, changes, open} = this
    for (const change of changes) timeline.after(change.arrivesAtMs, () => this.arrive(change))
    watchStarts(rig, this.tests.length, execution => this.execute(execution))
    watchMerges(rig, number => this.noteMerge(number))
    rig.github.intercept(({method}) => method === 'DELETE', {times: Infinity, after: () => this.noteEjections()})
    await timeline.play(
      () => this.arrived === changes.length && open.size === 0,
      () => this.afterTick()
    )
    return {...this.played, ticks: timeline.ticks, wakeJobs: timeline.wakeJobs}
  }

  private arrive(change: Change): void {
    const files = {[`changes/${change.id}`]: String(change.mark)}
    const pull = this.rig.repo.openPull({head: `change-${change.id}`, title: `Change ${change.id}`, files})
    const open = {change, pull, isQueued: false}
    this.open.set(pull.number, open)
    this.arrived++
    this.ask(open)
  }

  private ask(open: Open): void {
    const hasRoom = this.rig.gateRuns().length < this.play.workload.atOnce
    Object.assign(open, {isQueued: true, askedAtMs: hasRoom ? this.timeline.nowMs : undefined})
    open.pull.label('merge-train')
    this.timeline.wake()
  }

  private execute(execution: Execution): void {
    const {rig, timeline, played} = this
    const {sha} = execution.run
    const paths = new Set(rig.repo.paths(sha))
    const isHeld = ({id}: Change): boolean => paths.has(`changes/${id}`)
    const held = [...this.open.values()].filter(({change}) => isHeld(change))
    for (const open of held) {
      if (open.askedAtMs !== undefined) played.startDelaysMs.push(timeline.nowMs - open.askedAtMs)
      open.askedAtMs = undefined
    }
    played.runs++
    const order = {
      changes: held.map(({change}) => change),
      last: this.lastIn(sha, held)?.change,
      tree: this.changes.filter(isHeld).reduce((sum, {mark}) => sum + mark, 0),
      gate: 0,
      startsAtMs: timeline.nowMs - this.startMs
    }
    for (const job of execution.jobs) {
      const outcome = this.luck.draw({...order, job})
      const tests = this.tests[job] as Set<string>
      for (const {name} of outcome.tests) tests.add(name)
      timeline.after(outcome.lengthMs, () => {
        if (!execution.isLive) return
        execution.finishJob(job, outcome, tests)
        if (execution.run.conclusion === 'success') this.greenAtMs = timeline.nowMs
      })
    }
  }

  /** The last entry of a prefix is the one whose head its commit's last parents lead to. */
  private lastIn(sha: string, held: readonly Open[]): Open | undefined {
    const {git} = this.rig.repo.model
    for (let commit: string | undefined = sha; commit; commit = git.commit(commit).parents.at(-1)) {
      const last = held.find(({pull}) => pull.headSha === commit)
      if (last) return last
    }
    return held.at(-1)
  }

  private noteMerge(number: number): void {
    const {played, timeline} = this
    const {change} = this.open.get(number) as Open
    this.open.delete(number)
    played.landed++
    played.landDelaysMs.push(timeline.nowMs - this.greenAtMs)
    if (!change.defect) played.waitsMs.push(timeline.nowMs - this.startMs - change.arrivesAtMs)
  }

  private noteEjections(): void {
    for (const [number, open] of this.open) {
      if (!open.isQueued || open.pull.labels.length > 0) continue
      open.isQueued = false
      if (open.change.defect) this.open.delete(number)
      else {
        this.played.wronglyEjected++
        this.timeline.after(RETURN_MS, () => this.ask(open))
      }
    }
  }

  private afterTick(): void {
    const {rig, timeline, open} = this
    // The log holds every reply, which is too much to keep.
    for (const {counted, route, points} of rig.github.requests.splice(0))
      if (counted) this.played.requests.push({route, points})
    // Listing runs is most of the stand-in's work, so it forgets those that the train will not ask for again.
    const {model} = rig.repo
    const refs = model.git.refs()
    model.runs = model.runs.filter(
      ({latest, headBranch}) =>
        latest.status !== 'completed' ||
        (headBranch.startsWith('train-prefix/') && refs.has(`refs/heads/${headBranch}`))
    )
    if (timeline.nowMs > this.startMs + (this.changes.at(-1)?.arrivesAtMs ?? 0) + OVERTIME_MS)
      throw new Error(`The train is stuck, with the pull requests ${[...open.keys()].join(', ')} open.`)
  }
}

/** The steps run in memory, since the bundles would take hours. */
export function playWorld(play: Play): Promise<Played> {
  const {workload, verify} = play
  const setup = withJobs(workload.jobs.length, {verify, 'max-prefixes': workload.atOnce})
  return Rig.use({inMemory: true, files: 1, ...setup}, rig => new Player(rig, play).run())
}
