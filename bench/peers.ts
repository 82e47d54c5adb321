/** Models of other merge queues, and two oracles. None of them runs another product's code. */
import {TreeRun, type RunRules} from './peer-runs.js'
import type {Change} from './workloads.js'
import type {Queue, World} from './world.js'

interface Rules extends RunRules {
  landMs: number
  /** How often failed jobs are repeated before their tree counts as red. */
  retries: number
  /** The size of the next batch. */
  batchSize: (queued: number, slots: number) => number
  /** A green tree also lands the entries ahead, whatever their own runs say. */
  landsEarlier: boolean
  /** The entries behind a failed one are tested without it at once, and not only when it has left. */
  restartsFollowers: boolean
}

interface Waiting {
  change: Change
  /** Its place in a batch, once it is in one. A single entry is a batch too. */
  place?: 'inside' | 'last'
  /** It ended a red batch, which is being searched. */
  isSearched?: boolean
}

class Peer {
  private queue: Waiting[] = []
  private base = 0
  private readonly runs = new Map<number, TreeRun>()
  private wanted: TreeRun[] = []
  /** By id: how often the change has arrived. */
  private readonly arrivals = new Map<string, number>()

  constructor(
    private readonly world: World,
    private readonly rules: Rules
  ) {}

  readonly add: Queue = change => {
    // A change that returns has a new commit, so the failures of its old trees do not count against it.
    this.queue.push({change: this.renewed(change)})
    this.plan()
  }

  private renewed(change: Change): Change {
    const earlier = this.arrivals.get(change.id) ?? 0
    this.arrivals.set(change.id, earlier + 1)
    return earlier === 0 ? change : {...change, mark: change.mark + earlier}
  }

  private readonly plan = (): void => {
    let wanted: TreeRun[] | undefined
    while (!wanted) wanted = this.walk()
    for (const run of this.wanted) if (!wanted.includes(run)) run.cancel()
    this.wanted = wanted
    for (const run of wanted) run.advance()
  }

  /** Goes down the queue batch by batch. Returns the runs to keep going, or undefined if it has changed the queue. */
  private walk(): TreeRun[] | undefined {
    const {queue, rules, world} = this
    const slots = world.workload.atOnce
    const size = rules.batchSize(queue.length, slots)
    const wanted: TreeRun[] = []
    const changes: Change[] = []
    let [tree, next, isRedAhead, isGoneAhead] = [this.base, 0, false, false]
    for (const [index, entry] of queue.entries()) {
      if (!entry.place && wanted.length >= slots) break
      if (!entry.place) this.formBatch(queue.slice(index, index + size))
      tree += entry.change.mark
      changes.push(entry.change)
      if (entry.place === 'inside') continue
      const first = next
      next = index + 1
      const run = this.runs.get(tree)
      if (run?.isGreen) {
        if (!isGoneAhead && (rules.landsEarlier || first === 0)) return void this.land(index + 1)
        continue
      }
      const reds = run?.reds ?? 0
      if (reds > 0 && index > first && !isRedAhead) return void this.split(first, index)
      if (reds > rules.retries && !isRedAhead) {
        if (index === 0 || rules.restartsFollowers) for (const other of queue) other.isSearched = false
        if (index === 0) return void world.eject((queue.shift() as Waiting).change)
        if (rules.restartsFollowers) {
          tree -= (changes.pop() as Change).mark
          isGoneAhead = true
          continue
        }
      }
      if (reds <= rules.retries && wanted.length < slots) wanted.push(run ?? this.newRun(tree, [...changes]))
      // With batches, a red tree makes those behind it red too, so they say nothing until it is settled.
      isRedAhead ||= reds > 0 && rules.landsEarlier
      if (entry.isSearched && reds > 0) break
    }
    return wanted
  }

  private formBatch(entries: Waiting[]): void {
    for (const entry of entries) entry.place = entry === entries.at(-1) ? 'last' : 'inside'
  }

  /** Tests every prefix of a red batch at once. The batches behind it are formed anew. */
  private split(first: number, last: number): void {
    this.queue.forEach((entry, index) => {
      if (index >= first) entry.place = index <= last ? 'last' : undefined
      if (index === last) entry.isSearched = true
    })
  }

  private newRun(tree: number, changes: Change[]): TreeRun {
    const run = new TreeRun(this.world, this.rules, tree, changes, this.plan)
    this.runs.set(tree, run)
    return run
  }

  private land(count: number): void {
    for (const {change} of this.queue.splice(0, count)) {
      this.base += change.mark
      this.world.land(change, this.rules.landMs)
    }
  }
}

const GITHUB: Rules = {
  startMs: 6000,
  landMs: 3000,
  noticeMs: 3000,
  retries: 0,
  setupRetries: 0,
  hasTools: false,
  batchSize: () => 1,
  landsEarlier: false,
  restartsFollowers: false
}
const STRICT: Rules = {...GITHUB, setupRetries: 2, restartsFollowers: true}
const FAST: Rules = {
  ...STRICT,
  landsEarlier: true,
  batchSize: (queued, slots) => Math.min(8, Math.ceil(queued / slots))
}
const CAREFUL: Rules = {...FAST, retries: 1}
const ORACLE: Rules = {...GITHUB, startMs: 0, landMs: 0}

const peer = (rules: Rules) => (world: World) => new Peer(world, rules).add

/** It turns defective changes away unseen. `measure` gives it a world without flakes and outages. */
const oracle = (rules: Rules) => (world: World) => {
  const add = peer(rules)(world)
  return (change: Change) => void (change.defect ?? add(change))
}

export const PEERS: Record<string, (world: World) => Queue> = {
  oracle: oracle(ORACLE),
  'oracle-batches': oracle({...ORACLE, landsEarlier: true, batchSize: queued => queued}),
  github: peer(GITHUB),
  strict: peer(STRICT),
  fast: peer(FAST),
  careful: peer(CAREFUL),
  'fast+tools': peer({...FAST, hasTools: true}),
  'careful+tools': peer({...CAREFUL, hasTools: true})
}
