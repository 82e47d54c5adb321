import {describeEvent, plainQuote} from '../../src/messages/events.js'
import {explain} from '../../src/messages/reasons.js'
import type {Board, EntryStatus, TrainEvent} from '../../src/state/schema.js'
import {subjectOf} from '../core/git.js'
import type {PullHandle, RepoHandle} from '../index.js'
import type {Line, Screen, Style} from './screen.js'

/** The `result` output of an action. */
export interface Result extends Board {
  step: string
  status: string
  /** Of the tick so far. */
  events: TrainEvent[]
}

const EVENT_STYLES: Partial<Record<TrainEvent['type'], Style>> = {landed: 'green', ejected: 'red', flake: 'yellow'}
const PHASE_STYLES: Partial<Record<EntryStatus['phase'], Style>> = {testing: 'cyan', suspect: 'yellow', ready: 'green'}

const named = (pull: PullHandle): string => `#${pull.number} ${pull.model.title}`

/** Shows what the actions say, and what the stand-in holds. It knows nothing of how the story should go. */
export class View {
  private readonly events: TrainEvent[] = []
  private board: Board = {line: [], waiting: []}
  private toldOfTick = 0

  constructor(
    private readonly screen: Screen,
    private readonly repo: RepoHandle
  ) {}

  introduce(): void {
    this.screen.print(`merge-train on ${this.repo.model.fullName}`, 'bold')
    this.screen.print('The real actions, real git and real tests, against a GitHub stand-in on this machine.\n', 'dim')
    for (const pull of this.repo.pulls()) this.screen.print(`  ${named(pull)}`)
  }

  beginTick(number: number): void {
    this.toldOfTick = 0
    this.screen.print(`\nTick ${number}`, 'bold')
    this.busy('The train takes a tick')
  }

  take(result: Result): void {
    for (const event of result.events.slice(this.toldOfTick)) {
      this.events.push(event)
      this.screen.print(`  ${result.step.padEnd(12)} ${describeEvent(event)}`, EVENT_STYLES[event.type])
    }
    this.toldOfTick = Math.max(this.toldOfTick, result.events.length)
    this.board = result
    this.busy('The train takes a tick')
  }

  busy(activity: string): void {
    const width = Math.max(...this.repo.pulls().map(pull => named(pull).length))
    const rows = this.repo.pulls().map((pull): Line => {
      const {text, style} = this.stateOf(pull)
      return {text: `  ${named(pull).padEnd(width)}  ${text}`, style}
    })
    this.screen.show([{text: ''}, {text: `${activity}...`, style: 'dim'}, ...rows])
  }

  conclude(): void {
    const {repo} = this
    this.screen.show([])
    const merged = repo.pulls().filter(pull => pull.state === 'merged')
    this.section('Landed', 'green', merged.map(named))
    const ejections = this.eventsOf('ejected').flatMap(({id, reason, cases = []}) => [
      named(repo.pull(Number(id))),
      ...(reason ? [`   ${explain(reason, plainQuote).why}`] : []),
      ...cases.map(name => `   Failed: ${name}`)
    ])
    this.section('Ejected', 'red', ejections)
    this.section('Flaky', 'yellow', [...new Set(this.eventsOf('flake').flatMap(({cases = []}) => cases))])
    const log = repo.log().map(({sha, message}) => `${sha.slice(0, 7)} ${subjectOf(message)}`)
    this.section(`The log of ${repo.settings.defaultBranch}`, 'bold', log)
  }

  private eventsOf(type: TrainEvent['type']): TrainEvent[] {
    return this.events.filter(event => event.type === type)
  }

  private section(title: string, style: Style, lines: string[]): void {
    this.screen.print(`\n${title}`, style)
    for (const line of lines.length > 0 ? lines : ['nothing']) this.screen.print(`  ${line}`)
  }

  private stateOf(pull: PullHandle): Line {
    const isIt = ({id}: {id?: string}): boolean => id === String(pull.number)
    if (pull.state === 'merged') return {text: 'landed', style: 'green'}
    const ejection = this.eventsOf('ejected').find(isIt)
    if (ejection) return {text: `ejected: ${ejection.reason?.code}`, style: 'red'}
    const standing = [...this.board.line, ...this.board.waiting].find(isIt)
    if (!standing) return {text: 'labelled', style: 'dim'}
    const {slot, phase, reason} = standing
    const text = `${slot ? `place ${slot}, ` : ''}${phase}${reason ? `: ${reason.code}` : ''}`
    return {text, style: PHASE_STYLES[phase]}
  }
}
