import type {Field, Stamp} from '../../policy/policy.js'
import {decodeText} from '../../policy/text.js'
import type {Built, Repo} from '../../ports.js'
import {describeMissingField} from '../../train/edits/fields.js'
import type {Reason} from '../../train/model.js'
import {addChangelogSection, isFragment, nextVersion, parseVersion} from '../../train/edits/versions.js'
import {CommitEditor} from './commit-editor.js'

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
  const editor = new CommitEditor(repo, merged.commit)
  const first = versions[0] as Field
  const written = await editor.get(first)
  // A change may bring the version that the base lacks, or nothing could ever repair that.
  const previous = parseVersion(await new CommitEditor(repo, onto.commit).get(first)) ?? parseVersion(written)
  if (!previous)
    return failure(first.path, written ? `holds ${written}, which is not three numbers` : describeMissingField(first))

  const changed = changelog ? await repo.changedFiles(onto.tree, merged.tree, changelog.fragments) : []
  const paths = changed.filter(path => isFragment(path) && path !== changelog?.path)
  if (changelog && paths.length > FRAGMENTS_MAX)
    return failure(changelog.fragments, `has more than ${FRAGMENTS_MAX} changed files`)
  const fragments = await fragmentsOf(repo, onto, merged, paths)
  const version = nextVersion(previous, {fragments: [...fragments.keys()], written: parseVersion(written)}, bump)
  for (const field of versions)
    if (!(await editor.set(field, version))) return failure(field.path, describeMissingField(field))
  if (changelog && fragments.size > 0) {
    const fold = (text: string): string => addChangelogSection(text, changelog, version, [...fragments.values()])
    if (!(await editor.rewrite(changelog.path, fold))) return failure(changelog.path, 'does not exist')
    for (const path of fragments.keys()) editor.remove(path)
  }
  return {...(await editor.write()), version}
}
