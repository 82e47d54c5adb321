/** A gate run's log file: its name, its bound, and its last lines. */
import {execFile} from 'node:child_process'
import {once} from 'node:events'
import {appendFileSync, closeSync, constants, openSync} from 'node:fs'
import {open, rm} from 'node:fs/promises'
import {Socket} from 'node:net'
import {join} from 'node:path'
import {setImmediate as nextRound} from 'node:timers/promises'
import {promisify} from 'node:util'
import {stripAnsi} from '../text/ansi.js'
import {newNonce} from './files.js'

/** A log keeps the start and the end of the output. With the line between them, it stays under 10 MB. */
const KEPT_BYTES = {start: 8_000_000, end: 1_999_000}
const TAIL = {lines: 20, bytes: 4000}
/** A daemon that has left the gate's process group can hold the pipe open for ever. */
const DRAIN_MS = 500

export function logName(branch: string, gate: string, nonce: string): string {
  const slug = Array.from(branch.replace(/[^\p{L}\p{N}_.]+/gu, '-').replace(/^[-.]+/, ''))
  return `${slug.slice(0, 40).join('') || 'branch'}-${gate}-${nonce}.log`
}

/** The last lines of a log, without colours. Undefined if it cannot be read. */
export async function tailOf(path: string): Promise<string | undefined> {
  const file = await open(path).catch(() => undefined)
  if (!file) return undefined
  try {
    const position = Math.max(0, (await file.stat()).size - TAIL.bytes)
    const {buffer, bytesRead} = await file.read({buffer: Buffer.alloc(TAIL.bytes), position})
    const text = stripAnsi(buffer.toString('utf8', 0, bytesRead)).trimEnd()
    return text
      .split(/\r\n?|\n/)
      .slice(-TAIL.lines)
      .join('\n')
  } finally {
    await file.close()
  }
}

export class GateLog {
  private room = KEPT_BYTES.start
  /** The newest of the output for which the start had no room. */
  private readonly end: Buffer[] = []
  private endBytes = 0
  private overflowBytes = 0
  private failure: Error | undefined

  private constructor(
    private readonly file: number,
    private readonly reader: Socket,
    /** The descriptor to which commands write. */
    readonly input: number
  ) {
    reader.on('data', chunk => this.write(chunk)).on('error', error => (this.failure ??= error))
  }

  /** Node's own pipes are sockets, through which `> /dev/stderr` fails. So a real one is made, in `folder`. */
  static async open(path: string, folder: string): Promise<GateLog> {
    const pipe = join(folder, `.merge-train-${newNonce()}`)
    await promisify(execFile)('mkfifo', ['-m', '600', pipe])
    try {
      const file = openSync(path, 'a')
      const output = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK)
      const input = openSync(pipe, constants.O_WRONLY)
      return new GateLog(file, new Socket({fd: output, writable: false}), input)
    } finally {
      await rm(pipe)
    }
  }

  /** Adds text of the train's own, in order with the output of the commands that have ended. */
  async say(text: string): Promise<void> {
    await nextRound()
    this.write(Buffer.from(text))
  }

  /** Throws if the log could not be written. */
  async close(): Promise<void> {
    closeSync(this.input)
    await once(this.reader, 'close', {signal: AbortSignal.timeout(DRAIN_MS)}).catch(() => nextRound())
    this.reader.destroy()
    const end = Buffer.concat(this.end).subarray(-KEPT_BYTES.end)
    if (this.overflowBytes > end.length)
      this.append(`\n# ${this.overflowBytes - end.length} bytes are left out here.\n`)
    this.append(end)
    closeSync(this.file)
    if (this.failure) throw this.failure
  }

  private write(chunk: Buffer): void {
    const rest = chunk.subarray(this.room)
    this.append(chunk.subarray(0, this.room))
    this.room -= chunk.length - rest.length
    if (rest.length === 0) return
    this.end.push(rest)
    this.endBytes += rest.length
    this.overflowBytes += rest.length
    if (this.endBytes < 2 * KEPT_BYTES.end) return
    this.end.push(Buffer.concat(this.end.splice(0)).subarray(-KEPT_BYTES.end))
    this.endBytes = KEPT_BYTES.end
  }

  private append(data: Buffer | string): void {
    try {
      if (data.length > 0) appendFileSync(this.file, data)
    } catch (error) {
      this.failure ??= error as Error
    }
  }
}
