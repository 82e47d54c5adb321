import {isTranscribing} from '../api/transcript.js'
import type {LoggedRequest} from '../api/traffic.js'
import {LAGS} from '../core/lags.js'
import type {Job} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import type {GitHub} from '../handles/github.js'
import {Agenda, MINUTE, type Task} from './agenda.js'
import {memoryGitHub, type StepName} from './engine.js'
import {Random} from './random.js'
import type {Site} from './site.js'

/** One of the three actions, while it runs. */
export interface Step {
  name: StepName
  site: Site
  job: Job
  task: Task
  kill(): void
  /** Does what the step would do by a timer. */
  onTimer?: () => Promise<void>
}

export interface Violation {
  seed: number
  rule: string
  detail: string
}

export interface Mode {
  /** Inject these kinds of fault in every seed, and no others. */
  faults?: RegExp
  /** Delete the state's artifacts before every tick. The train then forgets its runs, so only safety is checked. */
  loseState?: boolean
  /** The kind of gate in every seed. */
  gates?: 'workflow' | 'branch' | 'draft'
}

/** All that one seed plays out: a GitHub, its repositories, and the time. */
export class World {
  readonly github: GitHub
  readonly agenda: Agenda
  readonly random: Random
  readonly sites: Site[] = []
  /** How often each kind was injected. */
  readonly faults: Record<string, number> = {}
  readonly violations: Violation[] = []
  /** What happened, a line each. Equal seeds give equal traces. */
  readonly trace: string[] = []
  /** Each is told of every request of a step, once it has had its effect. */
  readonly observers: ((request: LoggedRequest, step: Step) => void)[] = []
  /** What can go wrong at any moment. They strike at random times, and just before the train's calls. */
  readonly upsets: (() => void)[] = []
  /** Run once, when the faults stop. */
  readonly healers: (() => void)[] = []
  readonly faultsForMs: number
  /** The step that is running now. */
  step?: Step
  isHealed = false
  private readonly startMs: number
  private readonly enabled = new Map<string, boolean>()
  private moments = 0

  constructor(
    readonly seed: number,
    readonly mode: Mode = {}
  ) {
    this.github = memoryGitHub({seed})
    // Replies that are to be judged by GitHub's description must be whole.
    this.github.quirks.terse = !isTranscribing()
    Object.assign(this.github.quirks, LAGS)
    this.agenda = new Agenda(this.github.clock)
    this.random = new Random(String(seed))
    this.startMs = this.nowMs
    this.faultsForMs = this.random.between(6, 14) * MINUTE
  }

  get nowMs(): number {
    return this.github.clock.now()
  }

  /** Orders what the clock cannot tell apart. */
  moment(): number {
    return ++this.moments
  }

  note(line: string): void {
    this.trace.push(`${new Date(this.nowMs - this.startMs).toISOString().slice(11, 21)} ${line}`)
  }

  violate(rule: string, detail: string): void {
    this.note(`VIOLATION ${rule}: ${detail}`)
    this.violations.push({seed: this.seed, rule, detail})
  }

  /** Each seed has its own half of the kinds, since with all at once the train would seldom get far. */
  suffers(kind: string): boolean {
    if (!this.enabled.has(kind))
      this.enabled.set(kind, this.mode.faults?.test(kind) ?? new Random(`${this.seed} ${kind}`).chance(0.5))
    return !this.isHealed && this.enabled.get(kind) === true
  }

  /** Decides whether a fault of this kind happens now, and counts it. */
  strikes(kind: string, probability = 1): boolean {
    if (!this.suffers(kind) || !this.random.chance(probability)) return false
    this.count(kind)
    return true
  }

  /** Adds an upset. It returns what it did, or nothing if it had no target. */
  upset(kind: string, act: () => string | undefined | false): void {
    if (!this.suffers(kind)) return
    this.upsets.push(() => {
      const what = this.isHealed ? undefined : this.tryTo(act)
      if (what) this.count(kind, what)
    })
  }

  /** People try things that GitHub refuses. */
  tryTo<T>(act: () => T): T | undefined {
    try {
      return act()
    } catch (error) {
      if (error instanceof Refusal) return undefined
      throw error
    }
  }

  /** At a random time while faults last. */
  sometime(act: () => void): void {
    this.agenda.after(this.random.between(0, this.faultsForMs - MINUTE), act)
  }

  every(periodMs: number, act: () => void): void {
    this.agenda.after(periodMs, () => {
      act()
      this.every(periodMs, act)
    })
  }

  count(kind: string, what = ''): void {
    this.faults[kind] = (this.faults[kind] ?? 0) + 1
    this.note(`FAULT ${kind} ${what}`)
  }
}
