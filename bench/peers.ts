// Models of other merge queues. docs/performance.md states the rule of each.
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
interface Car {
  changes: Change[]
  /** The tree that `job`, `reds` and `green` speak of. */
  tree?: number
  job?: Job
  reds: number
  green: boolean
}

const carOf = (changes: Change[]): Car => ({changes, reds: 0, green: false})
const marksOf = (changes: readonly Change[]): number => changes.reduce((sum, {mark}) => sum + mark, 0)

/** A queue that tests each car on top of those ahead. */
class SpeculativeQueue {
  private cars: Car[] = []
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

  private hasFailed(car: Car): boolean {
    return car.reds > this.rules.retries
  }

  private isSkipped(car: Car): boolean {
    return this.rules.skipsFailed && this.hasFailed(car)
  }

  private advance(): void {
    this.cars = this.cars.flatMap(car =>
      this.hasFailed(car) && car.changes.length > 1 ? car.changes.map(change => carOf([change])) : [car]
    )
    do this.dropObsolete()
    while (this.settleHead())
    this.fillRunners()
  }

  private dropObsolete(): void {
    let ahead = this.base
    for (const car of this.cars) {
      const tree = ahead + marksOf(car.changes)
      if (car.tree !== tree) {
        car.job?.cancel()
        Object.assign(car, {tree, job: undefined, reds: 0, green: false})
      }
      if (!this.isSkipped(car)) ahead = tree
    }
  }

  private settleHead(): boolean {
    const [head] = this.cars
    if (!head) return false
    const isGreen = this.rules.carries ? this.cars.some(car => car.green) : head.green
    if (this.hasFailed(head)) {
      for (const change of head.changes) this.world.eject(change)
    } else if (isGreen) {
      head.job?.cancel()
      for (const change of head.changes) this.world.land(change, this.rules.delayMs)
      this.base += marksOf(head.changes)
    } else {
      return false
    }
    this.cars.shift()
    return true
  }

  private fillRunners(): void {
    const ahead: Change[] = []
    let tree = this.base
    let free = this.world.workload.atOnce - this.cars.filter(car => car.job).length
    for (let slot = 0; free > 0; slot++) {
      if (slot === this.cars.length && this.waiting.length > 0) {
        const changes = this.waiting.splice(0, this.rules.batchSize)
        this.cars.push({...carOf(changes), tree: tree + marksOf(changes)})
      }
      const car = this.cars[slot]
      if (!car) break
      if (!car.job && !car.green && !this.hasFailed(car)) {
        this.run(car, [...ahead, ...car.changes])
        free--
      }
      if (this.isSkipped(car)) continue
      ahead.push(...car.changes)
      tree += marksOf(car.changes)
    }
  }

  private run(car: Car, changes: Change[]): void {
    car.job = this.world.start(changes, 0, this.rules.delayMs, failed => {
      car.job = undefined
      if (failed.length === 0) car.green = true
      else car.reds++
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

/** It must be given a world without flakes. */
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
