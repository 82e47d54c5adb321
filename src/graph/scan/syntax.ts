/** Reads names and paths out of a script's syntax tree. */
import type {CallExpression, NewExpression, Node, OptionalCallExpression} from '@babel/types'

export type Call = CallExpression | OptionalCallExpression | NewExpression

/** In a path: the folder of the script itself, and a part that only running the script would give. */
export const HERE = '<here>'
export const UNKNOWN = '*'
/** Constants can be made of each other in a circle. */
const STEPS_MAX = 100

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

/** The whole of a path that is put together, with `HERE` and `UNKNOWN` in it. */
export function pathOf(start: Node, valueOf: (name: string) => Node | undefined = () => undefined): string {
  let steps = 0
  const read = (node: Node | undefined): string => {
    if (!node || ++steps > STEPS_MAX) return UNKNOWN
    if (node.type === 'StringLiteral') return node.value
    if (node.type === 'BinaryExpression' && node.operator === '+') return read(node.left) + read(node.right)
    if (node.type === 'TemplateLiteral')
      return node.quasis.map(({value, tail}, at) => value.cooked + (tail ? '' : read(node.expressions[at]))).join('')
    if (node.type === 'Identifier') return node.name === '__dirname' ? HERE : read(valueOf(node.name))
    if (isMember(node) && node.object.type === 'MetaProperty') return nameOf(node) === 'dirname' ? HERE : UNKNOWN
    if (isMember(node)) return /^(pathname|href)$/.test(nameOf(node)) ? read(node.object) : UNKNOWN
    if (!isCall(node)) return UNKNOWN
    const [callee, [first, second]] = [nameOf(node.callee), node.arguments]
    if (/^(join|resolve)$/.test(callee)) return node.arguments.map(read).join('/')
    if (callee === 'URL' && second && isMember(second) && nameOf(second.object) === 'meta')
      return `${HERE}/${read(first)}`
    return callee === 'fileURLToPath' ? read(first) : callee === 'cwd' ? '.' : UNKNOWN
  }
  return read(start)
}
