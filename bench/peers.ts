/** Models of other merge queues. docs/performance.md states the rule of each. */
import type {Change} from './workloads.js'
import type {Job, Queue, World} from './world.js'

const DELAY_MS = 3000
const BORS_DELAY_MS = 12_000

interface Rules {
  delayMs: number
  batchSize: number
  retries: number
  /** Followers restart without a failed entry at once, and not only when it reaches the head. */
  skipsFailed: boolean
  /** A later green lands earlier entries. */
  carries: boolean
}

/** The changes that share a run. */
interface Group {
  changes: Change[]
  /** The tree that `job`, `reds` and `green` refer to. */
  tree?: number
  job?: Job
  reds: number
  green: boolean
}

const groupOf = (changes: Change[]): Group => ({changes, reds: 0, green: false})
const marksOf = (changes: readonly Change[]): number => changes.reduce((sum, {mark}) => sum + mark, 0)

/** A queue that tests each group on top of those ahead. */
class SpeculativeQueue {
  private groups: Group[] = []
  private readonly waiting: Change[] = []
  private base = 0

  constructor(
    private readonly world: World,
    private readonly rules: Rules
  ) {}

  readonly add: Queue = change => {
    this.waiting.push(change)
    this.advance()
  }

  private hasFailed(group: Group): boolean {
    return group.reds > this.rules.retries
  }

  private isSkipped(group: Group): boolean {
    return this.rules.skipsFailed && this.hasFailed(group)
  }

  private advance(): void {
    this.groups = this.groups.flatMap(group =>
      this.hasFailed(group) && group.changes.length > 1 ? group.changes.map(change => groupOf([change])) : [group]
    )
    do this.dropObsolete()
    while (this.settleHead())
    this.fillRunners()
  }

  private dropObsolete(): void {
    let ahead = this.base
    for (const group of this.groups) {
      const tree = ahead + marksOf(group.changes)
      if (group.tree !== tree) {
        group.job?.cancel()
        Object.assign(group, {tree, job: undefined, reds: 0, green: false})
      }
      if (!this.isSkipped(group)) ahead = tree
    }
  }

  private settleHead(): boolean {
    const [head] = this.groups
    if (!head) return false
    const isGreen = this.rules.carries ? this.groups.some(group => group.green) : head.green
    if (this.hasFailed(head)) {
      for (const change of head.changes) this.world.eject(change)
    } else if (isGreen) {
      head.job?.cancel()
      for (const change of head.changes) this.world.land(change, this.rules.delayMs)
      this.base += marksOf(head.changes)
    } else {
      return false
    }
    this.groups.shift()
    return true
  }

  private fillRunners(): void {
    const ahead: Change[] = []
    let tree = this.base
    let free = this.world.workload.atOnce - this.groups.filter(group => group.job).length
    for (let slot = 0; free > 0; slot++) {
      if (slot === this.groups.length && this.waiting.length > 0) {
        const changes = this.waiting.splice(0, this.rules.batchSize)
        this.groups.push({...groupOf(changes), tree: tree + marksOf(changes)})
      }
      const group = this.groups[slot]
      if (!group) break
      if (!group.job && !group.green && !this.hasFailed(group)) {
        this.run(group, [...ahead, ...group.changes])
        free--
      }
      if (this.isSkipped(group)) continue
      ahead.push(...group.changes)
      tree += marksOf(group.changes)
    }
  }

  private run(group: Group, changes: Change[]): void {
    group.job = this.world.start(changes, 0, this.rules.delayMs, failed => {
      group.job = undefined
      if (failed.length === 0) group.green = true
      else group.reds++
      this.advance()
    })
  }
}

function bors(world: World): Queue {
  const halves: Change[][] = []
  const waiting: Change[] = []
  let busy = false
  const next = (): void => {
    const batch = halves.shift() ?? waiting.splice(0)
    busy = batch.length > 0
    if (!busy) return
    world.start(batch, 0, BORS_DELAY_MS, failed => {
      const middle = Math.ceil(batch.length / 2)
      if (failed.length === 0) for (const change of batch) world.land(change, BORS_DELAY_MS)
      else if (batch.length === 1) for (const change of batch) world.eject(change)
      else halves.unshift(batch.slice(0, middle), batch.slice(middle))
      next()
    })
  }
  return change => {
    waiting.push(change)
    if (!busy) next()
  }
}

const GITHUB: Rules = {delayMs: DELAY_MS, batchSize: 1, retries: 0, skipsFailed: false, carries: false}
const VENDOR: Rules = {...GITHUB, retries: 1, skipsFailed: true, carries: true}
const following = (rules: Rules) => (world: World) => new SpeculativeQueue(world, rules).add

/** The ideal queue, which knows every defect in advance. It must be given a world without flakes. */
function oracle(world: World): Queue {
  const add = following({...GITHUB, delayMs: 0})(world)
  return change => (change.breaks === undefined ? add(change) : world.eject(change))
}

export const PEERS: Record<string, (world: World) => Queue> = {
  oracle,
  github: following(GITHUB),
  zuul: following({...GITHUB, skipsFailed: true}),
  'bors-ng': bors,
  vendor: following(VENDOR),
  'vendor-batches': following({...VENDOR, batchSize: 4})
}
