import type {Files} from '../core/git.js'
import type {PullHandle} from '../handles/issue.js'
import type {PullOptions} from '../handles/repo.js'
import type {Site} from './site.js'

export const LABEL = 'merge-train'
/** The label that `auto-add` may go by. */
export const AUTO_LABEL = 'automerge'

/** A writer's wish that one head should land. */
export interface Wish {
  /** Of the comment or the label's event. */
  id: number | undefined
  /** What the train calls a request that it makes itself. */
  request?: string
  /** The train may grant it, and need not. */
  isOptional?: boolean
  head: string
  /** The moment at which a person took it back. */
  withdrawnAt?: number
  /** Why the train ended it. */
  answer?: string
  isGranted?: boolean
}

/** The index of the last wish that a request of the train's stands for. */
export function indexOfRequest(wishes: readonly Wish[], request: string): number {
  return wishes.findLastIndex(wish => wish.request === request || request.endsWith(`_${wish.id}`))
}

/** A pull request, and what people have really asked for it. */
export interface Change {
  pull: PullHandle
  /** The file that only this change writes. */
  file: string
  /** That file's text in every head that it has had. */
  heads: Map<string, string>
  pushedAt?: number
  /** The moment at which it got the block label that it has. */
  blockedAt?: number
  /** Only its own feature meddles with it. */
  isSpared?: boolean
  wishes: Wish[]
}

/** What people do. Their wishes are written down here as they make them, never read back from the train. */
export class People {
  readonly changes: Change[] = []

  constructor(private readonly site: Site) {}

  /** `text` goes into the change's own file: see `failuresIn` for what makes a test fail. */
  open(text: string, {files, ...options}: Partial<PullOptions> = {}): Change {
    const {repo, plan, world} = this.site
    const head = `change-${this.changes.length + 1}`
    const file = `${world.random.pick(plan.folders)}/${head}.txt`
    const pull = repo.openPull({head, files: {[file]: `${text}\n`, ...files}, ...options})
    const change = {pull, file, heads: new Map([[pull.headSha, `${text}\n`]]), wishes: []}
    this.changes.push(change)
    world.note(`#${pull.number} is opened with ${file}: ${text}`)
    return change
  }

  push(change: Change, text: string, files: Files = {}): void {
    const content = `${text} ${change.heads.size}\n`
    change.heads.set(change.pull.commit({[change.file]: content, ...files}), content)
    change.pushedAt = this.site.world.moment()
    this.site.controller.wake()
  }

  /** By the label if it can be, or else by a comment. */
  ask(change: Change, comment?: string): void {
    const {pull} = change
    const {world, controller} = this.site
    if (pull.state !== 'open' || pull.base === 'elsewhere') return
    const byComment = comment !== undefined || pull.labels.includes(LABEL)
    const made = byComment ? pull.comment(comment ?? '/train add') : pull.label(LABEL).model.events.at(-1)
    change.wishes.push({id: made?.id, head: pull.headSha})
    world.note(`#${pull.number} is asked for at ${pull.headSha.slice(0, 7)} ${comment ?? ''}`)
    controller.wake()
  }

  /** Does something that ends the request. */
  withdraw(change: Change, act: (pull: PullHandle) => unknown): string {
    act(change.pull)
    for (const wish of change.wishes) wish.withdrawnAt ??= this.site.world.moment()
    this.site.controller.wake()
    return `#${change.pull.number}`
  }

  /** The wish that the train still owes a landing or an answer. */
  standing({wishes, pull}: Change): Wish | undefined {
    const wish = wishes.at(-1)
    const isOver = !wish || wish.withdrawnAt || wish.answer || wish.isGranted || wish.isOptional
    return !isOver && wish.head === pull.headSha && pull.state === 'open' ? wish : undefined
  }

  /** An open change for an upset to hit: most often the one that is next to land. */
  target(): Change | undefined {
    const {random} = this.site.world
    const open = this.changes.filter(({pull, isSpared}) => pull.state === 'open' && !isSpared)
    const asked = open.filter(change => this.standing(change))
    return random.chance(0.6) ? asked[0] : random.pick(open)
  }
}
