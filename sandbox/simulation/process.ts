import type {Clock} from '../../src/ports.js'
import {encode} from '../api/traffic.js'
import type {GitHub} from '../handles/github.js'

const never = (): Promise<never> => new Promise(() => undefined)

const CHUNK_BYTES = 65_536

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

  /** Gives only the parts of a `Response` that the train reads. Real ones, with their streams, are slow to make. */
  readonly fetch: GitHub['fetch'] = async (url, {method = 'GET', headers, body} = {}) => {
    const named = Object.entries((headers ?? {}) as Record<string, string>)
    const incoming = {
      method,
      url: new URL(url),
      headers: Object.fromEntries(named.map(([name, value]) => [name.toLowerCase(), value])),
      body: Buffer.from((body ?? '') as string)
    }
    const reply = await this.call(() => this.github.api.handle(incoming))
    if (reply.fault === 'drop') throw new TypeError('fetch failed', {cause: new Error('other side closed')})
    const {headers: given, bytes} = encode(reply)
    const read = (): Promise<Buffer> =>
      reply.fault === 'cut' && bytes.length > 0 ? Promise.reject(new TypeError('terminated')) : Promise.resolve(bytes)
    let sent = 0
    return {
      url,
      status: reply.status,
      ok: reply.status < 300,
      headers: new Map(Object.entries(given)),
      get body() {
        return new ReadableStream({
          async pull(controller) {
            const rest = (await read()).subarray(sent, (sent += CHUNK_BYTES))
            if (rest.length > 0) controller.enqueue(rest)
            else controller.close()
          }
        })
      },
      text: async () => (await read()).toString(),
      arrayBuffer: async () => new Uint8Array(await read()).buffer
    } as unknown as Response
  }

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
