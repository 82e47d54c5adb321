/**
 * Checks that a green may land a prefix. CI may have tested only what differed from its run's first parent, so that diff
 * must hold every change that the gate reads and that the base does not have yet.
 */
import type {Gate} from '../../policy/policy.js'
import {isGreen} from '../../train/attempts.js'
import type {VerdictIndex} from '../../train/blame/verdicts.js'
import type {Attempt, Prefix} from '../../train/model.js'
import type {Tick} from '../tick.js'
import type {GateInputs} from './gate-inputs.js'

/** Makes a commit of an earlier tick readable, if it still exists. An older base needs no request. */
export async function fetchOldCommit({ports: {repo}, baseCommit}: Tick, commit: string): Promise<boolean> {
  return (await repo.firstParents(baseCommit, commit)) !== undefined || (await repo.fetch([commit])).length === 0
}

/** Judges greens against one base commit, and remembers what git has said. */
export class Fitness {
  private readonly answers = new Map<string, Promise<boolean>>()
  private readonly readable = new Map<string, Promise<boolean>>()

  constructor(
    private readonly tick: Tick,
    private readonly inputs: GateInputs
  ) {}

  /** The nonces of the greens on the prefix's keys that cannot land it on `base`. */
  async findUnfit(prefix: Prefix, base: Prefix): Promise<string[]> {
    const unfit: string[] = []
    for (const gate of this.tick.policy.gates) {
      const greens = this.tick.state.attempts.filter(run => isGreen(run) && run.key === prefix.keys[gate.name])
      for (const green of greens) if (!(await this.fits(green, gate, prefix, base))) unfit.push(green.nonce)
    }
    return unfit
  }

  /** The prefixes that can land in one go. Each after the first lands on the one before, so its greens must fit that. */
  async keepFitting(landable: readonly Prefix[], verdicts: VerdictIndex): Promise<Prefix[]> {
    for (const [index, prefix] of landable.entries()) {
      const before = landable[index - 1]
      for (const gateVerdict of before ? verdicts.of(prefix.id) : []) {
        const {verdict} = verdicts.source(gateVerdict)
        const gate = this.tick.policy.gates.find(({name}) => name === gateVerdict.gate) as Gate
        if (verdict.kind !== 'green' || !(await this.fits(verdict.by, gate, prefix, before as Prefix)))
          return landable.slice(0, index)
      }
    }
    return [...landable]
  }

  private async fits(green: Attempt, gate: Gate, prefix: Prefix, base: Prefix): Promise<boolean> {
    if (prefix.keys[gate.name] === base.keys[gate.name]) return true
    if (green.revertOf !== undefined) return false
    // Without a `parent`, it is a run of the base alone or of an older release, which tested the commit that lands.
    if (green.parent === undefined)
      return (
        green.commit === prefix.commit && (await this.tick.ports.repo.commit(prefix.commit)).parents[0] === base.commit
      )
    if (green.parent === base.commit) return true
    const question = `${green.parent} ${base.tree} ${green.key}`
    if (!this.answers.has(question)) this.answers.set(question, this.sawChanges(green.parent, gate, prefix, base))
    return this.answers.get(question) as Promise<boolean>
  }

  private async sawChanges(parent: string, gate: Gate, prefix: Prefix, base: Prefix): Promise<boolean> {
    const {ports} = this.tick
    if (!this.readable.has(parent)) this.readable.set(parent, fetchOldCommit(this.tick, parent))
    if (!(await this.readable.get(parent))) return false
    const seen = new Set(await ports.repo.changedFiles(parent, prefix.tree))
    const unseen = (await ports.repo.changedFiles(base.tree, prefix.tree)).filter(path => !seen.has(path))
    // The base's graph knows who read a deleted file, and the prefix's who reads a new one.
    return !unseen.some(path => [base, prefix].some(({tree}) => this.inputs.reads(gate, tree, path)))
  }
}
