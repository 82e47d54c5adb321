/** The packages and the imports of one tree. For a changed tree, only what the change can alter is worked out again. */
import {nameOf, type FileTree, type TreeChange, type TreeFile} from '../train/file-tree.js'
import type {Facts} from './facts.js'
import {isImportable, isInstalled, isRunnerConfig, kindOf} from './file-kinds.js'
import {EdgeFinder} from './imports/edges.js'
import {ImportGraph} from './imports/import-graph.js'
import {Layout} from './imports/layout.js'
import {Workspace} from './packages/workspace.js'
import type {Kind} from './scan/model.js'

export const FOR_PACKAGES: (Kind | undefined)[] = ['package', 'pnpm', 'cargo', 'goMod', 'tsconfig', 'link']

interface Parts {
  files: FileTree
  /** The files from which the workspace and the layout are read, by path. */
  settings: ReadonlyMap<string, TreeFile>
  workspace: Workspace
  /** Absent unless imports were asked for. */
  layout?: Layout
  imports?: ImportGraph
}

/** What is parsed. The imports of Go files matter only under a `go.work`. */
interface Wants {
  imports: boolean
  go: boolean
}

function roleOf(file: TreeFile, wants: Wants): 'setting' | 'source' | undefined {
  const kind = kindOf(file)
  if (!kind) return undefined
  if (FOR_PACKAGES.includes(kind)) return 'setting'
  if (kind === 'go') return wants.go ? 'setting' : undefined
  return wants.imports ? (kind === 'lock' || isRunnerConfig(file.path) ? 'setting' : 'source') : undefined
}

const isGoWork = ({path}: {path: string}): boolean => nameOf(path) === 'go.work' && !isInstalled(path)

async function readSettings(
  {files, settings}: Pick<Parts, 'files' | 'settings'>,
  facts: Facts,
  wants: Wants
): Promise<Pick<Parts, 'workspace' | 'layout'>> {
  const sorted = [...settings.keys()].sort().map(path => settings.get(path) as TreeFile)
  const workspace = new Workspace(sorted, facts)
  return {workspace, layout: wants.imports ? await Layout.read(files, sorted, workspace, facts) : undefined}
}

export class Project {
  private constructor(
    readonly facts: Facts,
    private readonly wants: Wants,
    private readonly parts: Parts
  ) {}

  /** With `imports`, every script of the tree is parsed. Parsing only what is reached would cost a fetch for each level. */
  static async read(files: FileTree, facts: Facts, {imports}: {imports: boolean}): Promise<Project> {
    const all = files.filesUnder()
    const wants = {imports, go: all.some(isGoWork)}
    const wanted = all.filter(file => roleOf(file, wants))
    await facts.load(wanted)
    const settings = new Map(wanted.filter(file => roleOf(file, wants) === 'setting').map(file => [file.path, file]))
    const {workspace, layout} = await readSettings({files, settings}, facts, wants)
    const graph = layout && new ImportGraph(new EdgeFinder(files, facts, layout))
    return new Project(facts, wants, {files, settings, workspace, layout, imports: graph})
  }

  get files(): FileTree {
    return this.parts.files
  }

  get workspace(): Workspace {
    return this.parts.workspace
  }

  get imports(): ImportGraph {
    if (!this.parts.imports) throw new TypeError('This project was read without its imports.')
    return this.parts.imports
  }

  /** Whether the imports that lead to a file are taken to show all who read it. */
  isExplainable(path: string): boolean {
    return isImportable(path) && !this.parts.layout?.extended.has(path)
  }

  /** Equal for two trees that give the same answers to `isExplainable`. */
  get extended(): string {
    return JSON.stringify([...(this.parts.layout?.extended ?? [])].sort())
  }

  async after(files: FileTree, changes: readonly TreeChange[]): Promise<Project> {
    const {facts, parts} = this
    const wants = {...this.wants, go: this.wants.go || changes.some(isGoWork)}
    const added = wants.go === this.wants.go ? changes.flatMap(({after}) => after ?? []) : files.filesUnder()
    await facts.load(added.filter(file => roleOf(file, wants)))
    const isSetting = (file?: TreeFile): boolean => file !== undefined && roleOf(file, wants) === 'setting'
    const settings = new Map(parts.settings)
    for (const {path} of changes) settings.delete(path)
    for (const file of added.filter(isSetting)) settings.set(file.path, file)
    const telling = changes.filter(({before, after}) => !facts.areAlike(before, after))
    const isReread =
      telling.some(({before, after}) => isSetting(before) || isSetting(after)) ||
      changes.some(({path}) => parts.layout?.sought.has(path))
    const {workspace, layout} = isReread ? await readSettings({files, settings}, facts, wants) : parts
    const names = isReread && parts.layout ? layout?.namesChangedSince(parts.layout) : []
    const paths = telling.map(({path}) => path)
    const imports = layout && parts.imports?.after(new EdgeFinder(files, facts, layout), paths, names)
    return new Project(facts, wants, {files, settings, workspace, layout, imports})
  }
}
