/** Finds out whether an entry that edits the policy or a workflow can be tested, and would leave a train that works. */
import {TrainError, type Problem} from '../../errors.js'
import type {Policy} from '../../policy/policy.js'
import type {Built} from '../../ports.js'
import type {Reason} from '../../train/model.js'
import type {Tick} from '../tick.js'
import {stamp} from './stamp.js'

const DETAIL_LENGTH_MAX = 1000

function reasonOf(code: Reason['code'], problems: readonly Problem[]): Reason {
  // The hints are for a faulty policy. With `gate-changed` the policy is sound, and the reason has its own next step.
  const sentences = problems.map(({message, hint}) => (code === 'gate-changed' ? message : `${message} ${hint}`))
  return {code, detail: sentences.join(' ').slice(0, DETAIL_LENGTH_MAX)}
}

/** The policy that this commit would put in force, or why there would be none. */
async function readPolicyAt({ports}: Tick, commit: string): Promise<Policy | Problem[]> {
  try {
    return await ports.host.policyAt(commit)
  } catch (error) {
    const problems =
      error instanceof TrainError ? error.problems.filter(({code}) => /^(policy|workflow)-/.test(code)) : []
    if (problems.length === 0) throw error
    return problems
  }
}

/** Under a `stamp` that fits no file every entry is held, the one that corrects the policy included. */
async function stampProblems({ports, policy, nowMs}: Tick, next: Policy, built: Built): Promise<Problem[]> {
  if (!next.stamp || JSON.stringify(next.stamp) === JSON.stringify(policy.stamp)) return []
  const result = await stamp(ports.repo, next.stamp, built, built, nowMs)
  if (!('code' in result)) return []
  const message = `No entry could be stamped: ${result.files?.join(', ')} ${result.detail}.`
  return [{code: 'policy-invalid', message, hint: 'Correct that file, or "stamp".'}]
}

/** Why the last entry of a prefix must be held. */
export async function checkSetupChange(tick: Tick, built: Built): Promise<Reason | undefined> {
  const next = await readPolicyAt(tick, built.commit)
  if (Array.isArray(next)) return reasonOf('policy-invalid', next)
  const {afterLanding = [], underTest = []} = (await tick.ports.host.checkChange?.(built.commit, next, tick)) ?? {}
  const stoppers = [...afterLanding, ...(await stampProblems(tick, next, built))]
  if (stoppers.length > 0) return reasonOf('policy-invalid', stoppers)
  return underTest.length > 0 ? reasonOf('gate-changed', underTest) : undefined
}
