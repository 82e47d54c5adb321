/** Writes an entry's version and changelog section into its prefix, before the gates test it. */
import type {Field, Stamp} from '../../policy/policy.js'
import {openText, UnencodableError, type OpenText} from '../../text/edit.js'
import type {Built, Repo} from '../../ports.js'
import {dayOf} from '../../state/history.js'
import {describeMissingField} from '../../train/edits/fields.js'
import type {Reason} from '../../train/model.js'
import {
  addChangelogSection,
  isFragment,
  isPreRelease,
  nextVersion,
  parseVersion,
  type Release
} from '../../train/edits/versions.js'
import {CommitEditor} from './commit-editor.js'

const FRAGMENTS_MAX = 100

const failure = (path: string, detail: string): Reason => ({code: 'stamp-failed', files: [path], detail})

/** Reads the fragments that the entry adds, by path. One that `onto` already has belongs to an earlier change. */
async function readFragments(repo: Repo, onto: Built, merged: Built, paths: string[]): Promise<Map<string, OpenText>> {
  const added = new Map<string, OpenText>()
  for (const path of paths.toSorted()) {
    const bytes = await repo.readFile(merged.commit, path)
    if (bytes && !(await repo.readFile(onto.commit, path))) added.set(path, openText(bytes))
  }
  return added
}

/** Returns the reason if the fragments cannot be copied into the changelog exactly. */
async function moveIntoChangelog(
  editor: CommitEditor,
  changelog: NonNullable<Stamp['changelog']>,
  release: Release,
  fragments: Map<string, OpenText>
): Promise<Reason | undefined> {
  for (const [path, {hasStrayBytes, encoding}] of fragments)
    if (hasStrayBytes) return failure(path, `has bytes that are not valid ${encoding}`)
  const texts = [...fragments.values()].map(({text}) => text)
  try {
    const exists = await editor.rewrite(changelog.path, text => addChangelogSection(text, changelog, release, texts))
    if (!exists) return failure(changelog.path, 'does not exist')
  } catch (error) {
    if (error instanceof UnencodableError) return failure(changelog.path, error.message)
    throw error
  }
  for (const path of fragments.keys()) editor.remove(path)
  return undefined
}

/**
 * Gives `merged`, which is one entry on top of `onto`, the next version and that entry's part of the changelog. That is
 * dated by the request and not by the clock, so that a tested tree is still the same after midnight.
 */
export async function stamp(
  repo: Repo,
  {versions, bump, changelog}: Stamp,
  onto: Built,
  merged: Built,
  requestedAtMs: number
): Promise<(Built & {version: string}) | Reason> {
  const editor = new CommitEditor(repo, merged.commit)
  const first = versions[0] as Field
  const written = await editor.get(first)
  const writtenVersion = parseVersion(written)
  if (!writtenVersion)
    return failure(first.path, written ? `holds ${written}, which is not three numbers` : describeMissingField(first))
  const base = new CommitEditor(repo, onto.commit)
  // If the base has no valid version, take the entry's. Otherwise no pull request could ever repair the file.
  const previous = parseVersion(await base.get(first)) ?? writtenVersion
  for (const field of versions) {
    const preRelease = (await editor.values(field)).slice(0, field.matches).find(isPreRelease)
    if (preRelease) return failure(field.path, `holds ${preRelease}, which is not three numbers`)
  }

  const changed = changelog ? await repo.changedFiles(onto.tree, merged.tree, changelog.fragments) : []
  const paths = changed.filter(path => isFragment(path) && path !== changelog?.path)
  if (changelog && paths.length > FRAGMENTS_MAX)
    return failure(changelog.fragments, `has more than ${FRAGMENTS_MAX} changed files`)
  const fragments = await readFragments(repo, onto, merged, paths)
  const version = nextVersion(previous, {fragments: [...fragments.keys()], written: writtenVersion}, bump)
  const problem = await editor.replaceCurrent(versions, base, version)
  if (problem) return failure(problem.path, problem.detail)
  if (changelog && fragments.size > 0) {
    const failed = await moveIntoChangelog(editor, changelog, {version, date: dayOf(requestedAtMs)}, fragments)
    if (failed) return failed
  }
  return {...(await editor.write()), version}
}
