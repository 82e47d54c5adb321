/** Lets one process at a time run the train of a base, and notices when that process has died. */
import {execFile} from 'node:child_process'
import {randomInt} from 'node:crypto'
import {mkdir, rm, writeFile} from 'node:fs/promises'
import {hostname} from 'node:os'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {promisify} from 'node:util'
import {TrainError} from '../errors.js'
import {namesIn, newNonce, shortHash} from './files.js'
import {exists, statOf} from './process-group.js'

const TRIES = 4
const CLAIM = /^(\d+)\.(\w+)\.(\w+)\.\w+$/
const UNKNOWN = 'unknown'

export interface Owner {
  pid: number
  file: string
  isHere: boolean
}

/** A digest of when a process started. It differs for a later process with the same id, and for a zombie. */
async function processStartId(pid: number): Promise<string> {
  const mark = (state = '', start = ''): string => (state.startsWith('Z') ? 'zombie' : shortHash(start))
  if (process.platform === 'linux') {
    const fields = statOf(pid)
    return fields.length > 0 ? mark(fields[0], fields[19]) : UNKNOWN
  }
  try {
    const env = {PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC'}
    const {stdout} = await promisify(execFile)('ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], {env})
    const [state, ...start] = stdout.trim().split(/\s+/)
    return mark(state, start.join(' '))
  } catch {
    return UNKNOWN
  }
}

async function claimsIn(folder: string): Promise<(Owner & {isLive: boolean})[]> {
  const claims = (await namesIn(folder)).map(name => CLAIM.exec(name)).filter(claim => claim !== null)
  return Promise.all(
    claims.map(async ([name, id, birth, host]) => {
      const [pid, isHere] = [Number(id), host === shortHash(hostname())]
      const now = await processStartId(pid)
      // A process on another machine cannot be looked at, so it counts as alive.
      const isLive = !isHere || (exists(pid) && (now === birth || now === UNKNOWN || birth === UNKNOWN))
      return {pid, file: join(folder, name), isHere, isLive}
    })
  )
}

export async function findOwner(folder: string): Promise<Owner | undefined> {
  return (await claimsIn(folder)).find(({isLive}) => isLive)
}

export function busy(base: string, {pid, file, isHere}: Owner): TrainError {
  return new TrainError({
    code: 'busy',
    message: `A train is already running on ${base}, as process ${pid}${isHere ? '' : ' of another machine'}.`,
    hint: isHere
      ? 'Run again when it has ended, or join it with "merge-train add".'
      : `Run again when it has ended. If it is gone, delete ${file}.`
  })
}

/**
 * Takes the train of a base, and returns how to give it back. Each contender leaves a claim under a name of its own and
 * then looks for others. So a dead owner's claim can be removed with no risk of removing a successor's.
 */
export async function takeLock(folder: string, base: string): Promise<() => Promise<void>> {
  const own = join(
    folder,
    [process.pid, await processStartId(process.pid), shortHash(hostname()), newNonce()].join('.')
  )
  const release = (): Promise<void> => rm(own, {force: true})
  await mkdir(folder, {recursive: true})
  for (let tries = 1; ; tries++) {
    await writeFile(own, '')
    const others = (await claimsIn(folder)).filter(({file}) => file !== own)
    const rival = others.find(({isLive}) => isLive)
    if (!rival) {
      await Promise.all(others.map(({file}) => rm(file, {force: true})))
      return release
    }
    await release()
    if (tries === TRIES) throw busy(base, rival)
    // Two that start together see each other, and both step back.
    await sleep(randomInt(10, 80))
  }
}
