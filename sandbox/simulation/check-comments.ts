import type {LoggedRequest} from '../api/traffic.js'
import {nodeId} from '../core/shapes.js'
import type {PullHandle} from '../handles/issue.js'
import type {StepResult} from '../runner/machine.js'
import {LABEL} from './people.js'
import type {Site} from './site.js'
import type {Step} from './world.js'

const STATUS_MARKER = '<!-- merge-train {"kind":"status"} -->'
const WRITES_UNDER_LOW_QUOTA = 2

/** An entry in a step's `result` output, which is documented for bots. */
interface Shown {
  id: string
  slot?: number
  phase: string
}

interface Result {
  status: string
  line: Shown[]
  waiting: Shown[]
  problems: {message: string}[]
}

const headlineOf = (text: string): string => /^### .*/m.exec(text)?.[0] ?? ''
const saysGone = (text: string): boolean =>
  /Landed|Ejected|Left the train|(Not|No longer) in the train/.test(headlineOf(text))

function estimateIn(text: string): number | undefined {
  const [, day, time] = /land by about (\S+) (\S+) UTC/.exec(text) ?? []
  return day ? Date.parse(`${day}T${time}Z`) : undefined
}

const statusCommentOn = (pull: PullHandle): string | undefined =>
  pull.comments().findLast(({body}) => body.startsWith(STATUS_MARKER))?.body

/** Judges the status comments: each is true when it is written, and none is left saying that a pull request is queued. */
export class Comments {
  private readonly written = new WeakMap<Step, Map<number, string>>()

  constructor(private readonly site: Site) {}

  observe({kind, write, status, body, reply}: LoggedRequest, step: Step): void {
    // A `verdict` writes again and again while it waits. With a low quota, it leaves updates to the next tick.
    const quota = (name: string): number => Number(reply?.headers?.[`x-ratelimit-${name}`])
    if (step.name === 'verdict' && quota('remaining') < quota('limit') / 10) this.written.delete(step)
    if (kind !== 'graphql' || !write || status !== 200) return
    const edits = Object.values(
      (body.variables ?? {}) as Record<string, {id?: string; subjectId?: string; body?: string}>
    )
    for (const {id, subjectId, body: text} of edits) {
      if (!text?.startsWith(STATUS_MARKER)) continue
      const pull = this.site.repo
        .pulls()
        .find(
          each => nodeId('PR', each.model.id) === subjectId || each.comments().some(own => nodeId('IC', own.id) === id)
        )
      if (!pull) continue
      this.written.set(step, (this.written.get(step) ?? new Map<number, string>()).set(pull.number, text))
      this.checkEstimate(pull, text)
      const flaw = this.findFlaw(pull, text)
      if (flaw) this.site.world.violate('comment-untrue', `#${pull.number} ${flaw}: ${headlineOf(text)}`)
    }
  }

  /** What a step has written must agree with the train that it reports. */
  stepEnded(step: Step, {outputs, exitCode}: StepResult): void {
    if (exitCode !== 0) return
    const trains = Object.values(
      JSON.parse(outputs.bases ?? '{}') as Record<string, {result: Result; landable?: unknown}>
    )
    // A train that has failed reports no line, whatever it wrote before.
    if (trains.some(({result}) => result.status === 'error' || result.status === 'busy')) return
    // A `verdict` that finds something to land leaves it to `land` to show the train as it is now.
    if (step.name === 'verdict' && trains.some(({landable}) => String(landable) === 'true')) return
    const entries = trains.flatMap(({result}) => [...result.line, ...result.waiting])
    const problems = trains.flatMap(({result}) => result.problems)
    if (step.name === 'build-train' && problems.length === 0) this.checkStandingEstimates(step, entries)
    // A step that waits may fail to replace what it wrote earlier. It says so, and the next tick writes it.
    if (problems.some(({message}) => message.startsWith('Could not show the train'))) return
    for (const [number, text] of this.written.get(step) ?? []) {
      const shown = entries.find(({id}) => id === String(number))
      const place = /(\d+)\w\w in line/.exec(headlineOf(text))?.[1]
      // A step that waits writes several times. If it then fails to end a request, the next tick brings the comment up to date.
      if (!shown && problems.some(({message}) => message.startsWith(`Could not put ${number} out`))) continue
      const isWrong =
        saysGone(text) === (shown !== undefined) ||
        (place !== undefined && Number(place) !== shown?.slot) ||
        (headlineOf(text).includes('Passed') && shown?.phase !== 'ready')
      if (isWrong)
        this.site.world.violate('comment-untrue', `#${number} is ${shown?.phase ?? 'gone'}: ${headlineOf(text)}`)
    }
  }

  /** A tick takes down what had passed when it began, unless it had more to write than it may. */
  private checkStandingEstimates(step: Step, entries: readonly Shown[]): void {
    const {repo, world} = this.site
    if ((this.written.get(step)?.size ?? 0) >= WRITES_UNDER_LOW_QUOTA) return
    for (const {id} of entries) {
      const dueAtMs = estimateIn(statusCommentOn(repo.pull(Number(id))) ?? '') ?? Infinity
      if (dueAtMs < step.job.startedAt) world.violate('estimate-past', `#${id} still shows a time that has passed`)
    }
  }

  private checkEstimate({number}: PullHandle, text: string): void {
    const {world, ci} = this.site
    const dueAtMs = estimateIn(text)
    if (dueAtMs === undefined) return
    if (dueAtMs <= world.nowMs) world.violate('estimate-past', `#${number} was given a time that has passed`)
    if (!ci.outcomes.some(({isGreen}) => isGreen)) world.violate('estimate-unfounded', `#${number}: no run has passed`)
    if (/\[(failed|a failure|gave no result)\]|has failed|On hold/.test(text))
      world.violate('estimate-unfounded', `#${number} is failing or held`)
  }

  private findFlaw(pull: PullHandle, text: string): string | undefined {
    const {repo} = this.site
    if (headlineOf(text).includes('Landed') && !this.hasLanded(pull)) return 'has not landed'
    if (/Queued|Being tested|Passed/.test(headlineOf(text)) && /\[(failed|a failure)\]|has failed/.test(text))
      return 'has a failed gate'
    for (const [, id, number] of text.matchAll(
      /\[(?:passed|failed)\]\([^)]*\/actions\/runs\/(\d+)\/attempts\/(\d+)\)/g
    )) {
      const attempt = repo.model.runs.find(run => run.id === Number(id))?.attempts[Number(number) - 1]
      if (attempt && !attempt.jobs.some(({status}) => status === 'completed')) return `has no result from run ${id}`
    }
    return undefined
  }

  /** GitHub takes a moment to show a pull request as merged after a push to its base, and never does if it has moved on. */
  private hasLanded(pull: PullHandle): boolean {
    const {repo, people, checker} = this.site
    const heads = [...(people.changes.find(change => change.pull.number === pull.number)?.heads.keys() ?? [])]
    if (pull.state === 'merged' || heads.some(head => checker.landings.landed.has(head))) return true
    return repo.model.git.isAncestor(pull.headSha, repo.sha(pull.base))
  }

  /** The pull requests that are out of the train, and whose last status comment does not say so. */
  outstanding(): string[] {
    return this.site.people.changes.flatMap(({pull}) => {
      const last = statusCommentOn(pull)
      const isOut = pull.state !== 'open' || !pull.labels.includes(LABEL)
      return last && isOut && !saysGone(last) ? `comment-left: #${pull.number}: ${headlineOf(last)}` : []
    })
  }
}
