import type {LoggedRequest} from '../api/traffic.js'
import type {StepResult} from '../runner/machine.js'
import {Comments} from './check-comments.js'
import {Costs} from './check-cost.js'
import {Landings} from './check-landings.js'
import {checkOutcome} from './check-outcomes.js'
import {LABEL} from './people.js'
import {CONTROLLER} from './plan.js'
import type {Site} from './site.js'
import type {Step} from './world.js'

/** When a step last read something, provided that it has made no write since but those that a landing consists of. */
export interface Reading {
  moment: number
  atMs: number
}

export interface Readings {
  pulls?: Reading
  /** By number, the pull requests that it has asked for since it last listed them. A push lands several, read in turn. */
  byNumber?: Record<number, Reading>
  refs?: Reading
  /** The landing is a background merge, which comes whatever the train has done since it asked. */
  isLate?: boolean
}

/** Only these queries show a pull request's labels, head and latest comments. */
const readsRequests = ({body}: LoggedRequest): boolean => /query (Snapshot|Pulls)\(/.test(String(body.query))
/** The numbers that a query asks for. A list has none. */
const numbersIn = ({body}: LoggedRequest): number[] =>
  Object.entries(body.variables ?? {}).flatMap(([name, value]) => (/^p\d+$/.test(name) ? Number(value) : []))
const isRetargetNotice = ({body}: LoggedRequest): boolean => String(body.body).includes('{"kind":"retarget"')

/**
 * Judges the train from outside. It knows what people asked for and what the runners found, and sees what happens on
 * GitHub. It imports nothing of the product, and never opens its state.
 */
export class Checker {
  readonly landings: Landings
  readonly costs: Costs
  /** Each names what the train has yet to do, or returns nothing. All must come to nothing once faults stop. */
  readonly debts: (() => string | undefined | false)[] = []
  private readonly comments: Comments
  private readonly readings = new WeakMap<Step, Readings>()
  private readonly silentUntilMs = new WeakMap<Step, number>()
  private readonly dispatched = new Set<unknown>()

  constructor(private readonly site: Site) {
    this.landings = new Landings(site)
    this.comments = new Comments(site)
    this.costs = new Costs(site)
    site.world.observers.push((request, step) => step.site === site && this.observe(request, step))
    site.controller.listeners.push((step, result) => this.stepEnded(step, result))
  }

  /** What is unfinished or left over. */
  outstanding(): string[] {
    const {repo, people} = this.site
    const debts = [...this.landings.outstanding(), ...this.debts.flatMap(debt => debt() || [])]
    debts.push(...this.comments.outstanding())
    for (const change of people.changes) {
      const {pull} = change
      const status = pull.statuses()[LABEL]?.state
      if (people.standing(change)) debts.push(`liveness: #${pull.number} has neither landed nor been ejected`)
      if (pull.state !== 'open' || pull.base === 'elsewhere') continue
      if (pull.labels.includes(LABEL)) debts.push(`label-left: #${pull.number} keeps its label`)
      if (status === 'pending') debts.push(`status-left: #${pull.number} is still pending`)
    }
    for (const {pull, heads} of people.changes) {
      const passes = [...heads.keys()].some(
        head => repo.statuses(head)[LABEL]?.state === 'success' && !this.landings.landed.has(head)
      )
      if (passes && pull.state !== 'merged') debts.push(`success-left: #${pull.number} could be merged past the train`)
    }
    for (const ref of Object.keys(repo.refs('refs/heads/train-prefix/'))) debts.push(`ref-left: ${ref}`)
    for (const run of repo.runs({status: 'active'}))
      debts.push(`${run.workflow === CONTROLLER ? 'still-ticking' : 'run-left'}: ${run.branch}`)
    return debts
  }

  private observe(request: LoggedRequest, step: Step): void {
    const {world} = this.site
    const readings = this.readings.get(step) ?? {}
    this.landings.observe(step, readings)
    checkOutcome(this.site, request)
    this.comments.observe(request, step)
    this.checkManners(request, step)
    const now = {moment: world.moment(), atMs: world.nowMs}
    const isPartOfLanding = /\/statuses\/|^PATCH .*\/pulls\//.test(request.route) || isRetargetNotice(request)
    if (request.write) this.readings.set(step, isPartOfLanding ? readings : {})
    else if (request.kind === 'graphql' && request.status === 200 && readsRequests(request)) {
      const looks = numbersIn(request).map(number => [number, now] as const)
      const byNumber = looks.length > 0 ? {...readings.byNumber, ...Object.fromEntries(looks)} : undefined
      this.readings.set(step, {...readings, pulls: now, byNumber})
    } else if (request.route === 'git refs') this.readings.set(step, {...readings, refs: now})
  }

  private checkManners({kind, route, body, reply}: LoggedRequest, step: Step): void {
    const {world} = this.site
    if (kind !== 'rest' && kind !== 'graphql') return
    if (world.nowMs < (this.silentUntilMs.get(step) ?? 0)) world.violate('retry-after', `${route} came too soon`)
    const waitS = Number(reply?.headers?.['retry-after'] ?? (reply?.status === 429 ? 60 : 0))
    this.silentUntilMs.set(step, world.nowMs + waitS * 1000)
    if (!route.endsWith('/dispatches') || !String(body.ref).startsWith('train-prefix/') || reply?.status !== 200) return
    if (this.dispatched.has(body.ref)) world.violate('write-repeated', `${String(body.ref)} was dispatched twice`)
    this.dispatched.add(body.ref)
  }

  private stepEnded(step: Step, result: StepResult): void {
    const {log, summary, outputs, exitCode} = result
    this.comments.stepEnded(step, result)
    const {world} = this.site
    if (log.includes('[unexpected]')) world.violate('crash', log.slice(log.indexOf('[unexpected]')).slice(0, 200))
    if ([log, summary, outputs.result].some(text => text?.includes(step.job.token?.value ?? '\0')))
      world.violate('token-shown', `${step.name} printed its token`)
    // No fault of the simulation is a mistake in the setup, so none may be reported as one.
    const code = /::error::\[([\w-]+)\]/.exec(log)?.[1] ?? ''
    if (
      (exitCode === 1 || code) &&
      !/^(github-unavailable|rate-limited|git-failed|state-save-failed|step-skipped|unexpected)$/.test(code)
    )
      world.violate('wrong-error', log.slice(log.indexOf('::error::')).slice(0, 200))
  }
}
