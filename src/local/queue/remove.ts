/** `remove`: withdraws branches from the local train, and makes sure that they can no longer land. */
import {setTimeout as sleep} from 'node:timers/promises'
import {TrainError} from '../../errors.js'
import {explainLocally} from '../../messages/local.js'
import {listOf} from '../../messages/text.js'
import type {Change} from '../../train/admission/shared-commits.js'
import {matching} from '../branch-names.js'
import {hasLanded, landingsOf} from '../journal.js'
import {findOwner} from '../lock.js'
import {fromMainWorkTree, openLocalRepo, readPreviousRun, type LocalRepo, type RunRequest} from '../preflight.js'
import {HEADS} from '../repository.js'
import {Inbox} from './inbox.js'

const CHECK_MS = 100

export interface Removed {
  base: string
  removed: string[]
  /** Those whose landing was under way, and was completed. */
  landed: string[]
}

/** The train saves its intent to land, and then looks for withdrawals. So only a saved intent can still be carried out. */
async function landsAfterAll({id, head}: Change, localRepo: LocalRepo): Promise<boolean> {
  const {repository, base, paths} = localRepo
  for (; ; await sleep(CHECK_MS)) {
    const previous = await readPreviousRun(localRepo)
    const landing = landingsOf(previous).findLast(other => other.id === id && other.head === head)
    if (landing && (await repository.isAncestor(landing.commit, HEADS + base))) return true
    const intent = previous.state.checkpoint.landing
    const entry = intent?.entries.find(other => other.id === id)
    if (!intent || !entry) return false
    if (await findOwner(paths.locks)) continue
    const since = ['rev-list', '--first-parent', '--no-commit-header', '--format=%T', `${intent.base}..${HEADS}${base}`]
    return (await repository.git.lines(since)).includes(entry.tree)
  }
}

export async function removeFromTrain(request: Pick<RunRequest, 'repo' | 'base' | 'branches'>): Promise<Removed> {
  const options = await fromMainWorkTree(request)
  const localRepo = await openLocalRepo(options)
  const {base, paths} = localRepo
  const inbox = new Inbox(paths)
  const names = options.branches
  const tickets = await inbox.pending()
  const previous = await readPreviousRun(localRepo)
  const requests = previous.journal?.isFinished === false ? previous.journal.requests : []
  const ofRun = requests.filter(each => !each.tickets && !each.exit && !hasLanded(each, landingsOf(previous)))
  const present = [...tickets, ...ofRun]
  const presentIds = [...new Set(present.map(({id}) => id))]
  const absent = names.filter(name => matching(name, presentIds).length === 0)
  if (absent.length > 0) {
    throw new TrainError({
      code: 'not-in-train',
      message: `${listOf(absent)} is not in the train of ${base}, so nothing was removed.`,
      hint:
        presentIds.length > 0
          ? `The train has ${listOf(presentIds)}.`
          : '"merge-train status --local" shows what became of it.'
    })
  }
  const ids = [...new Set(names.flatMap(name => matching(name, presentIds)))]
  for (const each of present) if (ids.includes(each.id)) await inbox.withdraw(each)
  const result: Removed = {base, removed: [], landed: []}
  for (const id of ids) {
    const hasLandedNow = await landsAfterAll(present.findLast(each => each.id === id) as Change, localRepo)
    result[hasLandedNow ? 'landed' : 'removed'].push(id)
    if (hasLandedNow) continue
    const ejected = [{id, reason: 'withdrawn' as const, ...explainLocally({code: 'withdrawn'}), failedCases: []}]
    const outcome = {base, landed: [], ejected, held: [], flakyCases: [], runs: 0, logs: [], gatesNotRun: []}
    await inbox.settle(
      tickets.filter(ticket => ticket.id === id),
      {atMs: Date.now(), result: outcome}
    )
  }
  return result
}
