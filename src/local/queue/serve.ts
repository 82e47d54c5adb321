/** Works through the requests of `add`, one train after another, until none is left. */
import {setTimeout as sleep} from 'node:timers/promises'
import {hasCode, messageOf, TrainError} from '../../errors.js'
import {NOTICES} from '../../messages/local.js'
import {asDiskError} from '../disk.js'
import {findOwner, takeLock} from '../lock.js'
import {openLocalTrain} from '../ports.js'
import {openLocalRepo, type LocalRepo} from '../preflight.js'
import {pushEarlierLandings, tickOnce, type RunOptions} from '../run.js'
import {Inbox, keyOf, type Settings} from './inbox.js'
import {Intake} from './intake.js'

const CHECK_MS = 250

export type ServeOptions = Pick<RunOptions, 'repo' | 'base' | 'log' | 'signal' | 'onEvent'>

async function runTrain(settings: Settings, inbox: Inbox, options: ServeOptions): Promise<void> {
  const queue = {command: keyOf(settings), hasArrivals: async () => (await intake.arrivals()).length > 0}
  const train = await openLocalTrain({...options, ...settings, branches: []}, queue)
  const intake: Intake = new Intake(train, inbox, settings)
  const {journal, ports} = train
  try {
    do await intake.update()
    while ((await tickOnce(train, options)) || (!ports.lander.permanentRefusal && (await queue.hasArrivals())))
    await ports.gates.close()
    if (journal.requests.some(({exit}) => exit?.reason.code === 'already-landed')) await pushEarlierLandings(train)
    await intake.settleAll()
    journal.isFinished = true
    await ports.changes.save()
  } catch (error) {
    // Whatever has landed or left by now is told so, and does not share in the error.
    await intake.settleEnded([]).catch(() => undefined)
    throw error
  } finally {
    await train.close()
  }
}

/** An error ends the requests that it concerns, so that their callers hear of it, and other requests still get a turn. */
async function serveAll({base, paths}: LocalRepo, inbox: Inbox, options: ServeOptions): Promise<void> {
  const {log, signal} = options
  let waitingFor: number | undefined
  await inbox.forgetOld()
  for (let first; (first = (await inbox.pending())[0]);) {
    const {settings} = first
    const owner = await findOwner(paths.locks)
    if (owner && owner.pid !== waitingFor) log.info(NOTICES.behindRun(owner.pid))
    waitingFor = owner?.pid
    try {
      await (owner ? sleep(CHECK_MS, undefined, {signal}) : runTrain(settings, inbox, {...options, base}))
    } catch (cause) {
      if (signal.aborted) throw cause
      if (hasCode(cause, 'busy')) continue
      const error = asDiskError(cause)
      const unexpected = {code: 'unexpected', message: messageOf(error), hint: `Its log is ${inbox.output.log}.`}
      log.warn(error instanceof TrainError ? error.message : String((error as Error).stack ?? error))
      const tickets = (await inbox.pending()).filter(ticket => keyOf(ticket.settings) === keyOf(settings))
      await inbox.settle(tickets, {
        atMs: Date.now(),
        errors: error instanceof TrainError ? error.problems : [unexpected]
      })
    }
  }
}

/**
 * Returns once no request is left, or another process serves them. A caller writes its request and then looks for a
 * server, and a server gives up its lock and then looks for requests. So one of the two always sees the other.
 */
export async function serveQueue(options: ServeOptions): Promise<void> {
  const localRepo = await openLocalRepo(options)
  const inbox = new Inbox(localRepo.paths)
  while ((await inbox.pending()).length > 0 && !(await findOwner(inbox.locks.server))) {
    const release = await takeLock(inbox.locks.server, localRepo.base).catch((error: unknown) => {
      if (!hasCode(error, 'busy')) throw error
    })
    if (release) await serveAll(localRepo, inbox, options).finally(release)
  }
}
