/** What the readers of npm, Cargo and Go workspaces have in common. */
import {pathMatcher} from '../../policy/patterns.js'
import {nameOf, type TreeFile} from '../../train/file-tree.js'
import {isUnder} from '../file-kinds.js'
import type {Opaque} from '../scan/model.js'

/** A package as one manifest declares it. */
export interface Declared {
  folder: string
  name?: string
  /** A manifest outside every workspace, such as a fixture's, counts only if a member depends on it by its path. */
  isMember: boolean
  /**
   * Set for a package whose folder is also a workspace's root, and so holds the files of all. It picks the package's
   * own, by their paths from that folder.
   */
  owns?: RegExp
  /** The packages that it depends on, by their folders or by a path in them. */
  needs: string[]
  /** Files and folders that it reads without depending on their package. */
  reads?: string[]
  /** Why `needs` may be incomplete. */
  opaque?: Opaque
}

/** The root of an npm workspace has no files of its own. Its scripts usually run those of all members. */
export const NO_FILES = /(?!)/

export const named = (files: readonly TreeFile[], name: string): TreeFile[] =>
  files.filter(({path}) => nameOf(path) === name)

/** Tests whether a workspace's globs list a folder. An exclusion wins wherever it stands. */
export function memberMatcher(root: string, globs: readonly string[]): (folder: string) => boolean {
  const exclusionsLast = globs.toSorted((a, b) => Number(a.startsWith('!')) - Number(b.startsWith('!')))
  const matches = pathMatcher(
    exclusionsLast.map(glob => glob.replace(/\/$/, '')),
    'narrow'
  )
  return folder => folder !== root && isUnder(folder, root) && matches(folder.slice(root ? root.length + 1 : 0))
}
