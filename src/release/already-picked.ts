/** Finds the commits that a release branch already has, by cherry-pick line or patch id. */
import type {Git} from '../git/git.js'
import {shortSha} from '../messages/text.js'

const ORIGIN_LINE = /^\(cherry picked from commit ([0-9a-f]{40,64})\)\s*$/gm
const TRAILER = /^([\w-]+: |\(cherry picked from commit |\s)/

/**
 * Adds the line that `git cherry-pick -x` adds. It goes right under any trailers, since git reads those only in the
 * last paragraph.
 */
export function withOrigin(message: string, commit: string): string {
  const text = message.trimEnd()
  const closing = text.split('\n\n').slice(1).at(-1)
  const gap = closing?.split('\n').every(line => TRAILER.test(line)) ? '\n' : '\n\n'
  return `${text}${gap}(cherry picked from commit ${commit})\n`.trimStart()
}

/** Maps each commit to its patch id. A commit that changes nothing has none. */
async function computePatchIds(git: Git, commits: readonly string[]): Promise<Map<string, string>> {
  if (commits.length === 0) return new Map()
  const diff = ['diff-tree', '--stdin', '--root', '--patch', '--full-index', '--no-renames']
  const patches = await git.bytes(diff, {input: `${commits.join('\n')}\n`})
  const rows = await git.lines(['patch-id', '--stable'], {input: patches})
  return new Map(rows.map(row => row.split(' ')).map(([patch = '', commit = '']) => [commit, patch]))
}

/** What a release branch has taken from the base since it was cut. */
export class AlreadyPicked {
  private constructor(
    /** From a commit of the base to its copy. */
    private readonly copies: Map<string, string>,
    /** The branch's commits that have no "cherry picked from" line. */
    private readonly unmarked: string[],
    private readonly patches: Map<string, string>
  ) {}

  static async read(git: Git, tip: string, baseTip: string, picks: readonly string[]): Promise<AlreadyPicked> {
    const format = ['--no-commit-header', '--format=%x00%H%n%B']
    const log = await git.text(['rev-list', '--no-merges', ...format, tip, `^${baseTip}`, '--'])
    const copies = new Map<string, string>()
    const unmarked: string[] = []
    for (const record of log.split('\0').slice(1)) {
      const commit = record.slice(0, record.indexOf('\n'))
      const origins = [...record.matchAll(ORIGIN_LINE)]
      for (const [, origin = ''] of origins) copies.set(origin, commit)
      // Commits with that line are not compared by patch: after a revert, the base may apply the same patch again.
      if (origins.length === 0) unmarked.push(commit)
    }
    return new AlreadyPicked(
      copies,
      unmarked,
      await computePatchIds(git, unmarked.length > 0 ? [...unmarked, ...picks] : [])
    )
  }

  /** Says, for a message, how the branch already contains this commit. Undefined if it does not. */
  explain(pick: string): string | undefined {
    const copy = this.copies.get(pick)
    if (copy) return `it was picked as ${shortSha(copy)}`
    const patch = this.patches.get(pick)
    const twin = patch && this.unmarked.find(commit => this.patches.get(commit) === patch)
    return twin && `${shortSha(twin)} has the same patch`
  }
}
