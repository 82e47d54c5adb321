/** Decides what a `Depends-On` comes to, from facts that the caller has read. The train and `plan` both decide here. */
import type {Policy, UpstreamConfig} from '../../policy/policy.js'
import type {Reason} from '../model.js'
import {goAheadFor, idOf, keyOf, mergeOrder, setIdOf, type Ref} from './depends-on.js'

/** What the decisions need to know of a pull request that another depends on. */
export interface DependencyFacts {
  ref: Ref
  state: 'OPEN' | 'CLOSED' | 'MERGED'
  base: string
  defaultBranch: string
  /** The head as its author left it, before its own train restacked or pinned it. */
  ownHead: string
  mergedAtMs?: number
}

/** `unknown`: the repository has no such pull request. `unreadable`: the repository cannot be read. */
export type DependencyLookup = DependencyFacts | 'unknown' | 'unreadable'

/** Why the dependency `ref` cannot be met as things stand. */
export type DependencyProblem = {ref: Ref} & (
  | {code: 'dependency-unknown' | 'dependency-closed' | 'upstream-unreadable' | 'upstream-undeclared'}
  | {code: 'dependency-astray'; base: string}
  | {code: 'upstream-wrong-base'; consumedBranch: string}
)

/** What a dependency in the dependant's own repository comes to. With neither field, it is met. */
export interface DependencyOutcome {
  /** The open pull request that must land first. */
  waitsFor?: Ref
  problem?: DependencyProblem
}

/** The pull requests that were opened from a branch, oldest first, and whether the branch is protected. */
export interface BranchFacts {
  pulls: readonly {number: number; state: DependencyFacts['state']; baseRefName: string; mergedAt: number | null}[]
  isProtected: boolean
}

export const upstreamConfigOf = ({upstreams}: Policy, {repository}: Ref): UpstreamConfig | undefined =>
  upstreams.find(config => config.repository === repository)

/** The problems that a pull request has whoever depends on it. */
export function lookupProblem(ref: Ref, found: DependencyLookup): DependencyProblem | undefined {
  if (found === 'unknown') return {ref, code: 'dependency-unknown'}
  if (found === 'unreadable') return {ref, code: 'upstream-unreadable'}
  return found.state === 'CLOSED' ? {ref, code: 'dependency-closed'} : undefined
}

/**
 * Judges a dependency in the dependant's own repository. One that was merged into another pull request's branch
 * reaches `base` only with that pull request, and so on down a stack. To follow it, this yields the name of each
 * branch on the way, at most `depthMax` deep, and the caller answers with the facts.
 */
export function* judgeSameRepo(
  ref: Ref,
  found: DependencyLookup,
  {dependant, base, depthMax}: {dependant: Ref; base: string; depthMax: number}
): Generator<string, DependencyOutcome, BranchFacts> {
  // The dependant was read from the same repository, so it is this pull request that is out of reach.
  if (typeof found === 'string') return {problem: lookupProblem(ref, 'unknown')}
  if (found.state === 'CLOSED') return {problem: lookupProblem(ref, found)}
  if (found.state === 'OPEN') return {waitsFor: ref}
  let branch = found.base
  let arrivedAtMs = found.mergedAtMs ?? 0
  for (let depth = 0; branch !== base && branch !== found.defaultBranch; depth++) {
    const {pulls, isProtected} = yield branch
    // A pull request that was merged before the commits arrived on its branch did not take them along.
    const carrier =
      pulls.find(({mergedAt}) => mergedAt !== null && mergedAt >= arrivedAtMs) ??
      pulls.find(({state}) => state === 'OPEN')
    const isDestination = isProtected || pulls.length === 0
    if (!carrier && isDestination) break
    if (!carrier || depth === depthMax) return {problem: {ref, code: 'dependency-astray', base: found.base}}
    if (carrier.mergedAt === null)
      return carrier.number === dependant.number ? {} : {waitsFor: {...ref, number: carrier.number}}
    branch = carrier.baseRefName
    arrivedAtMs = carrier.mergedAt
  }
  return {}
}

/** The dependencies in other repositories that the policy does not name. This needs no look at them. */
export function undeclaredUpstreams(refs: readonly Ref[], policy: Policy): DependencyProblem[] {
  return refs.filter(ref => !upstreamConfigOf(policy, ref)).map(ref => ({ref, code: 'upstream-undeclared'}))
}

/** What is wrong with a dependency in a repository that the policy names, the gravest first. */
export function upstreamProblems(ref: Ref, found: DependencyLookup, policy: Policy): DependencyProblem[] {
  const problem = lookupProblem(ref, found)
  const problems = problem ? [problem] : []
  if (typeof found === 'string') return problems
  const consumedBranch = upstreamConfigOf(policy, ref)?.branch ?? found.defaultBranch
  return found.base === consumedBranch ? problems : [...problems, {ref, code: 'upstream-wrong-base', consumedBranch}]
}

/** The go-ahead that a writer must give for these upstreams at these heads. Undefined if the policy waives it for all. */
export function requiredGoAhead(
  dependant: {fork: boolean; head: string},
  upstreams: readonly DependencyFacts[],
  policy: Policy
): {setId: string; command: string} | undefined {
  if (!upstreams.some(({ref}) => upstreamConfigOf(policy, ref)?.needsGoAhead)) return undefined
  const setId = setIdOf(upstreams.map(({ref, ownHead}) => ({ref, head: ownHead})))
  return {setId, command: goAheadFor(setId, dependant)}
}

/** What a problem does to a request in the train: a rejection ends it, and a blocker makes it wait. */
export function effectOnRequest(problem: DependencyProblem, dependant: Ref): {rejection?: Reason; blocker?: Reason} {
  const {code, ref} = problem
  const id = idOf(ref, dependant.repository)
  switch (problem.code) {
    case 'dependency-unknown': {
      const detail = ref.repository === dependant.repository ? `#${id}` : id
      return {rejection: {code, detail, ids: [String(dependant.number), id]}}
    }
    case 'upstream-undeclared':
      return {rejection: {code, ids: [id], detail: ref.repository}}
    case 'dependency-closed':
    case 'upstream-unreadable':
      return {blocker: {code, ids: [id]}}
    case 'dependency-astray':
      return {blocker: {code, ids: [id], detail: problem.base}}
    case 'upstream-wrong-base':
      return {blocker: {code, ids: [id], detail: problem.consumedBranch}}
  }
}

/**
 * A cycle from `root` back to itself that passes through a pull request outside the train. `admit` finds the cycles
 * that stay inside it. `needs` says who depends on whom, by `keyOf`.
 */
export function cycleOutsideTrain(
  needs: ReadonlyMap<string, readonly string[]>,
  root: Ref,
  inTrain: readonly Ref[]
): Reason | undefined {
  const inside = new Set([root, ...inTrain].map(keyOf))
  const {cycles} = mergeOrder(needs, keyOf(root))
  const cycle = cycles.find(keys => keys[0] === keyOf(root) && keys.some(key => !inside.has(key)))
  const home = `${root.repository}#`
  return (
    cycle && {code: 'dependency-cycle', ids: cycle.map(key => (key.startsWith(home) ? key.slice(home.length) : key))}
  )
}
