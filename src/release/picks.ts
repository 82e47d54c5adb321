/** Cherry-picks commits onto the start of a release branch. */
import type {Problem} from '../errors.js'
import type {Identity} from '../git/combine.js'
import type {ScratchRepo} from '../local/scratch-repo.js'
import type {Repository} from '../local/repository.js'
import type {Entry} from '../train/model.js'
import {candidateOf, LISTING, type PickCandidate, type CutPlan} from './plan.js'
import {AlreadyPicked, withOrigin} from './already-picked.js'
import {REFUSALS, type Source} from './errors.js'

const LACKING_MAX = 50
const FILES_MAX = 100

/** A pick, and the commit that it became. */
export interface Applied extends Source {
  as: string
}

/** A rebase of one commit is a cherry-pick. Its parent is marked as applied, so no earlier commit is replayed. */
function entryOf({commit, parents, subject}: PickCandidate): Entry {
  const request = {id: commit, by: '', atMs: Date.now(), order: 0, priority: false, fixesBase: false}
  return {id: commit, head: commit, title: subject, message: subject, request, after: [], alreadyApplied: parents}
}

/** Puts picks on top of a start, with plumbing alone. */
export class Picker {
  constructor(
    private readonly repository: Repository,
    private readonly scratch: ScratchRepo,
    private readonly start: string
  ) {}

  /** Tries every pick, outside the user's repository. One that is refused is skipped, and the next is still tried. */
  async draft({baseTip, picks}: CutPlan): Promise<{drafts: Applied[]; problems: Problem[]}> {
    const {repository, start} = this
    const {repo} = this.scratch
    const commits = picks.map(({commit}) => commit)
    const alreadyPicked = await AlreadyPicked.read(repository.git, start, baseTip, commits)
    await repo.prepare(start, commits, {union: true})
    const drafts: Applied[] = []
    const problems: Problem[] = []
    for (const pick of picks) {
      const isAncestor = await repository.isAncestor(pick.commit, start)
      const how = isAncestor ? 'the branch descends from it' : alreadyPicked.explain(pick.commit)
      const onto = drafts.at(-1)?.as ?? start
      const result = how ? {commit: onto} : await repo.combine(onto, entryOf(pick), 'rebase')
      if ('conflicts' in result) {
        const isTaken = ({commit}: Source): boolean =>
          alreadyPicked.explain(commit) !== undefined || drafts.some(draft => draft.commit === commit)
        const lacking = (await this.before(pick, result.conflicts)).filter(other => !isTaken(other))
        problems.push(REFUSALS.conflict(pick, result.conflicts, lacking))
      } else if (result.commit === onto) problems.push(REFUSALS.present(pick, how ?? 'it would change nothing'))
      else drafts.push({commit: pick.commit, subject: pick.subject, as: result.commit})
    }
    return {drafts, problems}
  }

  /** Writes the drafts as the commits to push: each names its origin, and is signed if the user's commits are. */
  async finish(drafts: readonly Applied[], committer: Identity): Promise<Applied[]> {
    const {git} = this.repository
    await this.scratch.share(drafts.at(-1)?.as ?? this.start, this.start)
    const signs = (await git.text(['config', '--type=bool', '--default=false', 'commit.gpgSign'])) === 'true'
    const show = ['rev-list', '-1', '--no-commit-header', '--encoding=UTF-8', '--date=raw']
    const write = ['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', signs ? '--gpg-sign' : '--no-gpg-sign']
    const applied: Applied[] = []
    for (const draft of drafts) {
      const fields = await git.text([...show, '--format=%T%x00%an%x00%ae%x00%ad%x00%B', draft.as, '--'])
      const [tree = '', name = '', email = '', date = '', message = ''] = fields.split('\0')
      const env = {
        GIT_AUTHOR_NAME: name,
        GIT_AUTHOR_EMAIL: email,
        GIT_AUTHOR_DATE: `@${date}`,
        GIT_COMMITTER_NAME: committer.name,
        GIT_COMMITTER_EMAIL: committer.email
      }
      const parent = applied.at(-1)?.as ?? this.start
      const input = withOrigin(message, draft.commit)
      applied.push({...draft, as: await git.text([...write, '-p', parent, tree], {env, input})})
    }
    return applied
  }

  /** The commits between the start and a pick that change the files in conflict, oldest first. */
  private async before({commit, parents: [parent]}: PickCandidate, conflicts: string[]): Promise<Source[]> {
    if (conflicts.length === 0 || parent === undefined) return []
    const own = await this.scratch.repo.changedFiles(parent, commit, '.')
    // After a rename on the base, the pick knows the file by another name than the branch does.
    const files = conflicts.every(file => own.includes(file)) ? conflicts : [...conflicts, ...own]
    const walk = ['rev-list', '--reverse', '--no-merges', `--max-count=${LACKING_MAX}`, ...LISTING]
    const range = [parent, `^${this.start}`, '--', ...files.slice(0, FILES_MAX)]
    return (await this.repository.git.lines([...walk, ...range])).map(candidateOf)
  }
}
