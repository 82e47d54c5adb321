import type {Field, Stamp} from '../../policy/policy.js'
import {decodeText} from '../../policy/text.js'
import type {Built, Repo} from '../../ports.js'
import {absenceOf} from '../../train/edits/fields.js'
import type {Reason} from '../../train/model.js'
import {foldedInto, isFragment, nextVersion, parseVersion} from '../../train/edits/versions.js'
import {Draft} from './commit-editor.js'

const FRAGMENTS_MAX = 100

const failure = (path: string, detail: string): Reason => ({code: 'stamp-failed', files: [path], detail})

/** The fragments that a change adds, with their texts. Those that the base has already are not its own. */
async function fragmentsOf(repo: Repo, onto: Built, merged: Built, paths: string[]): Promise<Map<string, string>> {
  const added = new Map<string, string>()
  for (const path of paths.toSorted()) {
    const bytes = await repo.readFile(merged.commit, path)
    if (bytes && !(await repo.readFile(onto.commit, path))) added.set(path, decodeText(bytes))
  }
  return added
}

/** Gives `merged`, which is one entry on top of `onto`, the next version and that entry's part of the changelog. */
export async function stamp(
  repo: Repo,
  {versions, bump, changelog}: Stamp,
  onto: Built,
  merged: Built
): Promise<(Built & {version: string}) | Reason> {
  const draft = new Draft(repo, merged.commit)
  const first = versions[0] as Field
  const written = await draft.get(first)
  // A change may bring the version that the base lacks, or nothing could ever repair that.
  const previous = parseVersion(await new Draft(repo, onto.commit).get(first)) ?? parseVersion(written)
  if (!previous) return failure(first.path, written ? `holds ${written}, which is not three numbers` : absenceOf(first))

  const changed = changelog ? await repo.changedFiles(onto.tree, merged.tree, changelog.fragments) : []
  const paths = changed.filter(path => isFragment(path) && path !== changelog?.path)
  if (changelog && paths.length > FRAGMENTS_MAX)
    return failure(changelog.fragments, `has more than ${FRAGMENTS_MAX} changed files`)
  const fragments = await fragmentsOf(repo, onto, merged, paths)
  const version = nextVersion(previous, {fragments: [...fragments.keys()], written: parseVersion(written)}, bump)
  for (const field of versions) if (!(await draft.set(field, version))) return failure(field.path, absenceOf(field))
  if (changelog && fragments.size > 0) {
    const fold = (text: string): string => foldedInto(text, changelog, version, [...fragments.values()])
    if (!(await draft.rewrite(changelog.path, fold))) return failure(changelog.path, 'does not exist')
    for (const path of fragments.keys()) draft.remove(path)
  }
  return {...(await draft.write()), version}
}
