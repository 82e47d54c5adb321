/** Starts the process that serves the requests of `add`, in the background, unless one is running. */
import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {closeSync, fstatSync, ftruncateSync, openSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {resolve} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {hasCode, TrainError} from '../../errors.js'
import {ambientEnv} from '../../git/git.js'
import {diskFull, ranOutOfSpace} from '../disk.js'
import {tailOf} from '../gate-log.js'
import {findOwner, takeLock} from '../lock.js'
import type {Inbox} from './inbox.js'

const CHECK_MS = 50
/** A new server empties an output file that has grown beyond this. */
const OUTPUT_BYTES_MAX = 5_000_000
/** How many servers one caller starts, before it takes their deaths for a lasting fault. */
const STARTS_MAX = 10

function openOutput(path: string): number {
  const file = openSync(path, 'a')
  if (fstatSync(file).size > OUTPUT_BYTES_MAX) ftruncateSync(file)
  return file
}

export class ServerProcess {
  private starts = 0

  constructor(
    private readonly inbox: Inbox,
    /** `folder` is the main work tree: the caller's own may be deleted while the train runs. */
    private readonly place: {folder: string; base: string},
    /** The program and the arguments that run `merge-train`. */
    private readonly program: readonly string[]
  ) {}

  /** Returns once a server is running, or none is needed. Of many callers at once, only one starts it. */
  async ensure(isNeeded: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
    const {server, starter} = this.inbox.locks
    while (!(await findOwner(server)) && (await isNeeded())) {
      const isTaken = await findOwner(starter)
      const release = isTaken
        ? undefined
        : await takeLock(starter, this.place.base).catch((error: unknown) => {
            if (!hasCode(error, 'busy')) throw error
          })
      if (release) await this.start(signal).finally(release)
      else await sleep(CHECK_MS, undefined, {signal})
    }
  }

  private async start(signal: AbortSignal): Promise<void> {
    const {inbox, place, program} = this
    if (await findOwner(inbox.locks.server)) return
    if (await ranOutOfSpace(inbox.locks.starter, '')) throw diskFull(`${inbox.output.log} cannot be written.`)
    if (++this.starts > STARTS_MAX) throw await this.keepsDying()
    const output = [inbox.output.events, inbox.output.log].map(openOutput)
    const args = [...program.slice(1), 'serve', '--events', `--repo=${place.folder}`, `--base=${place.base}`]
    const env = {...ambientEnv(), PWD: place.folder, TMPDIR: resolve(tmpdir())}
    const child = spawn(program[0] ?? '', args, {cwd: place.folder, env, detached: true, stdio: ['ignore', ...output]})
    output.forEach(closeSync)
    await once(child, 'spawn')
    child.unref()
    while (child.exitCode === null && child.signalCode === null && !(await findOwner(inbox.locks.server)))
      await sleep(CHECK_MS, undefined, {signal})
  }

  private async keepsDying(): Promise<TrainError> {
    const {log} = this.inbox.output
    return new TrainError({
      code: 'train-died',
      message: `The train's process has died ${STARTS_MAX} times. ${log} ends with: ${(await tailOf(log))?.slice(-500)}`,
      hint: 'Remove the cause, then run again. The request stands until "merge-train remove" withdraws it.'
    })
  }
}
