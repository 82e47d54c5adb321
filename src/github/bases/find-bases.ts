/** Works out which branches the `bases` of the default branch's policy give a train. */
import {z} from 'zod'
import {TrainError, type Problem} from '../../errors.js'
import {readPolicy, type PolicyReading} from '../../policy/parse.js'
import {POLICY_PATH, type Policy} from '../../policy/policy.js'
import {fetchPolicy} from '../config/files.js'
import {sha256, stateRefName} from '../names.js'
import type {Session} from '../session.js'
import {isListed} from './group.js'
import {TrainStates} from './train-states.js'

const HEADS = 'refs/heads/'

/** How a step learns the bases. `for-awake-trains` needs none if every train is idle. `without-clone` fetches nothing. */
export type Lookup = 'for-all-trains' | 'for-awake-trains' | 'without-clone'

const foundSchema = z.object({bases: z.array(z.string()), patterns: z.array(z.string())})
type Found = z.infer<typeof foundSchema>
const NONE: Found = {bases: [], patterns: []}

async function listBranches({remote}: Session): Promise<string[]> {
  return [...(await remote.list(`${HEADS}*`)).keys()].map(ref => ref.slice(HEADS.length)).sort()
}

const UNMATCHED: Problem = {
  code: 'bases-unmatched',
  message: 'No branch matches "bases" in the policy, so no train runs.',
  hint: 'Correct the list. The default branch has a train only if it matches too.'
}

/** What is wrong with the `bases` of a policy that is about to land on the default branch. */
export async function checkBases(session: Session, policy: Policy): Promise<Problem[]> {
  return !policy.bases || (await listBranches(session)).some(branch => isListed(policy, branch)) ? [] : [UNMATCHED]
}

/** A train that is awake clones its base anyway, so then the policy costs no request. */
async function readDefaultPolicy(
  {api, remote, repo, defaultBranch}: Session,
  isCloned: boolean
): Promise<PolicyReading> {
  const tip = (await remote.list(HEADS + defaultBranch)).get(HEADS + defaultBranch)
  if (!tip) return readPolicy(undefined)
  if (!isCloned) return fetchPolicy(api, tip)
  await repo.fetch([tip])
  return readPolicy(await repo.readFile(tip, POLICY_PATH))
}

async function lookUp(session: Session, states: TrainStates, isCloned: boolean): Promise<Found> {
  const {defaultBranch} = session
  const {policy, problems} = await readDefaultPolicy(session, isCloned)
  const isInDoubt = problems.some(({code}) => code === 'policy-invalid')
  if (!policy?.bases && !isInDoubt) return NONE
  const branches = await listBranches(session)
  // A mistake in the default branch's policy may hide `bases`. The trains that it listed have policies of their own.
  const former = policy?.bases ? undefined : await states.read(branches)
  const found = branches.filter(branch =>
    former ? former.get(branch)?.continuity?.isListed : isListed(policy ?? {}, branch)
  )
  if (found.length === 0 && !former) throw new TrainError(UNMATCHED)
  const others = found.filter(branch => branch !== defaultBranch)
  const hasDefault = found.includes(defaultBranch) || (former && others.length > 0)
  return {bases: hasDefault ? [defaultBranch, ...others] : others, patterns: policy?.bases ?? []}
}

/** The default branch comes first. There are none if the policy has no `bases`. The steps of one job share the answer. */
export async function findBases(session: Session, lookup: Lookup): Promise<Found> {
  const {storage, run, defaultBranch} = session
  const key = sha256(`bases of ${run.id} ${run.attempt}`)
  const known = await storage.cacheGet(key)
  if (known) return foundSchema.parse(JSON.parse(known))
  const states = new TrainStates(session)
  const own = lookup === 'without-clone' ? undefined : (await states.read([defaultBranch])).get(defaultBranch)
  const isAwake = own?.checkpoint.idle === false
  if (
    lookup === 'for-awake-trains' &&
    !isAwake &&
    [...(await states.refs()).keys()].every(ref => ref === stateRefName(defaultBranch))
  )
    return NONE
  const found = await lookUp(session, states, isAwake)
  await storage.cachePut(key, JSON.stringify(found))
  return found
}
