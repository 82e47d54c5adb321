/** The scratch repository: proving that it may be used, taking it, and cleaning it up. */
import {setTimeout as sleep} from 'node:timers/promises'
import {z} from 'zod'
import {messageOf, TrainError} from '../../src/errors.js'
import {isStatus} from '../../src/github/api/errors.js'
import {DASHBOARD_LABEL, FREEZE_LABEL, LABEL} from '../../src/github/names.js'
import {Client, type Address} from './client.js'
import {History, type Files} from './history.js'

/** Names the rulesets, the label and the webhook that the run makes, so that no other is ever deleted. */
export const OWN_NAME = 'merge-train-live'
export const ACTIONS_BRANCH = 'live-actions'
/** Exists from a run's first write to its last. Only with it may anything be deleted. Its message has what to restore. */
const LOCK = 'refs/merge-train-live/lock'
const CANCEL_DELAYS_MS = [200, 500, 1000, 2000, 5000, ...Array<number>(12).fill(10_000)]

const lockSchema = z.object({id: z.number(), base: z.string(), deleteBranchOnMerge: z.boolean()})

interface Settings {
  id: number
  full_name: string
  default_branch: string
  fork: boolean
  archived: boolean
  has_issues: boolean
  allow_merge_commit?: boolean
  delete_branch_on_merge?: boolean
  permissions?: {admin: boolean}
}

export interface Run {
  id: number
  path: string
  event: string
  status: string
  conclusion: string | null
  run_attempt: number
  head_branch: string
  display_title: string
  html_url: string
}

/** For `catch`. 404: it is gone already. 403: the plan or the token has no such feature, so none can have been made. */
function ifAbsent(error: unknown): never[] {
  if (isStatus(error, 403, 404)) return []
  throw error
}

function refuse(code: string, message: string, hint: string): never {
  throw new TrainError({code, message, hint})
}

export class Scratch {
  readonly api: Client
  readonly history: History
  /** The default branch, as it is called now. */
  base = ''
  private original: z.infer<typeof lockSchema> = {id: 0, base: '', deleteBranchOnMerge: false}
  private lock: string | undefined

  constructor(
    readonly address: Address,
    readonly folder: string
  ) {
    this.api = new Client(address)
    this.history = new History(folder, address)
  }

  /** Only reads. Throws unless the repository is empty, or just as a finished run has left it. */
  async requireEmpty(): Promise<void> {
    const {repository} = this.address
    const settings = await this.open()
    const refs = await this.history.refs()
    if (refs.has(LOCK))
      refuse(
        'live-unfinished',
        `A run on ${repository} is under way, or was killed.`,
        'If it was killed, run this with --clean.'
      )
    const wasUsed = refs.size === 1 && refs.get(this.baseRef) === (await this.emptyCommit())
    const threads = await this.api.send<unknown[]>('GET /issues', {state: wasUsed ? 'open' : 'all', per_page: 1})
    const content = [
      refs.size > 0 && !wasUsed && 'commits',
      threads.length > 0 && 'issues or pull requests',
      (await this.rulesets()).length > 0 && 'rulesets',
      settings.fork && 'a parent'
    ].filter(Boolean)
    if (content.length > 0)
      refuse(
        'live-not-empty',
        `${repository} has ${content.join(' and ')}.`,
        'Create a new repository, without a README.'
      )
    if (settings.archived || !settings.has_issues || !settings.allow_merge_commit)
      refuse('live-settings', `${repository} must take pushes, issues and merge commits.`, 'Change its settings.')
  }

  /** Only reads. Throws unless a run has taken this very repository and not given it back. */
  async requireUnfinished(): Promise<void> {
    const {id} = await this.open()
    const lock = (await this.history.refs()).get(LOCK)
    const original = lock ? lockSchema.safeParse(JSON.parse(await this.history.messageOf(lock))).data : undefined
    if (original?.id !== id)
      refuse('live-nothing-to-clean', `No run on ${this.address.repository} is unfinished.`, 'Leave out --clean.')
    this.original = original
    this.lock = lock
  }

  /** The first writes. It looks again, since the confirmation may have taken long. */
  async take(actions: Files): Promise<void> {
    await this.requireEmpty()
    const {history} = this
    const empty = await this.emptyCommit()
    const expect = (await history.refs()).has(this.baseRef) ? empty : undefined
    this.lock = await history.commit(JSON.stringify({...this.original, process: crypto.randomUUID()}), {})
    await history.push({ref: this.baseRef, to: empty, expect}, {ref: LOCK, to: this.lock, expect: undefined})
    // The first branch of a repository becomes its default, so this one is pushed later.
    const copy = await history.commit('Copy the actions', actions)
    await history.push({ref: `refs/heads/${ACTIONS_BRANCH}`, to: copy, expect: undefined})
  }

  get baseRef(): string {
    return `refs/heads/${this.base}`
  }

  async baseTip(): Promise<string> {
    return this.history.fetch((await this.history.refs()).get(this.baseRef) ?? this.baseRef)
  }

  /** The latest hundred, newest first. No filter is used, since filtered lists can be days behind. */
  async runs(): Promise<Run[]> {
    return (await this.api.send<{workflow_runs: Run[]}>('GET /actions/runs', {per_page: 100})).workflow_runs
  }

  async rename(to: string): Promise<void> {
    await this.api.send('POST /branches/{branch}/rename', {branch: this.base, new_name: to})
    // GitHub answers at once, and renames in the background.
    for (const delayMs of CANCEL_DELAYS_MS) {
      const isDefault = (await this.api.send<Settings>('GET /')).default_branch === to
      if (isDefault && !(await this.history.refs()).has(this.baseRef)) break
      await sleep(delayMs)
    }
    this.base = to
  }

  /** Undoes one row, so that the next starts afresh. Returns what failed. */
  reset(): Promise<string[]> {
    return attemptAll([
      () => this.removeRules(),
      () => this.closeThreads(),
      () => this.cancelRuns(),
      () => this.restoreSettings(),
      () => this.deleteRefs([`refs/heads/${ACTIONS_BRANCH}`])
    ])
  }

  /** Gives the repository back, if this run has it. Returns what failed; the lock then stays, for another try. */
  async cleanUp(): Promise<string[]> {
    if (!this.lock || (await this.history.refs()).get(LOCK) !== this.lock) return []
    const failures = await attemptAll([
      () => this.removeRules(),
      () => this.closeThreads(),
      () => this.restoreSettings(),
      // With the workflows gone no tick can start another. One that is running can still land, so this is done twice.
      () => this.emptyBase(),
      () => this.cancelRuns(),
      () => this.emptyBase(),
      () => this.closeThreads(),
      () => this.deleteRefs([]),
      () => this.deleteArtifactsAndLabels()
    ])
    if (failures.length > 0) return failures
    return attemptAll([() => this.history.push({ref: LOCK, to: undefined, expect: this.lock})])
  }

  private async open(): Promise<Settings> {
    const {repository} = this.address
    const settings = await this.api.send<Settings>('GET /').catch((error: unknown) => {
      if (!isStatus(error, 401, 404)) throw error
      refuse('live-no-repository', `${repository} cannot be read: ${error.detail}.`, 'Check the name and the token.')
    })
    // GitHub follows a rename without a word, and the name that was confirmed must be the one that is written to.
    if (settings.full_name.toLowerCase() !== repository.toLowerCase())
      refuse('live-no-repository', `${repository} leads to ${settings.full_name}.`, 'Give the name that it has now.')
    if (!settings.permissions?.admin)
      refuse('live-not-admin', `The token does not administer ${repository}.`, 'Use the token of one of its admins.')
    await this.history.init()
    this.base = settings.default_branch
    this.original = {id: settings.id, base: this.base, deleteBranchOnMerge: settings.delete_branch_on_merge ?? false}
    return settings
  }

  /** A default branch cannot be deleted, so this is what is left on it. Its id is always the same for one repository. */
  private emptyCommit(): Promise<string> {
    const readme = `A scratch repository (${this.original.id}) for the live run of merge-train. It can be deleted.\n`
    return this.history.commit('Start afresh', {'README.md': readme}, {at: 946_684_800})
  }

  private async emptyBase(): Promise<void> {
    const expect = (await this.history.refs()).get(this.baseRef)
    await this.history.push({ref: this.baseRef, to: await this.emptyCommit(), expect})
  }

  private rulesets(): Promise<{id: number; name: string}[]> {
    return this.api.list<{id: number; name: string}>('GET /rulesets', {includes_parents: false}).catch(ifAbsent)
  }

  private async removeRules(): Promise<void> {
    const {api} = this
    for (const {id, name} of await this.rulesets()) if (name === OWN_NAME) await api.send(`DELETE /rulesets/${id}`)
    await api.send('DELETE /branches/{branch}/protection', {branch: this.base}).catch(ifAbsent)
    for (const {id, config} of await api.list<{id: number; config: {url?: string}}>('GET /hooks').catch(ifAbsent))
      if (config.url?.endsWith(OWN_NAME)) await api.send(`DELETE /hooks/${id}`)
  }

  private async closeThreads(): Promise<void> {
    for (const {number} of await this.api.list<{number: number}>('GET /issues', {state: 'open'}))
      await this.api.send(`PATCH /issues/${number}`, {state: 'closed'})
  }

  /** A tick that is cancelled may just have started another, so this goes on until it finds none. */
  private async cancelRuns(): Promise<void> {
    for (const delayMs of CANCEL_DELAYS_MS) {
      const active = (await this.runs()).filter(({status}) => status !== 'completed')
      if (active.length === 0) return
      for (const {id} of active)
        await this.api.send(`POST /actions/runs/${id}/force-cancel`).catch((error: unknown) => {
          if (!isStatus(error, 409, 500)) throw error
        })
      await sleep(delayMs)
    }
    throw new Error('Some runs do not end when they are cancelled.')
  }

  private async restoreSettings(): Promise<void> {
    const {base, deleteBranchOnMerge} = this.original
    const settings = await this.api.send<Settings>('GET /')
    this.base = settings.default_branch
    if (this.base !== base) await this.rename(base)
    if (settings.delete_branch_on_merge !== deleteBranchOnMerge)
      await this.api.send('PATCH /', {delete_branch_on_merge: deleteBranchOnMerge})
  }

  private async deleteRefs(keep: string[]): Promise<void> {
    const refs = [...(await this.history.refs())].filter(([ref]) => ![this.baseRef, LOCK, ...keep].includes(ref))
    await this.history.push(...refs.map(([ref, expect]) => ({ref, to: undefined, expect})))
  }

  private async deleteArtifactsAndLabels(): Promise<void> {
    const {api} = this
    for (const {id} of await api.list<{id: number}>('GET /actions/artifacts', {}, 'artifacts'))
      await api.send(`DELETE /actions/artifacts/${id}`)
    for (const {name} of await api.list<{name: string}>('GET /labels'))
      if ([LABEL, FREEZE_LABEL, DASHBOARD_LABEL, OWN_NAME].includes(name)) await api.send(`DELETE /labels/${name}`)
  }
}

/** One step's failure stops none of the others. */
async function attemptAll(steps: (() => Promise<void>)[]): Promise<string[]> {
  const failures: string[] = []
  for (const step of steps) await step().catch((error: unknown) => failures.push(describeError(error)))
  return [...new Set(failures)]
}

/** Without the train's next step, which does not apply here. */
export function describeError(error: unknown): string {
  return error instanceof TrainError ? error.problems.map(({message}) => message).join(' ') : messageOf(error)
}
