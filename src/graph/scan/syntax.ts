/** Reads names and paths out of a script's syntax tree. */
import type {CallExpression, NewExpression, Node, OptionalCallExpression} from '@babel/types'

export type Call = CallExpression | OptionalCallExpression | NewExpression

/** In a path: the folder of the script itself, and a part that only running the script would give. */
export const HERE = '<here>'
export const UNKNOWN = '*'
const SELF = '<self>'
/** What a script knows of its own place. */
const OWN = new Map([
  ...['__dirname', 'meta.dirname'].map((name): [string, string[]] => [name, [HERE]]),
  ...['__filename', 'meta.filename', 'meta.url'].map((name): [string, string[]] => [name, [SELF]])
])
/** Constants can be made of each other in a circle. */
const STEPS_MAX = 100
const PATHS_MAX = 100
const PART_MAX = 2000

/** The text of a string that is written out in full. */
export function literalOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'StringLiteral') return node.value
  if (node?.type === 'TemplateLiteral' && node.expressions.length === 0)
    return node.quasis[0]?.value.cooked ?? undefined
  return undefined
}

export function nameOf(node: Node): string {
  if (node.type === 'Identifier') return node.name
  if (node.type === 'MetaProperty') return node.property.name
  return isMember(node) ? nameOf(node.property) : (literalOf(node) ?? '')
}

export const isMember = (node: Node): node is Extract<Node, {type: `${'' | 'Optional'}MemberExpression`}> =>
  node.type === 'MemberExpression' || node.type === 'OptionalMemberExpression'

export const isCall = (node: Node): node is Call =>
  node.type === 'CallExpression' || node.type === 'OptionalCallExpression' || node.type === 'NewExpression'

/** The end of a path that is put together, as `a/b.js` is of `join(root, 'a', 'b.js')` and of `${root}/a/b.js`. */
export function pathEndOf(node: Node): string | undefined {
  if (node.type === 'BinaryExpression') return literalOf(node.right)?.replace(/^\//, './')
  if (node.type === 'TemplateLiteral') return node.quasis.at(-1)?.value.cooked?.replace(/^\//, './')
  if (!isCall(node)) return literalOf(node)
  if (!/^(join|resolve)$/.test(nameOf(node.callee))) return node.arguments[0] && pathEndOf(node.arguments[0])
  const parts = node.arguments.map(literalOf)
  return parts.slice(parts.lastIndexOf(undefined) + 1).join('/') || undefined
}

/** Every node, each with its parent. It uses no recursion, since generated code can be nested very deeply. */
export function flatten(program: Node): [Node, Node][] {
  const pairs: [Node, Node][] = [[program, program]]
  const add = (value: unknown, parent: Node): unknown =>
    typeof (value as Node | null)?.type === 'string' && pairs.push([value as Node, parent])
  for (const [node] of pairs) {
    for (const value of Object.values(node) as unknown[]) {
      if (Array.isArray(value)) for (const item of value) add(item, node)
      else if (typeof value === 'object') add(value, node)
    }
  }
  return pairs
}

const partOf = (text: string): string[] => [text.length > PART_MAX ? UNKNOWN : text]

/**
 * The whole of a path that is put together, with `HERE` and `UNKNOWN` in it. A variable may have several values, and
 * then there is a path for each.
 */
export function pathsOf(
  start: Node,
  valuesOf: (name: string) => readonly Node[] | undefined = () => undefined
): string[] {
  let steps = 0
  const joined = (parts: readonly string[][], between = ''): string[] =>
    parts.reduce((heads, tails) => {
      const ends = heads.length * tails.length > PATHS_MAX ? [UNKNOWN] : tails
      return heads.flatMap(head => ends.map(end => head + between + end))
    })
  const readCall = ({callee, arguments: args}: Call): string[] => {
    const [name, [first, second]] = [nameOf(callee), args]
    if (first && /^(join|resolve)$/.test(name)) return joined(args.map(read), '/')
    if (name === 'dirname') return read(first).map(path => (path === SELF ? HERE : `${path}/..`))
    if (name === 'URL' && second)
      return joined([read(second).map(base => (base === SELF ? `${HERE}/` : base.replace(/[^/*]*$/, ''))), read(first)])
    if (/^(URL|fileURLToPath|pathToFileURL|normalize)$/.test(name)) return read(first)
    return [name === 'cwd' ? '.' : UNKNOWN]
  }
  const read = (node: Node | undefined): string[] => {
    if (!node || ++steps > STEPS_MAX) return [UNKNOWN]
    if (node.type === 'StringLiteral') return partOf(node.value)
    if (node.type === 'BinaryExpression' && node.operator === '+') return joined([read(node.left), read(node.right)])
    if (node.type === 'TemplateLiteral')
      return joined(
        node.quasis.flatMap(({value, tail}, at) => [
          partOf(value.cooked ?? ''),
          tail ? [''] : read(node.expressions[at])
        ])
      )
    if (node.type === 'Identifier')
      return OWN.get(node.name) ?? [...new Set(valuesOf(node.name)?.flatMap(read) ?? [UNKNOWN])]
    if (isMember(node) && node.object.type === 'MetaProperty') return OWN.get(`meta.${nameOf(node)}`) ?? [UNKNOWN]
    if (isMember(node)) return /^(pathname|href)$/.test(nameOf(node)) ? read(node.object) : [UNKNOWN]
    return isCall(node) ? readCall(node) : [UNKNOWN]
  }
  return read(start).map(path => path.replaceAll(SELF, UNKNOWN))
}
