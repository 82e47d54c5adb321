/** Reads what a `Depends-On` names, and has train/admission/dependency-rules.ts judge it. */
import type {Policy} from '../../policy/policy.js'
import type {Context} from '../../ports.js'
import {
  cycleOutsideTrain,
  effectOnRequest,
  judgeSameRepo,
  requiredGoAhead,
  undeclaredUpstreams,
  upstreamConfigOf,
  upstreamProblems,
  type BranchFacts,
  type DependencyOutcome,
  type DependencyProblem
} from '../../train/admission/dependency-rules.js'
import {keyOf, type Declared, type Ref} from '../../train/admission/depends-on.js'
import type {Reason, Upstream} from '../../train/model.js'
import {DEPTH_MAX} from '../pulls/branch-pulls.js'
import type {PullSummary, Pull} from '../pulls/queries.js'
import type {PullReader} from '../pulls/reader.js'
import type {Session} from '../session.js'
import {declaredBy, repositoryName, LinkedPulls, walk, type Linked} from './linked-pulls.js'

/** Resolves dependencies for both the train and the command `plan`. It knows no state and writes nothing. */
export class DependencyResolver {
  constructor(
    private readonly linked: LinkedPulls,
    private readonly fetchBranch: (branch: string, repository: string) => Promise<BranchFacts>
  ) {}

  /** `base` is the branch on which the dependant will land. */
  async resolveSameRepo(ref: Ref, dependant: Ref, base: string): Promise<DependencyOutcome> {
    const judging = judgeSameRepo(ref, await this.linked.read(ref), {dependant, base, depthMax: DEPTH_MAX})
    let step = judging.next()
    while (!step.done) step = judging.next(await this.fetchBranch(step.value, ref.repository))
    return step.value
  }

  /**
   * Yields each problem as it is found, and each upstream that could be read. The train stops at the first problem,
   * which saves the later requests, and `plan` goes on. Only repositories that the policy names are read, so a
   * description cannot steer the train's token anywhere else.
   */
  async *resolveCrossRepo(refs: readonly Ref[], policy: Policy): AsyncGenerator<DependencyProblem | Linked> {
    yield* undeclaredUpstreams(refs, policy)
    for (const ref of refs.filter(each => upstreamConfigOf(policy, each))) {
      const found = await this.linked.read(ref)
      yield* upstreamProblems(ref, found, policy)
      if (typeof found !== 'string') yield found
    }
  }
}

/** What a pull request's dependencies mean for its request. */
export interface ResolvedDependencies {
  /** The ids of the entries that must be ahead of it. */
  after: string[]
  upstreams?: Upstream[]
  rejection?: Reason
  blocker?: Reason
}

/** GitHub shows a pull request as open for a while after the base has been moved over it. */
export function hasLanded({number, headRefOid}: PullSummary, {landed}: Context['state']): boolean {
  return landed.some(({id, head}) => id === String(number) && head === headRefOid)
}

/** The train's use of the resolver. What the open pull requests or the state already tell costs no request. */
export class Dependencies {
  private readonly home: string
  private readonly linked: LinkedPulls
  private readonly resolver: DependencyResolver

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {
    this.home = repositoryName(session.api)
    this.linked = new LinkedPulls(session.api)
    this.resolver = new DependencyResolver(this.linked, branch => pulls.fetchBranchInfo(branch))
  }

  /** `goAheads` are the ids of the sets of upstreams that writers have approved on the pull request. */
  async resolve(
    pull: Pull,
    {refs, flaws}: Declared,
    goAheads: readonly string[],
    context: Context
  ): Promise<ResolvedDependencies> {
    const id = String(pull.number)
    if (flaws[0]) return {after: [], rejection: {code: 'dependency-unknown', detail: flaws[0], ids: [id, flaws[0]]}}
    const sameRepo = refs.filter(({repository}) => repository === this.home)
    const crossRepo = refs.filter(({repository}) => repository !== this.home)
    const parts: ResolvedDependencies[] = []
    for (const ref of sameRepo) parts.push(await this.resolveSameRepo(pull, ref, context))
    if (crossRepo.length > 0) parts.push(await this.resolveCrossRepo(pull, crossRepo, goAheads, context.policy))
    const rejection = parts.find(part => part.rejection)?.rejection ?? (await this.findCycle(pull, refs, context))
    return {
      after: parts.flatMap(({after}) => after),
      upstreams: parts.at(-1)?.upstreams,
      rejection,
      blocker: parts.find(part => part.blocker)?.blocker
    }
  }

  private refOf({number}: PullSummary): Ref {
    return {repository: this.home, number}
  }

  private async resolveSameRepo(pull: Pull, ref: Ref, {state}: Context): Promise<ResolvedDependencies> {
    const {open} = await this.pulls.cachedSnapshot()
    const findOpen = ({number}: Ref): PullSummary | undefined => open.find(other => other.number === number)
    const waitFor = (other: Ref): ResolvedDependencies => {
      const listed = findOpen(other)
      return {after: listed && hasLanded(listed, state) ? [] : [String(other.number)]}
    }
    if (findOpen(ref)) return waitFor(ref)
    if (state.landed.some(({id}) => id === String(ref.number))) return {after: []}
    const {problem, waitsFor} = await this.resolver.resolveSameRepo(ref, this.refOf(pull), this.session.base)
    return waitsFor ? waitFor(waitsFor) : {after: [], ...(problem && effectOnRequest(problem, this.refOf(pull)))}
  }

  private async resolveCrossRepo(
    pull: Pull,
    refs: Ref[],
    goAheads: readonly string[],
    policy: Policy
  ): Promise<ResolvedDependencies> {
    const found: Linked[] = []
    for await (const result of this.resolver.resolveCrossRepo(refs, policy)) {
      if ('code' in result) return {after: [], ...effectOnRequest(result, this.refOf(pull))}
      found.push(result)
    }
    const goAhead = requiredGoAhead({fork: pull.isCrossRepository, head: pull.headRefOid}, found, policy)
    if (goAhead && !goAheads.includes(goAhead.setId))
      return {after: [], blocker: {code: 'needs-go-ahead', ids: refs.map(keyOf), commands: [goAhead.command]}}
    const upstreams = found.map(({ref, mergedAs, head, fork}) => ({
      ...ref,
      merged: mergedAs !== undefined,
      commit: mergedAs ?? head,
      fork
    }))
    const ids = upstreams.filter(({merged}) => !merged).map(keyOf)
    return {after: [], upstreams, blocker: ids.length > 0 ? {code: 'upstream-waiting', ids} : undefined}
  }

  /** Follows the descriptions of open pull requests, here and in the repositories that the policy names. */
  private async findCycle(pull: Pull, refs: Ref[], {policy, state}: Context): Promise<Reason | undefined> {
    if (refs.length === 0) return undefined
    const {asked, open} = await this.pulls.cachedSnapshot()
    const root = this.refOf(pull)
    const needs = await walk(root, async ref => {
      if (keyOf(ref) === keyOf(root)) return refs
      if (ref.repository === this.home) {
        const known = asked.find(({number}) => number === ref.number)
        if (known) return hasLanded(known, state) ? [] : declaredBy(known, this.home).refs
        if (!open.some(({number}) => number === ref.number)) return []
      } else if (!upstreamConfigOf(policy, ref)) {
        return []
      }
      const found = await this.linked.read(ref)
      return typeof found !== 'string' && found.state === 'OPEN' ? found.declared.refs : []
    })
    const inTrain = asked.map(each => this.refOf(each))
    return cycleOutsideTrain(needs, root, inTrain)
  }
}
