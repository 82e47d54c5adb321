/** Reads Go modules, and the `go.work` files that join them. */
import {groupBy} from '../../train/attempts.js'
import {folderOf, pathIn, upFrom, type TreeFile} from '../../train/file-tree.js'
import type {Facts} from '../facts.js'
import {isSample, joinPath} from '../file-kinds.js'
import {named, type Declared} from './model.js'

const resolveAll = (file: TreeFile, paths: readonly string[] = []): string[] =>
  paths.flatMap(path => joinPath(folderOf(file.path), path) ?? [])

export function readGo(files: readonly TreeFile[], facts: Facts): Declared[] {
  const modules = named(files, 'go.mod').map(file => {
    const {
      name,
      requires = [],
      tools,
      replacements,
      why = name ? undefined : 'names no module'
    } = facts.of(file, 'goMod')
    const opaque = why ? {file: file.path, why} : undefined
    return {folder: folderOf(file.path), name, requires, tools, needs: resolveAll(file, replacements), opaque}
  })
  const byName = groupBy(modules, ({name = ''}) => name)
  const foldersOf = (name: string): string[] => (name ? (byName.get(name) ?? []) : []).map(({folder}) => folder)
  const works = new Map(named(files, 'go.work').map(file => [folderOf(file.path), file]))
  const imports = new Map(modules.map(({folder, tools}) => [folder, new Set(tools)]))
  for (const file of works.size > 0 ? files.filter(({path}) => path.endsWith('.go')) : []) {
    const own = imports.get(upFrom(folderOf(file.path)).find(folder => imports.has(folder)) ?? '/')
    for (const path of facts.of(file, 'go').imports ?? []) own?.add(path)
  }
  return modules.map(({folder, name, requires, needs, opaque}): Declared => {
    const declared = {
      folder,
      name,
      isMember: !isSample(folder),
      ...((folder === '' || works.has(folder)) && {owns: /^(?!vendor\/).*\.go$/}),
      needs: [...needs, ...requires.flatMap(foldersOf)],
      opaque
    }
    const file = works.get(upFrom(folder).find(each => works.has(each)) ?? '/')
    if (!file) return declared
    // In a workspace a module may import another without requiring it, and all take their versions from one list.
    const {uses, replacements, why} = facts.of(file, 'goMod')
    const used = resolveAll(file, uses)
    const imported = [...(imports.get(folder) ?? [])].flatMap(
      path =>
        upFrom(path)
          .map(foldersOf)
          .find(each => each[0]) ?? []
    )
    const others = modules.filter(each => used.includes(each.folder))
    return {
      ...declared,
      needs: [...declared.needs, ...imported, ...resolveAll(file, replacements)],
      reads: used.flatMap(each => [pathIn(each, 'go.mod'), pathIn(each, 'go.sum')]),
      opaque: why ? {file: file.path, why} : (opaque ?? others.find(each => each.opaque)?.opaque)
    }
  })
}
