/** Shares the machine between gate runs: each gets a slot number, and some get the machine to themselves. */

export interface Turn {
  /** No other run has this number now. */
  slot: number
  hasWaited: boolean
  /** Another run has been under way beside it. */
  isCrowded: boolean
  release(): void
}

export interface Wish {
  isAlone: boolean
  /** The slots that it would rather have, best first. Without a free one, it gets the lowest. */
  slots: readonly number[]
  /** Withdraws the wish. */
  signal: AbortSignal
}

/** Turns are given in the order of asking, so a run that needs the machine is not kept waiting by later ones. */
export class Turns {
  private readonly held = new Map<Turn, Wish>()
  private waiting: (Wish & {hasWaited: boolean; give: (turn?: Turn) => void})[] = []

  /** Undefined if the wish was withdrawn first. */
  take(wish: Wish): Promise<Turn | undefined> {
    return new Promise(give => {
      this.waiting.push({...wish, hasWaited: false, give})
      wish.signal.addEventListener('abort', () => this.advance())
      this.advance()
    })
  }

  private advance(): void {
    for (const {signal, give} of this.waiting) if (signal.aborted) give()
    this.waiting = this.waiting.filter(({signal}) => !signal.aborted)
    for (let next; (next = this.waiting[0]) && this.hasRoomFor(next); this.waiting.shift()) {
      const turn: Turn = {
        slot: this.freeSlot(next),
        hasWaited: next.hasWaited,
        isCrowded: false,
        release: () => {
          this.held.delete(turn)
          this.advance()
        }
      }
      this.held.set(turn, next)
      if (this.held.size > 1) for (const each of this.held.keys()) each.isCrowded = true
      next.give(turn)
    }
    for (const wish of this.waiting) wish.hasWaited = true
  }

  private hasRoomFor(wish: Wish): boolean {
    return this.held.size === 0 || ![wish, ...this.held.values()].some(({isAlone}) => isAlone)
  }

  private freeSlot({slots}: Wish): number {
    const taken = [...this.held.keys()].map(({slot}) => slot)
    return [...slots, ...taken.keys()].find(slot => !taken.includes(slot)) ?? taken.length
  }
}
