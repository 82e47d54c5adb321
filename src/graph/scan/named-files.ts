/** Collects the files that a script may read or start without importing them. */
import type {Node} from '@babel/types'
import type {FilePattern} from './model.js'
import {HERE, isCall, nameOf, pathEndOf, pathsOf} from './syntax.js'

export const LENGTH_MAX = 300
const PATH_LIKE = /^(\.\.?\/[^\s*]*[^\s*./]|[\w@.[\]/-]*\w\.([cm]?[jt]sx?|json|s?css|svg|png|jpe?g|gif|webp|(ba)?sh))$/
/** Calls whose first argument is a file, a folder or a glob, by the callee's last two names. */
const READER = /(^|\.)(read(File|Json|JSON)|(read|open)dir|glob|globby|fg|fastGlob)(\.?[sS]ync)?$/
/** Calls that take a program or a command line, and then a list of arguments. */
const STARTER = /(^|\.)(fork|spawn|exec|execFile|execa|execaNode|execaCommand|Worker)(\.?[sS]ync)?$/

const isRecursive = (options: Node | undefined): boolean =>
  options?.type === 'ObjectExpression' &&
  options.properties.some(each => 'key' in each && nameOf(each.key) === 'recursive')

export class NamedFiles {
  readonly mentions = new Set<string>()
  readonly patterns: FilePattern[] = []

  constructor(private readonly valuesOf: (name: string) => readonly Node[] | undefined) {}

  /** Paths from the script's folder or from a working folder. */
  pathsOf(node: Node): string[] {
    return pathsOf(node, this.valuesOf).map(path => path.replaceAll(HERE, '.'))
  }

  mention(text: string | undefined): void {
    if (!text || text.length > LENGTH_MAX) return
    // Of a command line, only the words with a folder. Prose names files too.
    const words = text.includes(' ') ? text.split(' ').filter(word => word.includes('/')) : [text]
    for (const word of words) if (PATH_LIKE.test(word)) this.mentions.add(word)
  }

  /** Notes a value that is put together: its literal end, and the whole where constants give the rest. */
  put(node: Node): void {
    const end = pathEndOf(node)
    this.mention(end)
    const mayBePath = isCall(node)
      ? /^(join|resolve|URL)$/.test(nameOf(node.callee))
      : node.type === 'TemplateLiteral' || end?.includes('.') || end?.includes('/')
    for (const path of mayBePath ? this.pathsOf(node) : []) this.mention(path)
  }

  call(callee: string, [first, second]: readonly Node[]): void {
    if (first && READER.test(callee)) {
      const isListed = /dir(Sync)?$/.test(callee)
      for (const path of pathsOf(first, this.valuesOf)) {
        const isDeep = !isListed || /[*?{}[\]()]/.test(path) || isRecursive(second)
        this.pick(isListed ? `${path}/*` : path, isDeep, false)
      }
    }
    if (!first || !STARTER.test(callee)) return
    for (const each of [first, ...(second?.type === 'ArrayExpression' ? second.elements : [])])
      for (const word of each ? pathsOf(each, this.valuesOf).flatMap(line => line.split(/[\s"']/)) : [])
        this.pick(word, true, true)
  }

  /** Notes a folder from which files are picked by a glob or a computed name. The working folder could be any. */
  private pick(path: string, isDeep: boolean, isRun: boolean): void {
    if (path.length > LENGTH_MAX) return
    const parts = path.split(/[*?{}[\]()]/)
    const folder = parts[0]?.replace(/[^/]*$/, '') ?? ''
    if (parts.length > 1 && /\w/.test(folder))
      this.patterns.push([folder.replace(HERE, '.'), parts.at(-1) ?? '', isDeep, isRun])
  }
}
