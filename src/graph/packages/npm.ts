/** Reads the workspaces of npm, pnpm and Yarn. */
import {groupBy} from '../../train/attempts.js'
import {folderOf, type TreeFile} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isSample, joinPath, SYMLINK} from '../file-kinds.js'
import type {Opaque, PackageJson} from '../scan/model.js'
import {memberMatcher, named, NO_FILES, type Declared} from './model.js'

interface Manifest extends PackageJson {
  file: string
  folder: string
}

/** The folder that a version such as `file:../a` names. */
export function folderOfVersion(from: string, version: string): string | undefined {
  const path = /^(?:file:|link:|portal:|(?:workspace:)?(?=\.\.?(?:\/|$)))(.*)/.exec(version)?.[1]
  return path === undefined ? undefined : joinPath(from, path)
}

/** The package that a version such as `npm:b@1` or `workspace:b@*` names. */
export const aliasOfVersion = (version: string): string | undefined =>
  /^(?:npm:|workspace:(?=.+@))(@?[^@]+)/.exec(version)?.[1]

/** A dependency on a member's name counts whatever its version, since the lock file decides whether that is linked. */
function follow(
  {file, folder}: Manifest,
  dependencies: readonly [string, string][],
  members: ReadonlyMap<string, Manifest[]>
): Pick<Declared, 'needs' | 'opaque'> {
  let opaque: Opaque | undefined
  const needs = dependencies.flatMap(([name, version]) => {
    const found = [name, aliasOfVersion(version) ?? '']
      .flatMap(each => members.get(each) ?? [])
      .map(each => each.folder)
    found.push(...[folderOfVersion(folder, version) ?? []].flat())
    if (found.length === 0 && version.startsWith('workspace:'))
      opaque ??= {file, why: `depends on ${JSON.stringify(name)}, which is not in the workspace`}
    return found
  })
  return {needs, opaque}
}

const brokenOf = (manifests: readonly Manifest[]): Opaque | undefined =>
  manifests.flatMap(({file, why}) => (why ? {file, why} : []))[0]

const allOf = ({dependencies = [], devDependencies = []}: Manifest): [string, string][] => [
  ...dependencies,
  ...devDependencies
]

interface Listing {
  root: string
  /** The `package.json` and the `pnpm-workspace.yaml` of the root. */
  roots: readonly Manifest[]
  members: readonly Manifest[]
}

/** Yarn installs a workspace that is a member of another as one with it, so their members can depend on each other. */
function joinedWith(listing: Listing, all: readonly Listing[]): Manifest[] {
  const lists = (outer: Listing, inner: Listing): boolean => outer.members.some(({folder}) => folder === inner.root)
  const joined = new Set([listing])
  for (const one of joined) for (const other of all) if (lists(one, other) || lists(other, one)) joined.add(other)
  return [...new Set([...joined].flatMap(({members}) => members))]
}

function readWorkspace({root, roots, members}: Listing, joined: readonly Manifest[]): Declared[] {
  const byName = groupBy(
    joined.filter(({name}) => name),
    ({name = ''}) => name
  )
  // The root's tools and overrides apply to every member.
  const shared = roots.map(each => follow(each, [...(each.devDependencies ?? []), ...(each.overrides ?? [])], byName))
  // A member that cannot be read has no name, and so any other may depend on it.
  const broken = brokenOf([...roots, ...joined]) ?? shared.find(({opaque}) => opaque)?.opaque
  return members.map(member => {
    const {folder, name, workspaces} = member
    const {needs, opaque} = follow(member, allOf(member), byName)
    return {
      folder,
      name,
      isMember: true,
      ...((folder === root || workspaces) && {owns: NO_FILES}),
      needs: [...needs, ...shared.flatMap(each => each.needs)],
      opaque: broken ?? opaque
    }
  })
}

export function readNpm(files: readonly TreeFile[], facts: Facts): Declared[] {
  const read = (name: string, kind: 'package' | 'pnpm'): Manifest[] =>
    named(files, name).map(file => ({...facts.of(file, kind), file: file.path, folder: folderOf(file.path)}))
  const manifests = read('package.json', 'package')
  const byFolder = groupBy([...manifests, ...read('pnpm-workspace.yaml', 'pnpm')], ({folder}) => folder)
  const links = files.filter(({mode}) => mode === SYMLINK)
  const listings = [...byFolder].flatMap(([root, roots]): Listing[] => {
    const globs = roots.flatMap(({workspaces = []}) => workspaces)
    if (globs.length === 0 || isSample(root)) return []
    const isListed = memberMatcher(root, globs)
    // A listed folder may be a link to where the member really is.
    const linked = links
      .filter(({path}) => isListed(path))
      .map(file => joinPath(folderOf(file.path), facts.of(file, 'link').target ?? '/'))
    const members = manifests.filter(({folder}) => folder === root || isListed(folder) || linked.includes(folder))
    return [{root, roots, members}]
  })
  const members = listings.flatMap(listing => readWorkspace(listing, joinedWith(listing, listings)))
  const folders = new Set(members.map(({folder}) => folder))
  const byName = groupBy(
    manifests.filter(({folder, name}) => name && folders.has(folder)),
    ({name = ''}) => name
  )
  const others = manifests
    .filter(({folder}) => !folders.has(folder))
    .map((each): Declared => {
      const {needs, opaque} = follow(each, allOf(each), byName)
      return {folder: each.folder, name: each.name, isMember: false, needs, opaque: brokenOf([each]) ?? opaque}
    })
  return [...members, ...others]
}
