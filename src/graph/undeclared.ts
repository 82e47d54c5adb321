/** Finds where packages import what their manifests do not declare, which `packages` alone would miss. */
import {isFixture, isScript, isTest, isUnder} from './file-kinds.js'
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
  // A gate does not run the tests of its packages' dependencies.
  const isRun = (path: string, owner = workspace.ownerOf(path) ?? '/'): boolean =>
    packages.folders.has(owner) && (!isTest(path) || packages.named.some(folder => isUnder(owner, folder)))
  for (const {path: file} of files.filesUnder().filter(({path}) => isScript(path) && !isFixture(path) && isRun(path))) {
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
