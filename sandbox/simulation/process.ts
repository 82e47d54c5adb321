import type {Clock} from '../../src/ports.js'
import type {GitHub} from '../handles/github.js'

const never = (): Promise<never> => new Promise(() => undefined)

/** Stands for the process of one step. Once it is killed, no call leaves it and no reply reaches it. */
export class Process implements Clock {
  private isDead = false

  constructor(
    readonly github: GitHub,
    private readonly pass: (ms: number) => unknown
  ) {}

  kill(): void {
    this.isDead = true
  }

  async call<T>(request: () => T | Promise<T>): Promise<T> {
    if (this.isDead) return never()
    try {
      return await request()
    } finally {
      if (this.isDead) await never()
    }
  }

  readonly fetch: GitHub['fetch'] = (input, init) => this.call(() => this.github.fetch(input, init))

  nowMs(): number {
    return this.github.clock.now()
  }

  async sleep(ms: number): Promise<void> {
    await this.call(() => this.pass(ms))
  }

  nonce(): string {
    return this.github.hub.hex(12)
  }
}
