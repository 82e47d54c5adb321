/** Which tests a run executes. Runners that select by a diff are right about that diff, and know nothing beyond it. */
import {mergeBase, pathsBetween} from '../core/git.js'
import type {RunHandle} from '../handles/run.js'
import {readBy} from './content.js'
import type {GatePlan} from './plan.js'
import type {Site} from './site.js'

/** The tests that belong to no file. */
const GENERAL = ['ok', 'outage', 'flaky-1', 'flaky-2', 'flaky-3']

const isEven = (path: string): boolean => /[02468]\.txt$/.test(path)

/** Each `.txt` file has a test. For an even number the test is older than the file; otherwise it comes with it. */
function testsAt(site: Site, gate: GatePlan, commit: string): string[] {
  const present = readBy(site, gate, commit).map(([path]) => path)
  const older = site.people.changes.map(({file}) => file).filter(isEven)
  return [...new Set([...present, ...older])].filter(path => path.endsWith('.txt'))
}

/** The commit from which a run's diff is taken, if the gate selects its tests by one. For a draft it is the merge base. */
export function comparedWith(
  {repo}: Site,
  {selects}: GatePlan,
  {model, sha, branch, inputs}: RunHandle
): string | undefined {
  const {git} = repo.model
  if (!selects || !branch.startsWith('train-prefix/')) return undefined
  if (model.event === 'pull_request') return mergeBase(git, git.commit(model.sha).parents[0] ?? sha, sha)
  return selects.since === 'HEAD^' ? git.commit(sha).parents[0] : (inputs['base-sha'] as string | undefined)
}

/** The tests that the job `test` executes on this commit. With none, it has nothing to do. */
export function selectTests(site: Site, gate: GatePlan, sha: string, since: string | undefined): string[] {
  const {repo} = site
  const {git} = repo.model
  const ofFiles = testsAt(site, gate, sha)
  const all = [...GENERAL, 'clash', ...ofFiles]
  if (!gate.selects || !since) return all
  const changed = pathsBetween(git, git.commit(since).tree, git.commit(sha).tree)
  const touches = (word: RegExp): boolean =>
    changed.some(path => [since, sha].some(commit => word.test(repo.file(path, commit) ?? '')))
  // A sound file with an odd number stands for documentation.
  if (gate.selects.what === 'step') return changed.some(isEven) || touches(/^(bug|clash)/) ? all : []
  if (changed.length === 0) return []
  return [...GENERAL, ...(touches(/^clash/) ? ['clash'] : []), ...ofFiles.filter(path => changed.includes(path))]
}
