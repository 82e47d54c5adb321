/** Resolves the arguments of `cut` to commits, and checks them against `origin`. */
import type {Problem} from '../errors.js'
import {unknownBranch, HEADS, type Repository} from '../local/repository.js'
import {tipMoved, type Heads, type OriginRemote} from './origin.js'
import {REFUSALS, type Source} from './errors.js'

export interface CutRequest {
  branch: string
  base?: string
  from?: string
  /** In the order in which they are applied. */
  picks: string[]
  append?: boolean
}

export interface PickCandidate extends Source {
  parents: string[]
}

/** The request, resolved to commits. Invalid parts are left out, so that the rest can still be checked. */
export interface CutPlan {
  base: string
  baseTip: string
  /** Where the branch is on origin now. */
  expected?: string
  /** What the picks go on top of. */
  start?: string
  picks: PickCandidate[]
}

export const LISTING = ['--no-commit-header', '--encoding=UTF-8', '--format=%H%x00%P%x00%s']

export function candidateOf(row: string): PickCandidate {
  const [commit = '', parents = '', subject = ''] = row.split('\0')
  return {commit, subject, parents: parents.split(' ').filter(Boolean)}
}

/** Checks a request against origin. It adds to `problems` and carries on, so that all are reported together. */
export class CutPlanner {
  constructor(
    private readonly repository: Repository,
    private readonly request: CutRequest,
    private readonly problems: Problem[]
  ) {}

  /** Undefined if there is no base to check anything against. */
  async plan(origin: OriginRemote): Promise<CutPlan | undefined> {
    const {request, problems} = this
    const heads = await origin.heads()
    const base = request.base ?? heads.defaultBranch
    const baseTip = heads.tips.get(base ?? '')
    const expected = heads.tips.get(request.branch)
    await this.checkBranch(heads, base)
    if (request.from === undefined && !request.append) problems.push(REFUSALS.noStart())
    if (request.picks.length === 0 && request.append) problems.push(REFUSALS.noPicks())
    if (base === undefined) problems.push(REFUSALS.noDefaultBranch())
    else if (!baseTip) problems.push({...unknownBranch(base, [...heads.tips.keys()]), code: 'base-missing'})
    const isShallow = (await this.repository.git.text(['rev-parse', '--is-shallow-repository'])) === 'true'
    if (isShallow) problems.push(REFUSALS.shallow())
    if (base === undefined || !baseTip || isShallow) return undefined

    await origin.fetch([baseTip, expected ?? baseTip])
    const onBase = {base, baseTip}
    const from = request.from === undefined ? undefined : await this.resolve('--from', request.from)
    const tip = request.append ? expected : undefined
    const isValid = from !== undefined && (await this.checkStart(from, tip, onBase))
    return {...onBase, expected, start: tip ?? (isValid ? from.commit : undefined), picks: await this.picks(onBase)}
  }

  private async checkBranch({tips}: Heads, base: string | undefined): Promise<void> {
    const {branch, append} = this.request
    const {code} = await this.repository.git.attempt(['check-ref-format', HEADS + branch])
    const clash = [...tips.keys()].find(other => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`))
    const tip = tips.get(branch)
    if (code !== 0 || /^(-|refs\/|HEAD$|@$)/.test(branch)) this.problems.push(REFUSALS.badName(branch))
    else if (branch === base) this.problems.push(REFUSALS.isBase(branch))
    else if (clash) this.problems.push(REFUSALS.nameClash(branch, clash))
    else if (tip && !append) this.problems.push(REFUSALS.exists(branch, tip))
    else if (!tip && append) this.problems.push(REFUSALS.absent(branch))
  }

  /** With --append, a --from that is not on the base is taken as the tip that the user expects the branch to have. */
  private async checkStart(
    from: Source,
    tip: string | undefined,
    {base, baseTip}: Pick<CutPlan, 'base' | 'baseTip'>
  ): Promise<boolean> {
    const {repository, request} = this
    if (from.commit === tip) return true
    if (!(await repository.isAncestor(from.commit, baseTip))) {
      this.problems.push(tip ? tipMoved(request.branch, from.commit, tip) : REFUSALS.startOffBase(from, base))
      return false
    }
    if (!tip || (await repository.isAncestor(from.commit, tip))) return true
    this.problems.push(REFUSALS.startOffBranch(from, request.branch))
    return false
  }

  private async picks({base, baseTip}: Pick<CutPlan, 'base' | 'baseTip'>): Promise<PickCandidate[]> {
    const seen = new Set<string>()
    const sound: PickCandidate[] = []
    for (const revision of this.request.picks) {
      const pick = await this.resolve('--pick', revision)
      if (!pick) continue
      if (seen.has(pick.commit)) this.problems.push(REFUSALS.repeated(pick))
      else if (!(await this.repository.isAncestor(pick.commit, baseTip)))
        this.problems.push(REFUSALS.pickOffBase(pick, base))
      else if (pick.parents.length > 1) this.problems.push(REFUSALS.merge(pick))
      else sound.push(pick)
      seen.add(pick.commit)
    }
    return sound
  }

  private async resolve(flag: string, revision: string): Promise<PickCandidate | undefined> {
    const {git} = this.repository
    const found = await git.attempt(['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`])
    const commit = found.stdout.toString().trim()
    // `^main` is verified too, and comes back with its caret.
    if (found.code === 0 && /^[0-9a-f]+$/.test(commit))
      return candidateOf(await git.text(['rev-list', '-1', ...LISTING, commit, '--']))
    this.problems.push(REFUSALS.unknown(flag, revision))
    return undefined
  }
}
