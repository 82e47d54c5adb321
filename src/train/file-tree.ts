/** The files of a git tree, in memory. A changed copy shares every folder that the change leaves alone. */

export interface TreeFile {
  path: string
  mode: string
  oid: string
}

/** A path that differs between two trees. An added file has no `before`, and a deleted one no `after`. */
export interface TreeChange {
  path: string
  before?: TreeFile
  after?: TreeFile
}

export interface Folder {
  readonly files: ReadonlyMap<string, TreeFile>
  readonly folders: ReadonlyMap<string, Folder>
}

interface Draft {
  files: Map<string, TreeFile>
  folders: Map<string, Folder>
}

/** The root folder's path is empty. */
export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')))
export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1)
export const pathIn = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name)

/** A folder and those above it, nearest first. The last is the root. */
export function upFrom(folder: string): string[] {
  const folders = [folder]
  while (folder) folders.push((folder = folderOf(folder)))
  return folders
}

export class FileTree {
  private constructor(readonly root: Folder) {}

  static of(files: readonly TreeFile[]): FileTree {
    return new FileTree({files: new Map(), folders: new Map()}).with(files.map(after => ({path: after.path, after})))
  }

  /** A folder that loses its last file stays, empty. */
  with(changes: readonly TreeChange[]): FileTree {
    const copy = (folder?: Folder): Draft => ({files: new Map(folder?.files), folders: new Map(folder?.folders)})
    const root = copy(this.root)
    const drafts = new Map([['', root]])
    const draftOf = (path: string): Draft => {
      let draft = drafts.get(path)
      if (draft) return draft
      const {folders} = draftOf(folderOf(path))
      draft = copy(folders.get(nameOf(path)))
      folders.set(nameOf(path), draft)
      drafts.set(path, draft)
      return draft
    }
    for (const {path, after} of changes) {
      const {files} = draftOf(folderOf(path))
      if (after) files.set(nameOf(path), after)
      else files.delete(nameOf(path))
    }
    return new FileTree(root)
  }

  folder(path: string): Folder | undefined {
    let folder: Folder | undefined = this.root
    for (const name of path ? path.split('/') : []) folder = folder?.folders.get(name)
    return folder
  }

  file(path: string): TreeFile | undefined {
    return this.folder(folderOf(path))?.files.get(nameOf(path))
  }

  /** Every file in a folder and below it, in no set order. */
  filesUnder(path = ''): TreeFile[] {
    const found: TreeFile[] = []
    const folders = [this.folder(path) ?? []].flat()
    for (const folder of folders) {
      for (const file of folder.files.values()) found.push(file)
      for (const child of folder.folders.values()) folders.push(child)
    }
    return found
  }
}
