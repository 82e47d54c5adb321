/** Finds the state that a train kept under an earlier name of its base. GitHub has no record of a branch's names. */
import {hasCode} from '../../errors.js'
import {stateRefName} from '../names.js'
import type {Session} from '../session.js'
import {parseStateRef, type StateRef} from './state-ref.js'

const HEADS = 'refs/heads/'

export interface FormerState {
  ref: string
  commit: string
  stateRef: StateRef
}

/** Whether the base has taken the place of a branch that is gone: as the default branch, or by holding its commits. */
async function isSuccessor(
  {repo, base, defaultBranch}: Session,
  tip: string,
  {continuity}: StateRef
): Promise<boolean> {
  // A state that does not say is most likely the default branch's.
  if (base === defaultBranch && (continuity?.isDefault ?? true)) return true
  if (continuity?.tip === undefined || (await repo.fetch([tip, continuity.tip])).length > 0) return false
  return (await repo.graph(tip, [continuity.tip])).size === 0
}

/** `stateRefs` are all those of the repository. The base has none among them. */
export async function findFormerState(
  session: Session,
  stateRefs: ReadonlyMap<string, string>
): Promise<FormerState | undefined> {
  if (stateRefs.size === 0) return undefined
  const {remote, base} = session
  const branches = await remote.list(`${HEADS}*`)
  const tip = branches.get(HEADS + base)
  if (tip === undefined) return undefined
  const inUse = new Set([...branches.keys()].map(ref => stateRefName(ref.slice(HEADS.length))))
  const found: FormerState[] = []
  for (const [ref, commit] of [...stateRefs].filter(([name]) => !inUse.has(name))) {
    try {
      const stateRef = parseStateRef(await remote.readCommitMessage(commit), base)
      if (await isSuccessor(session, tip, stateRef)) found.push({ref, commit, stateRef})
    } catch (error) {
      // Nothing says that an unreadable state was this train's.
      if (!hasCode(error, 'state-damaged') && !hasCode(error, 'state-too-new')) throw error
    }
  }
  return found.sort((a, b) => b.stateRef.atMs - a.stateRef.atMs)[0]
}
