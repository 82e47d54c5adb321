/** The journal of a local train: which branches the latest run was asked to land, and what became of each. */
import {z} from 'zod'
import {TrainError, type Problem} from '../errors.js'
import type {Repo} from '../ports.js'
import type {ReadonlyState} from '../state/state.js'
import {findSharedCommits, type Change} from '../train/admission/shared-commits.js'
import {hintSchema, reasonSchema} from '../train/model.js'
import {expandPatterns} from './branch-names.js'
import {failureSchema} from './failure.js'
import {newNonce, readJson} from './files.js'
import type {Removal} from './queue/inbox.js'
import {unknownBranch, type Branch, type Repository} from './repository.js'
import {overridesSchema} from './settings.js'
import {squashMessage} from './squash-message.js'

const EJECTED_KEPT = 100
const strings = z.array(z.string())

const requestSchema = z.object({
  id: z.string(),
  head: z.string(),
  nonce: z.string(),
  title: z.string(),
  squashMessage: z.string(),
  /** For a request of `add`: when the train took it, and the nonces of the callers' tickets. */
  atMs: z.number().optional(),
  tickets: strings.optional(),
  /** How the request ended, other than by landing. */
  exit: z
    .object({
      reason: reasonSchema,
      cases: strings,
      hints: z.array(hintSchema).readonly().optional(),
      log: z.string().optional(),
      failure: failureSchema.optional()
    })
    .optional()
})

const journalSchema = z.object({
  version: z.literal(1),
  /** What the command asked for. The same command resumes a run that did not finish. */
  command: z.string(),
  /** The flags that it runs with. */
  overrides: overridesSchema.optional(),
  askedAtMs: z.number(),
  isFinished: z.boolean(),
  /** In the order asked for. */
  requests: z.array(requestSchema),
  /** Those that have landed, in order. The state remembers only so many, and a run can name more. */
  landed: z.array(z.object({id: z.string(), head: z.string(), commit: z.string()})),
  /** The ids of the requests and of `ejected`, oldest branch first: commits that two branches share belong to the older. */
  byAge: strings,
  /** Branches that earlier runs ejected, and that are not asked for now. No other branch may carry them in. */
  ejected: z.array(z.object({id: z.string(), head: z.string()})),
  /** The nonces of the removals that `ejected` has taken account of. */
  removals: strings.optional()
})

export type Request = z.infer<typeof requestSchema>
/** The requests of the latest run. On GitHub the pull requests hold these facts. */
export type Journal = z.infer<typeof journalSchema>

export const readJournal = (path: string): Promise<Journal | undefined> => readJson(path, journalSchema)

/** What the last run has left. */
export interface PreviousRun {
  state: ReadonlyState
  journal?: Journal
}

/** Oldest first. */
export function landingsOf({state, journal}: PreviousRun): Journal['landed'] {
  const forgotten = (journal?.landed ?? []).filter(({commit}) => !state.landed.some(other => other.commit === commit))
  return [...forgotten, ...state.landed]
}

export function hasLanded({id, head, exit}: Request, landings: Change[]): boolean {
  return exit?.reason.code === 'already-landed' || landings.some(other => other.id === id && other.head === head)
}

/** The named and matched branches at their heads. One that has landed may have been deleted since. */
export function resolveHeads(
  names: string[],
  base: string,
  branches: Map<string, Branch>,
  previousRun: PreviousRun
): Change[] {
  const landed = [
    ...landingsOf(previousRun),
    ...(previousRun.journal?.requests ?? []).filter(each => hasLanded(each, []))
  ]
  const problems: Problem[] = []
  const changes = expandPatterns(names, base, branches).map(id => {
    const head = (branches.get(id) ?? landed.findLast(other => other.id === id))?.head
    if (head === undefined) problems.push(unknownBranch(id, [...branches.keys()]))
    if (id === base) {
      const hint = 'Leave it out, or name another base with --base.'
      problems.push({code: 'branch-is-base', message: `${id} is the base, so it cannot land.`, hint})
    }
    return {id, head: head ?? ''}
  })
  if (problems.length > 0) throw new TrainError(problems)
  return changes
}

export interface RequestContext {
  repository: Repository
  repo: Repo
  baseCommit: string
  branches: Map<string, Branch>
  state: ReadonlyState
  command: string
  removals: Removal[]
}

async function oldestFirst(changes: Change[], {repository, branches}: RequestContext): Promise<Change[]> {
  const createdAt = new Map<string, number | undefined>()
  for (const {id} of changes) {
    const ref = branches.get(id)?.ref
    createdAt.set(id, ref === undefined ? undefined : await repository.readCreationTime(ref))
  }
  return changes.toSorted((a, b) => (createdAt.get(a.id) ?? 0) - (createdAt.get(b.id) ?? 0))
}

async function newRequest({id, head}: Change, others: string[], {repository}: RequestContext): Promise<Request> {
  const list = (...args: string[]): Promise<string> =>
    repository.git.text(['rev-list', '--no-commit-header', '--ignore-missing', ...args, '--'])
  const text = await list(
    '--no-merges',
    '--topo-order',
    '--reverse',
    '--format=%an <%ae>%n%B%x00',
    head,
    '--not',
    ...others
  )
  const commits = [...text.matchAll(/(.+)\n([^\0]*)\0/g)].map(([, author = '', message = '']) => ({author, message}))
  return {
    id,
    head,
    nonce: newNonce(),
    title: commits[0]?.message.trim().split('\n', 1).join('') || id,
    // A squash has the head's author.
    squashMessage: squashMessage(id, commits, await list('-1', '--format=%an <%ae>', head))
  }
}

export function resumes(previous: Journal | undefined, command: string): previous is Journal {
  return previous?.command === command && !previous.isFinished
}

function ejectedBefore(
  changes: Change[],
  previous: Journal | undefined,
  {branches, state, removals}: RequestContext
): Change[] {
  const ejectedLast = (previous?.requests ?? []).filter(
    ({exit}) => exit && !['already-landed', 'empty'].includes(exit.reason.code)
  )
  // A request can be removed before any train has taken it, or while its train is dead.
  const landings = landingsOf({state, journal: previous})
  const removed = removals.filter(
    ({id, head, nonce}) =>
      !previous?.removals?.includes(nonce) && !landings.some(other => other.id === id && other.head === head)
  )
  const all = [...(previous?.ejected ?? []), ...ejectedLast, ...removed]
  return [...new Map(all.map(change => [change.id, change])).values()]
    .filter(({id}) => branches.has(id) && !changes.some(change => change.id === id))
    .slice(-EJECTED_KEPT)
    .map(({id, head}) => ({id, head}))
}

/** The requests for these branches. A resumed run keeps those whose heads have not moved, and so builds the same commits. */
export async function buildJournal(
  changes: Change[],
  previous: Journal | undefined,
  context: RequestContext
): Promise<Journal> {
  const {repo, baseCommit, state, command} = context
  const resumed = resumes(previous, command) ? previous : undefined
  const missing = await repo.fetch(changes.map(({head}) => head))
  const ejected = ejectedBefore(changes, previous, context)
  // The ejected go first: between branches of equal age, shared commits then count as theirs, and do not land.
  const byAge = await oldestFirst([...ejected, ...changes], context)
  const heads = changes.map(({head}) => head).filter(head => !missing.includes(head))
  const sharedCommitsOf = findSharedCommits(
    await repo.graph(baseCommit, heads),
    byAge.filter(change => changes.includes(change)),
    state.landed.map(({head}) => head)
  )
  const requests: Request[] = []
  for (const change of changes) {
    const kept = resumed?.requests.find(({id, head}) => id === change.id && head === change.head)
    requests.push(kept ?? (await newRequest(change, [baseCommit, ...sharedCommitsOf(change).alreadyApplied], context)))
  }
  const landed = (previous?.landed ?? []).filter(({id}) => changes.some(change => change.id === id))
  const askedAtMs = resumed?.askedAtMs ?? Date.now()
  const removals = context.removals.map(({nonce}) => nonce)
  return {
    version: 1,
    command,
    askedAtMs,
    isFinished: false,
    requests,
    landed,
    byAge: byAge.map(({id}) => id),
    ejected,
    removals
  }
}
