/** Reads Cargo workspaces. One crate depends on another only by a path, or through a patch. */
import {folderOf, upFrom, type TreeFile} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isSample, isUnder, joinPath} from '../file-kinds.js'
import type {CargoToml} from '../scan/model.js'
import {memberMatcher, named, type Declared} from './model.js'

interface Manifest extends CargoToml {
  file: string
  folder: string
}

/** Where Cargo looks for a crate's targets. */
const TARGETS = /^(src|tests|benches|examples)\//

const resolveAll = (folder: string, paths: readonly string[] = []): string[] =>
  paths.flatMap(path => joinPath(folder, path) ?? [])

function declare(crate: Manifest, root: Manifest | undefined, configs: readonly Manifest[]): Declared {
  const {folder, name, inherited = []} = crate
  const shared = (root?.workspace?.paths ?? []).filter(([each]) => inherited.includes(each)).map(([, path]) => path)
  // A patch also replaces what a crate from a registry depends on, so it applies to all.
  const patchers = [root ?? crate, ...configs.filter(config => isUnder(folder, config.folder))]
  const needs = [
    ...resolveAll(folder, crate.paths),
    ...resolveAll(root?.folder ?? '', shared),
    ...patchers.flatMap(each => resolveAll(each.folder, each.patches))
  ]
  const [opaque] = [crate, ...patchers].flatMap(({file, why}) => (why ? {file, why} : []))
  return {folder, name, isMember: false, ...(crate.workspace && {owns: TARGETS}), needs, opaque}
}

export function readCargo(files: readonly TreeFile[], facts: Facts): Declared[] {
  const read = (file: TreeFile, folder: string): Manifest => ({...facts.of(file, 'cargo'), file: file.path, folder})
  const manifests = new Map(
    named(files, 'Cargo.toml').map(file => [folderOf(file.path), read(file, folderOf(file.path))])
  )
  const configs = files
    .filter(({path}) => /(^|\/)\.cargo\/config(\.toml)?$/.test(path))
    .map(file => read(file, folderOf(folderOf(file.path))))
  const rootOf = ({folder, root}: Manifest): Manifest | undefined =>
    (root === undefined ? upFrom(folder) : resolveAll(folder, [root]))
      .map(each => manifests.get(each))
      .find(each => each?.workspace ?? each?.why)
  const crates = [...manifests.values()].filter(({name, why}) => name ?? why)
  const declared = new Map(crates.map(crate => [crate.folder, declare(crate, rootOf(crate), configs)]))
  for (const {file, folder: root, workspace} of manifests.values()) {
    if (!workspace || isSample(root)) continue
    const isListed = memberMatcher(root, workspace.members)
    const members = new Set([...declared.keys()].filter(folder => folder === root || isListed(folder)))
    // A crate below the root that a member depends on is a member too.
    for (const folder of members) {
      const member = declared.get(folder) as Declared
      member.isMember = true
      for (const need of member.needs) if (declared.has(need) && isUnder(need, root)) members.add(need)
    }
    // Cargo loads every member's manifest before it builds any.
    const listed = resolveAll(
      root,
      workspace.members.filter(glob => !/[!*?[]/.test(glob))
    )
    const missing = listed.find(folder => !manifests.has(folder))
    const all = [...members].map(folder => declared.get(folder) as Declared)
    const broken =
      missing === undefined
        ? all.find(({opaque}) => opaque)?.opaque
        : {file, why: `lists the member ${JSON.stringify(missing)}, which has no Cargo.toml`}
    for (const member of all) member.opaque ??= broken
  }
  return [...declared.values()]
}
