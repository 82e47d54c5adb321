import type {Channel, Policy} from '../../policy/policy.js'
import type {Context} from '../../ports.js'
import type {State} from '../../state/state.js'
import {goAheadFor, idOf, keyOf, mergeOrder, setIdOf, type Declared, type Ref} from '../../train/admission/depends-on.js'
import type {Reason, Upstream} from '../../train/model.js'
import {declaredBy, homeOf, LinkedPulls, walk, type Linked} from './linked-pulls.js'
import {DEPTH_MAX} from '../pulls/branch-pulls.js'
import type {Pulls} from '../pulls/reader.js'
import type {Brief, Pull} from '../pulls/queries.js'
import type {Session} from '../session.js'

/** What a pull request's dependencies come to. */
export interface Needs {
  after: string[]
  upstreams?: Upstream[]
  voided?: Reason
  obstacle?: Reason
}

/** GitHub shows a pull request as open for a while after the base has been moved over it. */
export function hasLanded({number, headRefOid}: Brief, {landed}: State): boolean {
  return landed.some(({id, head}) => id === String(number) && head === headRefOid)
}

export const channelOf = ({upstreams}: Policy, {repository}: Ref): Channel | undefined =>
  upstreams.find(channel => channel.repository === repository)

/** Looks up what descriptions declare. A pull request that declares nothing costs no request. */
export class Dependencies {
  private readonly home: string
  private readonly linked: LinkedPulls

  constructor(
    private readonly session: Session,
    private readonly pulls: Pulls
  ) {
    this.home = homeOf(session.api)
    this.linked = new LinkedPulls(session.api)
  }

  /** `goAheads` are the sets that writers have named on the pull request. */
  async resolve(pull: Pull, {refs, flaws}: Declared, goAheads: readonly string[], context: Context): Promise<Needs> {
    const id = String(pull.number)
    if (flaws[0]) return {after: [], voided: {code: 'dependency-unknown', detail: flaws[0], ids: [id, flaws[0]]}}
    const [own, foreign] = [true, false].map(isOwn => refs.filter(ref => (ref.repository === this.home) === isOwn))
    const parts: Needs[] = []
    for (const ref of own ?? []) parts.push(await this.atHome(id, ref, context))
    if (foreign?.length) parts.push(await this.abroad(pull, foreign, goAheads, context.policy))
    const voided = parts.find(part => part.voided)?.voided ?? (await this.cycleThrough(pull, refs, context))
    return {
      after: parts.flatMap(({after}) => after),
      upstreams: parts.at(-1)?.upstreams,
      voided,
      obstacle: parts.find(part => part.obstacle)?.obstacle
    }
  }

  private unknown(id: string, ref: Ref): Needs {
    const other = idOf(ref, this.home)
    const detail = ref.repository === this.home ? `#${other}` : other
    return {after: [], voided: {code: 'dependency-unknown', detail, ids: [id, other]}}
  }

  private async atHome(id: string, ref: Ref, {state}: Context): Promise<Needs> {
    const {open} = await this.pulls.last()
    const other = String(ref.number)
    const listed = open.find(({number}) => number === ref.number)
    if (listed) return {after: hasLanded(listed, state) ? [] : [other]}
    if (state.landed.some(landed => landed.id === other)) return {after: []}
    const found = await this.linked.read(ref)
    if (typeof found === 'string') return this.unknown(id, ref)
    if (found.state === 'CLOSED') return {after: [], obstacle: {code: 'dependency-closed', ids: [other]}}
    if (found.state === 'OPEN') return {after: [other]}
    return this.carried(id, found, state)
  }

  /** What was merged into another pull request's branch reaches the base only with that one, and so on down a stack. */
  private async carried(id: string, {ref, base, defaultBranch, mergedAtMs = 0}: Linked, state: State): Promise<Needs> {
    const destinations = [this.session.base, defaultBranch]
    const astray: Reason = {code: 'dependency-astray', ids: [String(ref.number)], detail: base}
    let [branch, sinceMs] = [base, mergedAtMs]
    for (let depth = 0; !destinations.includes(branch); depth++) {
      const {pulls, isProtected} = await this.pulls.outletsOf(branch)
      const carrier =
        pulls.find(({mergedAt}) => mergedAt !== null && mergedAt >= sinceMs) ??
        pulls.find(each => each.state === 'OPEN')
      if (!carrier && (isProtected || pulls.length === 0)) break
      if (!carrier || depth === DEPTH_MAX) return {after: [], obstacle: astray}
      if (carrier.mergedAt === null) {
        const listed = (await this.pulls.last()).open.find(({number}) => number === carrier.number)
        const isMet = String(carrier.number) === id || (listed && hasLanded(listed, state))
        return {after: isMet ? [] : [String(carrier.number)]}
      }
      ;[branch, sinceMs] = [carrier.baseRefName, carrier.mergedAt]
    }
    return {after: []}
  }

  /** No repository is looked at unless the policy names it, so a description cannot steer the token anywhere else. */
  private async abroad(pull: Pull, refs: Ref[], goAheads: readonly string[], policy: Policy): Promise<Needs> {
    const stranger = refs.find(ref => !channelOf(policy, ref))
    if (stranger)
      return {after: [], voided: {code: 'upstream-undeclared', ids: [keyOf(stranger)], detail: stranger.repository}}
    const held = (obstacle: Reason): Needs => ({after: [], obstacle})
    const set: Linked[] = []
    for (const ref of refs) {
      const found = await this.linked.read(ref)
      const ids = [keyOf(ref)]
      if (found === 'unknown') return this.unknown(String(pull.number), ref)
      if (found === 'unreadable') return held({code: 'upstream-unreadable', ids})
      if (found.state === 'CLOSED') return held({code: 'dependency-closed', ids})
      const branch = channelOf(policy, ref)?.branch ?? found.defaultBranch
      if (found.base !== branch) return held({code: 'upstream-wrong-base', ids, detail: branch})
      set.push(found)
    }
    const setId = setIdOf(set.map(({ref, ownHead}) => ({ref, head: ownHead})))
    const command = goAheadFor(setId, {fork: pull.isCrossRepository, head: pull.headRefOid})
    if (refs.some(ref => channelOf(policy, ref)?.needsGoAhead) && !goAheads.includes(setId))
      return held({code: 'needs-go-ahead', ids: refs.map(keyOf), commands: [command]})
    const upstreams = set.map(({ref, mergedAs, head, fork}) => ({
      ...ref,
      merged: mergedAs !== undefined,
      commit: mergedAs ?? head,
      fork
    }))
    const ids = upstreams.filter(({merged}) => !merged).map(keyOf)
    return {after: [], upstreams, obstacle: ids.length > 0 ? {code: 'upstream-waiting', ids} : undefined}
  }

  /** A cycle that passes through a pull request outside the train. Admission finds those that stay inside it. */
  private async cycleThrough(pull: Pull, refs: Ref[], {policy, state}: Context): Promise<Reason | undefined> {
    if (refs.length === 0) return undefined
    const {asked, open} = await this.pulls.last()
    const root = {repository: this.home, number: pull.number}
    const needs = await walk(root, async ref => {
      if (keyOf(ref) === keyOf(root)) return refs
      if (ref.repository === this.home) {
        const known = asked.find(({number}) => number === ref.number)
        if (known) return hasLanded(known, state) ? [] : declaredBy(known, this.home).refs
        if (!open.some(({number}) => number === ref.number)) return []
      } else if (!channelOf(policy, ref)) {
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
