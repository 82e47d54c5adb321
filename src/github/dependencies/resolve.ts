import type {UpstreamConfig, Policy} from '../../policy/policy.js'
import type {Context} from '../../ports.js'
import type {State} from '../../state/state.js'
import {
  goAheadFor,
  idOf,
  keyOf,
  mergeOrder,
  setIdOf,
  type Declared,
  type Ref
} from '../../train/admission/depends-on.js'
import type {Reason, Upstream} from '../../train/model.js'
import {declaredBy, repositoryName, LinkedPulls, walk, type Linked} from './linked-pulls.js'
import {DEPTH_MAX} from '../pulls/branch-pulls.js'
import type {PullReader} from '../pulls/reader.js'
import type {PullSummary, Pull} from '../pulls/queries.js'
import type {Session} from '../session.js'

/** What a pull request's dependencies come to. */
export interface ResolvedDependencies {
  after: string[]
  upstreams?: Upstream[]
  rejection?: Reason
  blocker?: Reason
}

/** GitHub shows a pull request as open for a while after the base has been moved over it. */
export function hasLanded({number, headRefOid}: PullSummary, {landed}: State): boolean {
  return landed.some(({id, head}) => id === String(number) && head === headRefOid)
}

export const upstreamConfigOf = ({upstreams}: Policy, {repository}: Ref): UpstreamConfig | undefined =>
  upstreams.find(config => config.repository === repository)

/** Looks up what descriptions declare. A pull request that declares nothing costs no request. */
export class Dependencies {
  private readonly home: string
  private readonly linked: LinkedPulls

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {
    this.home = repositoryName(session.api)
    this.linked = new LinkedPulls(session.api)
  }

  /** `goAheads` are the sets that writers have named on the pull request. */
  async resolve(
    pull: Pull,
    {refs, flaws}: Declared,
    goAheads: readonly string[],
    context: Context
  ): Promise<ResolvedDependencies> {
    const id = String(pull.number)
    if (flaws[0]) return {after: [], rejection: {code: 'dependency-unknown', detail: flaws[0], ids: [id, flaws[0]]}}
    const [own, foreign] = [true, false].map(isOwn => refs.filter(ref => (ref.repository === this.home) === isOwn))
    const parts: ResolvedDependencies[] = []
    for (const ref of own ?? []) parts.push(await this.resolveSameRepo(id, ref, context))
    if (foreign?.length) parts.push(await this.resolveCrossRepo(pull, foreign, goAheads, context.policy))
    const rejection = parts.find(part => part.rejection)?.rejection ?? (await this.cycleThrough(pull, refs, context))
    return {
      after: parts.flatMap(({after}) => after),
      upstreams: parts.at(-1)?.upstreams,
      rejection,
      blocker: parts.find(part => part.blocker)?.blocker
    }
  }

  private unknown(id: string, ref: Ref): ResolvedDependencies {
    const other = idOf(ref, this.home)
    const detail = ref.repository === this.home ? `#${other}` : other
    return {after: [], rejection: {code: 'dependency-unknown', detail, ids: [id, other]}}
  }

  private async resolveSameRepo(id: string, ref: Ref, {state}: Context): Promise<ResolvedDependencies> {
    const {open} = await this.pulls.cachedSnapshot()
    const other = String(ref.number)
    const listed = open.find(({number}) => number === ref.number)
    if (listed) return {after: hasLanded(listed, state) ? [] : [other]}
    if (state.landed.some(landed => landed.id === other)) return {after: []}
    const found = await this.linked.read(ref)
    if (typeof found === 'string') return this.unknown(id, ref)
    if (found.state === 'CLOSED') return {after: [], blocker: {code: 'dependency-closed', ids: [other]}}
    if (found.state === 'OPEN') return {after: [other]}
    return this.resolveViaParent(id, found, state)
  }

  /** What was merged into another pull request's branch reaches the base only with that one, and so on down a stack. */
  private async resolveViaParent(
    id: string,
    {ref, base, defaultBranch, mergedAtMs = 0}: Linked,
    state: State
  ): Promise<ResolvedDependencies> {
    const destinations = [this.session.base, defaultBranch]
    const astray: Reason = {code: 'dependency-astray', ids: [String(ref.number)], detail: base}
    let [branch, sinceMs] = [base, mergedAtMs]
    for (let depth = 0; !destinations.includes(branch); depth++) {
      const {pulls, isProtected} = await this.pulls.fetchBranchInfo(branch)
      const carrier =
        pulls.find(({mergedAt}) => mergedAt !== null && mergedAt >= sinceMs) ??
        pulls.find(each => each.state === 'OPEN')
      if (!carrier && (isProtected || pulls.length === 0)) break
      if (!carrier || depth === DEPTH_MAX) return {after: [], blocker: astray}
      if (carrier.mergedAt === null) {
        const listed = (await this.pulls.cachedSnapshot()).open.find(({number}) => number === carrier.number)
        const isMet = String(carrier.number) === id || (listed && hasLanded(listed, state))
        return {after: isMet ? [] : [String(carrier.number)]}
      }
      ;[branch, sinceMs] = [carrier.baseRefName, carrier.mergedAt]
    }
    return {after: []}
  }

  /** No repository is looked at unless the policy names it, so a description cannot steer the token anywhere else. */
  private async resolveCrossRepo(
    pull: Pull,
    refs: Ref[],
    goAheads: readonly string[],
    policy: Policy
  ): Promise<ResolvedDependencies> {
    const stranger = refs.find(ref => !upstreamConfigOf(policy, ref))
    if (stranger)
      return {after: [], rejection: {code: 'upstream-undeclared', ids: [keyOf(stranger)], detail: stranger.repository}}
    const held = (blocker: Reason): ResolvedDependencies => ({after: [], blocker})
    const set: Linked[] = []
    for (const ref of refs) {
      const found = await this.linked.read(ref)
      const ids = [keyOf(ref)]
      if (found === 'unknown') return this.unknown(String(pull.number), ref)
      if (found === 'unreadable') return held({code: 'upstream-unreadable', ids})
      if (found.state === 'CLOSED') return held({code: 'dependency-closed', ids})
      const branch = upstreamConfigOf(policy, ref)?.branch ?? found.defaultBranch
      if (found.base !== branch) return held({code: 'upstream-wrong-base', ids, detail: branch})
      set.push(found)
    }
    const setId = setIdOf(set.map(({ref, ownHead}) => ({ref, head: ownHead})))
    const command = goAheadFor(setId, {fork: pull.isCrossRepository, head: pull.headRefOid})
    if (refs.some(ref => upstreamConfigOf(policy, ref)?.needsGoAhead) && !goAheads.includes(setId))
      return held({code: 'needs-go-ahead', ids: refs.map(keyOf), commands: [command]})
    const upstreams = set.map(({ref, mergedAs, head, fork}) => ({
      ...ref,
      merged: mergedAs !== undefined,
      commit: mergedAs ?? head,
      fork
    }))
    const ids = upstreams.filter(({merged}) => !merged).map(keyOf)
    return {after: [], upstreams, blocker: ids.length > 0 ? {code: 'upstream-waiting', ids} : undefined}
  }

  /** A cycle that passes through a pull request outside the train. Admission finds those that stay inside it. */
  private async cycleThrough(pull: Pull, refs: Ref[], {policy, state}: Context): Promise<Reason | undefined> {
    if (refs.length === 0) return undefined
    const {asked, open} = await this.pulls.cachedSnapshot()
    const root = {repository: this.home, number: pull.number}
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
    const inside = new Set([pull, ...asked].map(({number}) => keyOf({repository: this.home, number})))
    const cycle = mergeOrder(needs, keyOf(root)).cycles.find(
      keys => keys[0] === keyOf(root) && keys.some(key => !inside.has(key))
    )
    const short = (key: string): string => (key.startsWith(`${this.home}#`) ? key.slice(this.home.length + 1) : key)
    return cycle && {code: 'dependency-cycle', ids: cycle.map(short)}
  }
}
