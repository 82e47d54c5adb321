import type {Removal, ChangeList} from '../../ports.js'
import {addEntryOutcome, historyOf} from '../../state/history.js'
import {admit, type Candidate} from '../../train/admission/admit.js'
import {openWindow} from '../../train/landing/freeze-window.js'
import {landable} from '../../train/landing/landable.js'
import type {Exclusion, GateVerdict, Prefix, Reason} from '../../train/model.js'
import {nextAction} from '../../train/blame/next-action.js'
import {evaluateQueue, type Evaluation} from '../../train/evaluate.js'
import {candidatesOf, track, withHistory} from './candidates.js'
import {PrefixBuilder} from '../prefixes/builder.js'
import {previewsOf} from '../prefixes/previews.js'
import type {Tick} from '../tick.js'

/** The train as it is now: built from fresh facts, and judged on the stored attempts. */
export interface QueueState extends Evaluation {
  waiting: Exclusion[]
  refused: Exclusion[]
  /** Why only a fixer may land. */
  freeze?: Reason
  landable: Prefix[]
  previews: GateVerdict[]
}

/** A force push can take landings off the base. Their commits must not be left out of later changes as already there. */
async function forgetErased({ports: {repo}, state, baseCommit}: Tick): Promise<void> {
  for (let last; (last = state.landed.at(-1)); state.landed.pop()) {
    if (await repo.firstParents(baseCommit, last.commit)) return
    const isThere = (await repo.fetch([last.commit])).length === 0
    if (isThere && (await repo.graph(baseCommit, [last.commit])).size === 0) return
  }
}

/** One reading of the host. Pictures can be drawn from it again as the state changes, with no further request. */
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
    const candidates = await candidatesOf(tick, changeList)
    track(tick, candidates, changeList)
    const heads = admit(candidates, tick.policy).line.map(({head}) => head)
    // GitHub's own merge ignores merge=union, so it can be obeyed only where the tested commit is what lands.
    if (heads.length > 0) await repo.prepare(tick.baseCommit, heads, {union: lander.mode(tick.policy) === 'move'})
    const builder = new PrefixBuilder(tick)
    return new Queue(tick, changeList, candidates, builder, await builder.base())
  }

  async evaluate(): Promise<QueueState> {
    const {tick} = this
    const {policy, state, nowMs} = tick
    const {line, waiting, refused} = admit(
      this.candidates.map(each => withHistory(tick, each)),
      policy
    )
    const evaluation = evaluateQueue(this.base, line, {
      history: historyOf(state, nowMs),
      policy,
      nowMs,
      whole: tick.dryRun
    })
    let step = evaluation.next()
    while (!step.done) step = evaluation.next(await this.builder.extend(step.value))
    const found = step.value
    const window = openWindow(policy.freezeWindows, nowMs)
    const freeze: Reason | undefined =
      state.durable.freeze?.reason ??
      this.changeList.freeze ??
      (window && {code: 'freeze-window', detail: window.reason})
    const proved = landable(found.train, found.verdicts, policy)
    return {
      ...found,
      waiting: [...waiting, ...found.blocked],
      refused,
      previews: await previewsOf(tick, this.builder, this.base, waiting),
      freeze,
      landable: freeze ? proved.filter(({entries}) => entries.every(({request}) => request.fixesBase)) : proved
    }
  }

  /** Puts out the entries that must go and moves those that must move. Returns the picture that is left. */
  async applyEjections(): Promise<QueueState> {
    // Each pass removes an entry or uses up one of its few moves, so this ends.
    for (;;) {
      const queueState = await this.evaluate()
      const removals: Removal[] = [...queueState.refused, ...queueState.unbuildable]
      const action = removals.length > 0 ? undefined : nextAction(queueState.train, queueState.verdicts)
      if (action?.kind === 'eject') removals.push({entry: action.entry, reason: {code: action.reason}, blame: action})
      if (action?.kind === 'reorder') {
        const {entry, why, behind} = action
        this.tick.tracked(entry.id)?.seats.push({why, behind, atMs: this.tick.nowMs})
        this.tick.emit({type: 'reseated', id: entry.id, outcome: why, detail: behind})
        this.tick.needAnotherTick()
      } else if (removals.length === 0) {
        return queueState
      }
      for (const removal of removals) await this.remove(removal)
    }
  }

  private async remove(removal: Removal): Promise<void> {
    this.candidates = this.candidates.filter(({id}) => id !== removal.entry.id)
    await removeEntry(this.tick, removal)
  }
}

/** Ends a request. The notice on the change is the record of it; if that fails, the next tick comes to the same ruling. */
export async function removeEntry(tick: Tick, removal: Removal): Promise<void> {
  const {entry, reason, blame} = removal
  if (!(await tick.bestEffort(`put ${entry.id} out of the train`, () => tick.ports.notifier.remove(removal, tick))))
    return
  tick.state.entries = tick.state.entries.filter(({id}) => id !== entry.id)
  if (blame) addEntryOutcome(tick.state, 'e')
  tick.emit({
    type: ['already-landed', 'withdrawn'].includes(reason.code) ? 'left' : 'ejected',
    id: entry.id,
    commit: entry.head,
    reason,
    gate: blame?.gate,
    cases: blame?.proof.cases.map(({id}) => id),
    url: blame?.proof.failures.at(-1)?.run?.url
  })
  tick.needAnotherTick()
}
