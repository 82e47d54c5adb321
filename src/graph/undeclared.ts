/** Finds where packages import what their manifests do not declare, which `packages` alone would miss. */
import {isFixture, isScript} from './file-kinds.js'
import {isFileNode} from './imports/edges.js'
import {SOURCES} from './imports/resolver.js'
import type {PackageSet} from './packages/workspace.js'
import type {Project} from './project.js'

export interface UndeclaredImport {
  file: string
  /** The folder of the package that it imports from. */
  folder: string
}

/** One import for each package that is missing from the set. `isRead` excuses a file that is read for another reason. */
export function undeclaredImports(
  {files, workspace, imports}: Project,
  packages: PackageSet,
  isRead: (path: string) => boolean = () => false
): UndeclaredImport[] {
  const found = new Map<string, UndeclaredImport>()
  const sources = files.filesUnder().filter(({path}) => isScript(path) && !isFixture(path))
  for (const {path: file} of sources.filter(({path}) => packages.folders.has(workspace.ownerOf(path) ?? '/'))) {
    const edges = imports.edgesOf(file)
    const built = edges.uses.filter(node => node.startsWith(SOURCES)).flatMap(node => imports.edgesOf(node).uses)
    for (const target of [...edges.imports, ...built].filter(isFileNode)) {
      const folder = workspace.ownerOf(target)
      if (folder === undefined || found.has(folder) || workspace.isReadBy(packages, target, folder)) continue
      if (!isRead(target)) found.set(folder, {file, folder})
    }
  }
  return [...found.values()]
}
