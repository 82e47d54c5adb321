/** Finds where packages import what their manifests do not declare, which `packages` alone would miss. */
import {isFixture, isScript, isTest, isUnder} from './file-kinds.js'
import {isFileNode, setupNode} from './imports/edges.js'
import {SOURCES} from './imports/resolver.js'
import type {PackageSet} from './packages/workspace.js'
import type {Project} from './project.js'

export interface UndeclaredImport {
  file: string
  /** The folder of the package that it imports from. */
  folder: string
  /** The file is a test, and it is the runner's setup for it that imports. */
  isBySetup?: boolean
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
  const check = (targets: Iterable<string>, source: Omit<UndeclaredImport, 'folder'>): void => {
    for (const target of [...targets].filter(isFileNode)) {
      const folder = workspace.ownerOf(target)
      if (folder === undefined || found.has(folder) || workspace.isReadBy(packages, target, folder)) continue
      if (!isRead(target)) found.set(folder, {...source, folder})
    }
  }
  const scripts = files
    .filesUnder()
    .flatMap(({path}) => (isScript(path) && !isFixture(path) && isRun(path) ? path : []))
  const importsOf = (file: string): string[] => {
    const edges = imports.edgesOf(file)
    const built = edges.uses.filter(node => node.startsWith(SOURCES)).flatMap(node => imports.edgesOf(node).uses)
    return [...edges.imports, ...built]
  }
  for (const file of scripts) check(importsOf(file), {file})
  // The runner's settings, and the setup files that they name, may lie at the root, where no manifest speaks for them.
  const seen = new Set<string>()
  for (const file of scripts.filter(isTest)) {
    const nodes = new Set([setupNode(file)])
    for (const node of nodes) {
      if (seen.has(node) || (isFileNode(node) && workspace.ownerOf(node) !== undefined)) continue
      seen.add(node)
      for (const next of isFileNode(node) ? importsOf(node) : imports.edgesOf(node).uses) nodes.add(next)
    }
    check(nodes, {file, isBySetup: true})
  }
  return [...found.values()]
}
