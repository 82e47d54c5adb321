/**
 * Follows a stacked pull request down to the base. Its parent is the pull request from the branch that it targets. A
 * branch that is protected or has a train of its own is a destination, and never part of a stack.
 */
import {isInGroup} from '../bases/group.js'
import {isUnderPrefixes, STATE_REFS, stateRefName} from '../names.js'
import type {Session} from '../session.js'
import {DEPTH_MAX, hasProtectingRuleset, type PullFromBranch} from './branch-pulls.js'
import type {Pull, PullSummary} from './queries.js'
import type {PullReader} from './reader.js'

export class Parents {
  private readonly rulesets = new Map<string, boolean>()
  private trains: Promise<Map<string, string>> | undefined

  constructor(
    private readonly session: Session,
    private readonly pulls: PullReader
  ) {}

  /**
   * The open pull requests between one and the base, nearest first: none if it targets the base, and undefined if it
   * is not for this train.
   */
  async open(pull: PullSummary, open: readonly PullSummary[]): Promise<PullSummary[] | undefined> {
    const parents = await this.apparent(pull, open)
    for (const {headRefName} of parents ?? []) if (await this.hasRuleset(headRefName)) return undefined
    return parents
  }

  /** As `open`, but blind to rulesets, which cost a request for each branch. For pull requests that cannot land. */
  async apparent(pull: PullSummary, open: readonly PullSummary[]): Promise<PullSummary[] | undefined> {
    const {base, defaultBranch} = this.session
    const parents: PullSummary[] = []
    if (await this.isTrainDraft(pull)) return undefined
    for (let at = pull; at.baseRefName !== base;) {
      const branch = at.baseRefName
      const parent = open.find(other => other.headRefName === branch && !other.isCrossRepository)
      if (!parent || parents.includes(parent) || branch === defaultBranch || at.baseRef?.refUpdateRule) return undefined
      if ((await this.hasTrain(branch)) || (await this.isTrainDraft(parent))) return undefined
      parents.push((at = parent))
    }
    return parents
  }

  /** As `open`, but also through pull requests that are closed or merged. It asks GitHub about every branch. */
  async all(pull: Pull): Promise<PullFromBranch[] | undefined> {
    const parents: PullFromBranch[] = []
    if (await this.isTrainDraft(pull)) return undefined
    for (let branch = pull.baseRefName; branch !== this.session.base;) {
      if (pull.baseRef?.refUpdateRule || parents.length === DEPTH_MAX || (await this.isDestination(branch)))
        return undefined
      const {pulls} = await this.pulls.fetchBranchInfo(branch)
      const parent = pulls.find(({state}) => state === 'OPEN') ?? pulls.at(-1)
      if (!parent) return undefined
      parents.push(parent)
      branch = parent.baseRefName
    }
    return parents
  }

  /** A draft on which a train runs its checks holds the entries' commits, and never lands. Its text proves nothing. */
  async isTrainDraft({headRefName, isCrossRepository, author = ''}: PullSummary): Promise<boolean> {
    if (isCrossRepository || !isUnderPrefixes(headRefName)) return false
    return (await this.pulls.cachedSnapshot()).identity.isTrain(author)
  }

  /** The branch at the bottom of a pull request's stack, which need not be the base. `open` saves requests, and may be partial. */
  async destination(pull: PullSummary, open: readonly PullSummary[]): Promise<string> {
    const {base, defaultBranch} = this.session
    let at: Pick<PullSummary, 'baseRefName'> & Partial<PullSummary> = pull
    for (const passed = new Set<string>(); !passed.has(at.baseRefName);) {
      const branch: string = at.baseRefName
      if (branch === base || branch === defaultBranch || at.baseRef?.refUpdateRule || (await this.hasTrain(branch)))
        break
      if (isUnderPrefixes(branch)) break
      const listed = open.find(other => other.headRefName === branch && !other.isCrossRepository)
      const info = listed ? undefined : await this.pulls.fetchBranchInfo(branch)
      const parent = listed ?? info?.pulls.find(({state}) => state === 'OPEN') ?? info?.pulls.at(-1)
      if (!parent || (info?.isProtected ?? (await this.hasRuleset(branch)))) break
      passed.add(branch)
      at = parent
    }
    return at.baseRefName
  }

  async isDestination(branch: string): Promise<boolean> {
    if (branch === this.session.defaultBranch || (await this.hasTrain(branch))) return true
    return (await this.pulls.fetchBranchInfo(branch)).isProtected
  }

  private async hasRuleset(branch: string): Promise<boolean> {
    const answer = this.rulesets.get(branch) ?? (await hasProtectingRuleset(this.session.api, branch))
    this.rulesets.set(branch, answer)
    return answer
  }

  private async hasTrain(branch: string): Promise<boolean> {
    if (isInGroup(this.session, branch)) return true
    return (await (this.trains ??= this.session.remote.list(STATE_REFS))).has(stateRefName(branch))
  }
}
