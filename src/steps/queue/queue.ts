/** Reads the requests, builds and judges their prefixes, and applies the ejections and moves that blame calls for. */
import type {ChangeList, Removal} from '../../ports.js'
import {historyOf} from '../../state/history.js'
import {admit, type Candidate} from '../../train/admission/admit.js'
import {keptInFront, withMove} from '../../train/admission/order.js'
import {nextAction} from '../../train/blame/next-action.js'
import {VerdictIndex} from '../../train/blame/verdicts.js'
import {evaluateQueue, type Evaluation} from '../../train/evaluate.js'
import {openWindow} from '../../train/landing/freeze-window.js'
import {landable} from '../../train/landing/landable.js'
import {BASE_ID, type Exclusion, type GateVerdict, type Prefix, type Reason, type Reorder} from '../../train/model.js'
import {earlyReds} from '../../train/planning/early-reds.js'
import {stepAside} from '../../train/planning/step-aside.js'
import {PrefixBuilder} from '../prefixes/builder.js'
import {buildPreviews} from '../prefixes/previews.js'
import {stopRun} from '../runs/stop.js'
import type {Tick} from '../tick.js'
import {loadCandidates, withHistory} from './candidates.js'
import {liftRestackHolds, removeEntry, syncEntries} from './entries.js'
import {holdUndecided, liftDecidedHolds} from './undecided.js'
import {awaitRebases, noteConflicts} from './waits.js'

/** The train as it is now: built from fresh facts, and judged on the stored attempts. */
export interface QueueState extends Evaluation {
  waiting: Exclusion[]
  refused: Exclusion[]
  /** Why only a fixer may land. */
  freeze?: Reason
  /** Entries could ride behind a fixer, if it were known what the base fails on. */
  ridersNeedBase: boolean
  landable: Prefix[]
  previews: GateVerdict[]
}

/** Forgets landings that a force push took off the base, or later changes would treat their commits as applied. */
async function forgetErased({ports: {repo}, state, baseCommit}: Tick): Promise<void> {
  for (let last; (last = state.landed.at(-1)); state.landed.pop()) {
    if (await repo.firstParents(baseCommit, last.commit)) return
    const isThere = (await repo.fetch([last.commit])).length === 0
    if (isThere && (await repo.graph(baseCommit, [last.commit])).size === 0) return
  }
}

/** The requests as the host listed them once. They can be evaluated again as the state changes, with no new request. */
export class Queue {
  private constructor(
    private readonly tick: Tick,
    private readonly changeList: ChangeList,
    private candidates: Candidate[],
    private readonly builder: PrefixBuilder,
    private readonly base: Prefix
  ) {}

  static async read(tick: Tick): Promise<Queue> {
    const {changes, repo, lander} = tick.ports
    await forgetErased(tick)
    const changeList = await changes.read(tick)
    const candidates = await loadCandidates(tick, changeList)
    syncEntries(tick, candidates, changeList)
    liftRestackHolds(tick)
    liftDecidedHolds(tick)
    const heads = admit(candidates, tick.policy).line.map(({head}) => head)
    // GitHub's own merge ignores merge=union, so it can be obeyed only where the tested commit is what lands.
    if (heads.length > 0) await repo.prepare(tick.baseCommit, heads, {union: lander.mode(tick.policy) === 'move'})
    const builder = new PrefixBuilder(tick)
    return new Queue(tick, changeList, candidates, builder, await builder.base())
  }

  /** Changes nothing in the state. */
  async evaluate(): Promise<QueueState> {
    const {tick} = this
    const {policy, state, nowMs} = tick
    const window = openWindow(policy.freezeWindows, nowMs)
    const freeze: Reason | undefined =
      state.checkpoint.freeze?.reason ??
      this.changeList.freeze ??
      (window && {code: 'freeze-window', detail: window.reason})
    const candidates = this.candidates.map(each => withHistory(tick, each))
    const {line, waiting, refused} = admit(freeze ? candidates.map(keptInFront) : candidates, policy)
    const evaluation = evaluateQueue(this.base, line, {
      history: historyOf(state, nowMs),
      policy,
      nowMs,
      whole: tick.dryRun
    })
    let step = evaluation.next()
    while (!step.done) step = evaluation.next(await this.builder.extend(step.value))
    await this.builder.inputs.saveImports()
    const found = step.value
    const {unbuildable, rebasing} = awaitRebases(tick, found.unbuildable)

    const passesFreeze = ({entries}: Prefix): boolean =>
      !this.changeList.stopsFixers && entries.every(({request}) => request.fixesBase)
    const ridersNeedBase = this.changeList.lacksBaseCases === true
    // Once the fixer has landed, there is no failing base left to compare the riders with.
    const waitsForBase =
      ridersNeedBase && found.verdicts.some(({prefix, verdict}) => prefix.id === BASE_ID && verdict.kind === 'pending')
    const green = waitsForBase ? [] : landable(found.train, found.verdicts, policy)
    const proved = await this.builder.fitness.keepFitting(green, new VerdictIndex(found.verdicts))
    return {
      ...found,
      unbuildable,
      waiting: [...waiting, ...rebasing, ...found.blocked],
      refused,
      previews: await buildPreviews(tick, this.builder, this.base, waiting),
      freeze,
      ridersNeedBase,
      landable: freeze ? proved.filter(passesFreeze) : proved
    }
  }

  /** Removes the entries that must go, moves those that must move, and evaluates what is left. */
  async applyEjections(): Promise<QueueState & {hasChanged: boolean}> {
    let hasChanged = false
    // Each pass removes an entry, holds one, ends a run, uses up one of an entry's few moves or lets more land, so this ends.
    for (;;) {
      const queueState = await this.evaluate()
      noteConflicts(this.tick, queueState.waiting)
      const removals: Removal[] = [...queueState.refused, ...queueState.unbuildable]
      const action = removals.length > 0 ? undefined : nextAction(queueState.train, queueState.verdicts)
      if (action?.kind === 'eject') {
        const {isUnconfirmed, cases} = action.proof
        const reason = {code: action.reason, ...(isUnconfirmed && {detail: cases[0]?.id})}
        removals.push({entry: action.entry, reason, blame: action})
      }
      if (action?.kind === 'reorder') {
        this.move(action.entry.id, action)
        hasChanged = true
      } else if (action?.kind === 'hold') {
        holdUndecided(this.tick, action.entry.id, action)
        hasChanged = true
      } else if (removals.length === 0 && !this.stopFailingRuns(queueState)) {
        if (!this.letGreensPass(queueState)) return {...queueState, hasChanged}
        hasChanged = true
      }
      for (const removal of removals) hasChanged = (await this.remove(removal)) || hasChanged
    }
  }

  private move(id: string, {why, behind}: Pick<Reorder, 'why' | 'behind'>): void {
    const tracked = this.tick.tracked(id)
    if (tracked) tracked.reorders = withMove(tracked.reorders, {why, behind, atMs: this.tick.nowMs})
    this.tick.emit({type: 'reseated', id, outcome: why, detail: behind})
  }

  /** Returns whether there were any that are not worth waiting for. */
  private stopFailingRuns(queueState: QueueState): boolean {
    const {state, nowMs} = this.tick
    const reds = earlyReds(queueState.odds, historyOf(state, nowMs), nowMs)
    for (const attempt of reds) stopRun(this.tick, attempt)
    return reds.length > 0
  }

  /** Returns whether any suspect has stepped aside. */
  private letGreensPass(queueState: QueueState): boolean {
    const {state, policy, nowMs} = this.tick
    const moves = queueState.freeze ? [] : stepAside(queueState, historyOf(state, nowMs), policy, nowMs)
    for (const move of moves) this.move(move.id, move)
    return moves.length > 0
  }

  private async remove(removal: Removal): Promise<boolean> {
    this.candidates = this.candidates.filter(({id}) => id !== removal.entry.id)
    const isRemoved = await removeEntry(this.tick, removal)
    liftRestackHolds(this.tick)
    return isRemoved
  }
}

/**
 * Notes whether `land` has anything to do, and that the base needs no run of its own once it has a result. `queueState`
 * must be of the base as it is now: one from before a landing would pass the old base's green off as the new one's.
 */
export function recordReadiness({state: {checkpoint}}: Tick, {landable, verdicts}: QueueState): void {
  checkpoint.tick.ready = landable.length > 0
  const onBase = verdicts.filter(({prefix}) => prefix.id === BASE_ID)
  if (onBase.every(({verdict}) => verdict.kind === 'green' || verdict.kind === 'broken')) checkpoint.gateBase = false
}
