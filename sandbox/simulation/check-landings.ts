import {commitsBetween} from '../core/git.js'
import type {Activity} from '../core/model.js'
import {SECOND} from './agenda.js'
import type {Reading, Readings} from './checker.js'
import {contentFor, failuresIn} from './content.js'
import {isTrain} from './logins.js'
import {AUTO_LABEL, LABEL, type Change, type Wish} from './people.js'
import type {GatePlan} from './plan.js'
import type {Site} from './site.js'
import type {Step} from './world.js'

export const FREEZE_LABEL = 'merge-train-freeze'
/** GitHub's merge guards the head and nothing else. A race is excused only for this long after the train has looked. */
const RACE_MS = 45 * SECOND

/** Checks every move of the base by the train: only tested and sound trees, only heads that were asked for, and none twice. */
export class Landings {
  count = 0
  private seen = 0
  private movedAt = 0
  private movedByOthersAt = 0
  /** By head: the commit that it landed as. */
  readonly landed = new Map<string, string>()
  /** An untested tree that a race has put on the base, and the freezes that had been lifted by then. */
  private race?: {commit: string; lifted: number}
  /** The base, while it is in the middle of a span. */
  private midSpan?: string
  /** The base before that span. */
  private spanStart = ''

  constructor(private readonly site: Site) {}

  /** Called after every event, and with the step after each of its requests. */
  observe(step?: Step, readings: Readings = {}): void {
    const {repo, world} = this.site
    for (const move of repo.model.activity.slice(this.seen)) {
      if (move.ref === 'refs/heads/elsewhere' && isTrain(move.actor.login)) this.checkAstray(move, readings)
      if (move.ref !== 'refs/heads/main') continue
      if (isTrain(move.actor.login)) this.check(move, readings)
      else [this.movedByOthersAt, this.midSpan] = [world.moment(), undefined]
      this.movedAt = world.moment()
      if (step && move.type === 'force_push') world.violate('base-rewritten', move.after)
    }
    this.seen = repo.model.activity.length
  }

  /** An untested tree that a race has put on the base, if no freeze has followed. */
  unfrozenRaces(): string[] {
    const {race} = this
    return race && this.lifted() === race.lifted ? [`race-unnoticed: ${race.commit} brought no freeze`] : []
  }

  outstanding(): string[] {
    const {plan, ci} = this.site
    const {midSpan} = this
    const judged = ci.outcomes.filter(({isGreen, failedAtMs}) => isGreen || failedAtMs !== undefined)
    const isGated = (commit: string) => (gate: GatePlan) =>
      judged.some(trial => contentFor(this.site, trial.gate, trial.commit) === contentFor(this.site, gate, commit))
    return [
      ...this.unfrozenRaces(),
      ...(midSpan && !plan.gates.every(isGated(midSpan)) ? [`base-not-gated: a span stopped at ${midSpan}`] : [])
    ]
  }

  private lifted(): number {
    return this.site.repo.issues().filter(({labels, state}) => labels.includes(FREEZE_LABEL) && state === 'closed')
      .length
  }

  private isFresh(reading: Reading | undefined): reading is Reading {
    return reading !== undefined && this.site.world.nowMs - reading.atMs <= RACE_MS
  }

  private isRace(moment: number | undefined, reading: Reading | undefined): boolean {
    return this.isFresh(reading) && (moment ?? 0) > reading.moment
  }

  /** Whether the label that a wish lost was back on, and GitHub's timeline showed neither event at the last look. */
  private isUnseen({pull}: Change, wish: Wish, reading: Reading | undefined): boolean {
    const name = wish.request ? AUTO_LABEL : LABEL
    const [ended, last] = pull.model.events
      .filter(({id, label}) => label?.name === name && id > (wish.id ?? 0))
      .slice(-2)
    if (!reading || ended?.event !== 'unlabeled' || last?.event !== 'labeled') return false
    return reading.atMs - ended.writtenAtMs < this.site.world.github.quirks.labelEventLagMs
  }

  private check({before, after}: Activity, readings: Readings): void {
    const {repo, world, people, plan} = this.site
    const {git} = repo.model
    const spanStart = this.midSpan ? this.spanStart : before
    if (!readings.isLate) {
      if (this.unfrozenRaces().length > 0) world.violate('landed-while-frozen', after)
      this.race = undefined
    }
    for (const change of people.changes) {
      const isNew = (head: string): boolean => git.isAncestor(head, after) && !git.isAncestor(head, before)
      const head = change.pull.mergeSha === after ? change.pull.headSha : [...change.heads.keys()].findLast(isNew)
      if (head) this.checkWanted(change, head, after, readings)
    }
    // Where the base is pushed, each commit on the way is the tree after one pull request.
    const log = repo.log(after).map(({sha}) => sha)
    const stops = plan.landVia === 'push' && plan.verify === 'each' ? log.slice(0, log.indexOf(before)) : [after]
    for (const commit of stops) this.checkTested(commit, readings)
    // A run that selected its tests may have passed this tree, though the train lands it only on the way to another.
    if (plan.landVia === 'api' && plan.verify === 'batch' && !this.race && this.breaks(after, spanStart).length > 0)
      if (this.leadsTo(end => this.isGreen(end) && this.breaks(end, spanStart).length === 0, after))
        this.midSpan = after
    if (!this.race && !this.midSpan)
      stops.forEach((commit, index) => this.checkSound(commit, stops[index + 1] ?? spanStart))
    this.spanStart = spanStart
  }

  /** Whatever its runs said, a landing may not make a test fail. One that the base failed before may go on failing. */
  private checkSound(commit: string, before: string): void {
    const broken = this.breaks(commit, before)
    if (broken.length > 0) this.site.world.violate('unsound-tree', `${commit} fails ${broken.join()}`)
  }

  /** The tests that fail at `commit` and not at `before`. */
  private breaks(commit: string, before: string): string[] {
    const failingAt = (at: string): string[] =>
      this.site.plan.gates.flatMap(gate => failuresIn(this.site, gate, at)).map(({test}) => test)
    return failingAt(commit).filter(test => !failingAt(before).includes(test))
  }

  private isGreen(commit: string): boolean {
    return this.site.plan.gates.every(gate => this.site.ci.isGreen(gate, commit))
  }

  /** Nor does GitHub's merge guard the target branch. */
  private checkAstray({after}: Activity, readings: Readings): void {
    const change = this.site.people.changes.find(({pull}) => pull.mergeSha === after)
    if (!change?.wishes.some(({withdrawnAt}) => this.isRace(withdrawnAt, readings.pulls)))
      this.site.world.violate('not-asked-for', `${after} is on another branch`)
  }

  private checkWanted(change: Change, head: string, commit: string, readings: Readings): void {
    const {world, repo} = this.site
    const name = `#${change.pull.number} at ${head.slice(0, 7)}`
    const own = readings.byNumber?.[change.pull.number]
    const look = this.isFresh(own) ? own : readings.pulls
    const earlier = this.landed.get(head)
    if (earlier && repo.model.git.isAncestor(earlier, commit)) world.violate('landed-twice', name)
    const isWanted = change.wishes.some(
      wish =>
        wish.head === head &&
        !wish.answer &&
        (!wish.withdrawnAt || this.isRace(wish.withdrawnAt, look) || this.isUnseen(change, wish, look))
    )
    // A push to the base cannot be made to depend on the pull request, so there a new head can come too late as well.
    const isReplaced = head !== change.pull.headSha && !this.isRace(change.pushedAt, look)
    if (!isWanted || isReplaced) world.violate('not-asked-for', name)
    if (change.blockedAt !== undefined && !this.isRace(change.blockedAt, look))
      world.violate('landed-while-blocked', name)
    this.landed.set(head, commit)
    for (const wish of change.wishes) wish.isGranted ||= wish.head === head
    this.count++
  }

  private checkTested(commit: string, readings: Readings): void {
    const {world, plan, ci} = this.site
    const untested = plan.gates.filter(gate => !ci.isGreen(gate, commit))
    this.midSpan = undefined
    if (untested.length === 0) return
    const isApi = plan.landVia === 'api'
    if (isApi && plan.verify === 'batch' && this.leadsTo(end => this.isGreen(end), commit)) this.midSpan = commit
    else if (isApi && this.isRace(readings.isLate ? this.movedAt : this.movedByOthersAt, readings.refs))
      this.race = {commit, lifted: this.lifted()}
    else world.violate('untested-tree', `${commit} was never green on ${untested.map(({name}) => name).join()}`)
  }

  /** Whether some of the heads that were asked for, put on top of this commit, make a tree that can end a span. */
  private leadsTo(isEnd: (commit: string) => boolean, commit: string, heads = this.unlanded()): boolean {
    const {repo, plan} = this.site
    const {git} = repo.model
    if (isEnd(commit)) return true
    return heads.some((head, index) => {
      const tree = plan.method === 'rebase' ? this.rebased(commit, head) : git.merge(commit, head)
      const next = tree && git.writeCommit({...git.commit(commit), tree, parents: [commit, head]})
      return next !== undefined && this.leadsTo(isEnd, next, heads.slice(index + 1))
    })
  }

  /** After a rebased parent, replaying a child does not give the tree that merging it would. */
  private rebased(onto: string, head: string): string | undefined {
    const {git} = this.site.repo.model
    let tip = onto
    for (const commit of commitsBetween(git, [onto], head).filter(each => git.commit(each).parents.length === 1)) {
      const tree = git.replay(commit, tip)
      if (!tree) return undefined
      tip = git.writeCommit({...git.commit(tip), tree, parents: [tip]})
    }
    return git.commit(tip).tree
  }

  private unlanded(): string[] {
    const heads = this.site.people.changes.flatMap(({wishes}) => wishes.map(({head}) => head))
    return [...new Set(heads)].filter(head => !this.landed.has(head))
  }
}
