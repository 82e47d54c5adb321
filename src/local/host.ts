/** The `Host` port on the user's repository. */
import {TrainError, type Problem} from '../errors.js'
import {POLICY_PATH, type Policy} from '../policy/policy.js'
import type {Host, Repo} from '../ports.js'
import {localPolicy, type Overrides} from './policy.js'
import {HEADS, type Repository} from './repository.js'

export async function requireTip(repository: Repository, base: string): Promise<string> {
  const tip = await repository.tip(HEADS + base)
  if (tip !== undefined) return tip
  throw new TrainError({
    code: 'base-missing',
    message: `The base ${base} is gone.`,
    hint: 'Restore it, then run again.'
  })
}

export class LocalHost implements Host {
  private readonly policies = new Map<string, Policy>()

  constructor(
    readonly base: string,
    private readonly repository: Repository,
    private readonly repo: Repo,
    private readonly overrides: Overrides,
    private readonly mayGoOn: () => boolean
  ) {}

  baseTip = (): Promise<string> => requireTip(this.repository, this.base)
  throttle = (): undefined => undefined
  /** A local policy has no `after-land`. */
  dispatchAfterLand = (): Promise<void> => Promise.resolve()
  requestTick = (): Promise<boolean> => Promise.resolve(this.mayGoOn())

  async policyAt(commit: string): Promise<Policy> {
    const policy =
      this.policies.get(commit) ?? localPolicy(await this.repo.readFile(commit, POLICY_PATH), this.overrides).policy
    this.policies.set(commit, policy)
    return policy
  }

  async check(baseCommit: string): Promise<Problem[]> {
    try {
      await this.policyAt(baseCommit)
      return []
    } catch (error) {
      if (error instanceof TrainError) return error.problems
      throw error
    }
  }
}
