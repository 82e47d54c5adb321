/** Finds what a JavaScript or TypeScript file imports, and notices the imports that only running it would show. */
import {parse, type ParserPlugin} from '@babel/parser'
import type {CallExpression, NewExpression, Node, OptionalCallExpression} from '@babel/types'
import type {RunnerSettings, Script} from './model.js'
import {note, roleOf, type Role} from './runner-settings.js'
import {compact} from './values.js'

type Call = CallExpression | OptionalCallExpression | NewExpression

const COMMON: ParserPlugin[] = ['decorators', 'decoratorAutoAccessors', 'deprecatedImportAssert', 'exportDefaultFrom']
const PLUGINS = {
  js: [...COMMON, 'jsx', 'flow'],
  ts: [...COMMON, 'typescript'],
  tsx: [...COMMON, 'typescript', 'jsx'],
  dts: [...COMMON, ['typescript', {dts: true}]]
} satisfies Record<string, ParserPlugin[]>

/** Errors that some compilers allow, and that leave no doubt about the syntax tree. */
const TOLERATED = /Decorator|Redeclaration|^Strict|Duplicate|^Declare|Ambient|ReservedWord/
/** Calls whose first argument is a module, by the callee's last two names. */
const LOADER = new RegExp(
  '^(require|(module|main)\\.require|(require|meta)\\.resolve|proxyquire|rewire|esmock|(jest|vi)\\.(mock|doMock|' +
    'unstable_mockModule|(require|import)(Actual|Mock)|createMockFromModule|genMockFromModule))$'
)
const GLOB_LOADER = /^(require\.context|meta\.(glob|globEager|webpackContext))$/
const PATH_LIKE = /^(\.\.?\/[^\s*]*[^\s*./]|[\w@.[\]/-]*\w\.([cm]?[jt]sx?|json|s?css|svg|png|jpe?g|gif|webp))$/
const IN_COMMENT = /(?:<reference\s+path=["']|@jest-environment\s+|\bimport\(["']|@import\b[^'"@]*["'])([^\s"']+)/g
const IN_STRING = /\b(?:from|import|require)[ (]{0,3}["'`]([^\s"'`]{1,300})["'`]/g
const LENGTH_MAX = 300

/** The text of a string that is written out in full. */
function literalOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'StringLiteral') return node.value
  if (node?.type === 'TemplateLiteral' && node.expressions.length === 0)
    return node.quasis[0]?.value.cooked ?? undefined
  return undefined
}

function nameOf(node: Node): string {
  if (node.type === 'Identifier') return node.name
  if (node.type === 'MetaProperty') return node.property.name
  return isMember(node) ? nameOf(node.property) : (literalOf(node) ?? '')
}

const isMember = (node: Node): node is Extract<Node, {type: `${'' | 'Optional'}MemberExpression`}> =>
  node.type === 'MemberExpression' || node.type === 'OptionalMemberExpression'

const isCall = (node: Node): node is Call =>
  node.type === 'CallExpression' || node.type === 'OptionalCallExpression' || node.type === 'NewExpression'

const makesRequire = (node: Node): boolean => isCall(node) && nameOf(node.callee) === 'createRequire'

/** The end of a path that is put together, as `a/b.js` is of `join(root, 'a', 'b.js')` and of `${root}/a/b.js`. */
function pathEndOf(node: Node): string | undefined {
  if (node.type === 'BinaryExpression') return literalOf(node.right)?.replace(/^\//, './')
  if (node.type === 'TemplateLiteral') return node.quasis.at(-1)?.value.cooked?.replace(/^\//, './')
  if (!isCall(node)) return literalOf(node)
  if (!/^(join|resolve)$/.test(nameOf(node.callee))) return node.arguments[0] && pathEndOf(node.arguments[0])
  const parts = node.arguments.map(literalOf)
  return parts.slice(parts.lastIndexOf(undefined) + 1).join('/') || undefined
}

/** Every node, each with its parent. It uses no recursion, since generated code can be nested very deeply. */
function flatten(program: Node): [Node, Node][] {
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

class Scanner {
  readonly imports = new Set<string>()
  readonly quoted = new Set<string>()
  readonly mentions = new Set<string>()
  readonly runner: RunnerSettings = {}
  why: string | undefined
  private readonly constants = new Map<string, Node>()
  private readonly rolesOf = new Map<Node, Role[]>()
  /** The names that `require` goes by. */
  private readonly requires = new Set(['require'])

  constructor(program: Node) {
    const pairs = flatten(program)
    const exported = new Set<Node>()
    for (const [node, parent] of pairs) {
      if (parent.type === 'ExportNamedDeclaration') exported.add(node)
      if (node.type !== 'VariableDeclarator' || node.id.type !== 'Identifier' || !node.init) continue
      if (!this.constants.has(node.id.name)) this.constants.set(node.id.name, node.init)
      if (!makesRequire(node.init)) continue
      this.requires.add(node.id.name)
      if (exported.has(parent)) this.giveUp(node, 'passes "require" on')
    }
    for (const [node, parent] of pairs) this.visit(node, parent)
  }

  private visit(node: Node, parent: Node): void {
    switch (node.type) {
      case 'ImportDeclaration':
      case 'ExportAllDeclaration':
      case 'ExportNamedDeclaration':
      case 'ImportExpression':
        return node.source ? this.load(node.source) : undefined
      case 'TSImportType':
        return this.load(node.argument)
      case 'TSExternalModuleReference':
        return this.load(node.expression)
      case 'Identifier':
        return this.requires.has(node.name) ? this.checkUse(node, parent) : undefined
      case 'ObjectProperty': {
        const role = roleOf(nameOf(node.key))
        return role && parent.type === 'ObjectExpression' ? this.setting(role, node.value) : undefined
      }
      case 'TemplateElement':
        return this.quote(node.value.cooked ?? '')
      case 'StringLiteral':
        this.quote(node.value)
        return 'source' in parent ? undefined : this.mention(node.value)
      case 'TemplateLiteral':
      case 'BinaryExpression':
        return this.mention(pathEndOf(node))
      default:
        if (isCall(node)) this.call(node, parent)
    }
  }

  private calleeOf({callee}: Call): string {
    const name = (node: Node): string =>
      makesRequire(node) || (node.type === 'Identifier' && this.requires.has(node.name)) ? 'require' : nameOf(node)
    if (!isMember(callee)) return name(callee)
    const method = nameOf(callee.property)
    // `jest.mock(a).mock(b)` is a chain.
    const isChained = /^(mock|doMock)$/.test(method) && isCall(callee.object)
    return `${isChained ? 'jest' : name(callee.object)}.${method}`
  }

  private call(node: Call, parent: Node): void {
    const callee = this.calleeOf(node)
    const [first] = node.arguments
    if (first && LOADER.test(callee)) this.load(first)
    else if (GLOB_LOADER.test(callee)) this.giveUp(node, 'imports files by a pattern')
    else if (/^require\.(call|apply|bind)$/.test(callee)) this.giveUp(node, 'passes "require" on')
    else if (!makesRequire(node)) this.mention(pathEndOf(node))
    else if (parent.type !== 'VariableDeclarator') this.checkUse(node, parent)
  }

  private load(source: Node): void {
    const specifier = literalOf(source)
    // In `require(require.resolve('a'))` and `vi.mock(import('a'))` the inner call is looked at by itself.
    const isNested = source.type === 'ImportExpression' || (isCall(source) && LOADER.test(this.calleeOf(source)))
    if (specifier !== undefined) this.imports.add(specifier)
    else if (!isNested) this.giveUp(source, 'imports a module whose name is computed')
  }

  /** Once `require` is handed to other code, its calls can no longer be told by their name. */
  private checkUse(node: Node, parent: Node): void {
    if (this.why) return
    const fields = parent as unknown as Record<string, unknown>
    const isValue =
      ['init', 'right', 'consequent', 'alternate', 'argument', 'body', 'declaration'].some(
        field => fields[field] === node
      ) ||
      ['arguments', 'elements'].some(field => (fields[field] as Node[] | undefined)?.includes(node)) ||
      parent.type === 'ExportSpecifier' ||
      (parent.type === 'TSAsExpression' && parent.expression === node) ||
      (parent.type === 'ObjectProperty' && parent.value === node)
    if (isValue && parent.type !== 'UnaryExpression') this.giveUp(node, 'passes "require" on')
  }

  private giveUp(node: Node, why: string): void {
    this.why ??= `${why}, on line ${node.loc?.start.line}`
  }

  private quote(text: string): void {
    for (const [, specifier = ''] of text.matchAll(IN_STRING)) this.quoted.add(specifier)
  }

  mention(text: string | undefined): void {
    if (!text || text.length > LENGTH_MAX) return
    // Of a command line, only the words with a folder. Prose names files too.
    const words = text.includes(' ') ? text.split(' ').filter(word => word.includes('/')) : [text]
    for (const word of words) if (PATH_LIKE.test(word)) this.mentions.add(word)
  }

  private setting(role: Role, node: Node): void {
    const roles = this.rolesOf.get(node) ?? []
    if (roles.includes(role)) return
    this.rolesOf.set(node, [...roles, role])
    const parts = this.partsOf(node, role)
    const text = parts ? undefined : pathEndOf(node)
    for (const part of parts ?? []) if (part) this.setting(role, part)
    if (text && text.length <= LENGTH_MAX) note(this.runner, role, [text])
    else if (!parts && role === 'setups') this.runner.hasComputedSetup = true
  }

  /** The values that a setting is made of. Undefined if it is a single value. */
  private partsOf(node: Node, role: Role): (Node | null)[] | undefined {
    switch (node.type) {
      case 'ArrayExpression':
        return node.elements
      case 'ObjectExpression':
        // The settings of a project that is written in place are visited by themselves.
        return role === 'presets' ? [] : node.properties.map(each => ('value' in each ? each.value : null))
      case 'SpreadElement':
        return [node.argument]
      case 'ConditionalExpression':
        return [node.consequent, node.alternate]
      case 'LogicalExpression':
        return node.operator === '&&' ? [node.right] : [node.left, node.right]
      case 'TSAsExpression':
      case 'TSSatisfiesExpression':
        return [node.expression]
      case 'BooleanLiteral':
      case 'NullLiteral':
        return []
      case 'Identifier': {
        const value = this.constants.get(node.name)
        return node.name === 'undefined' ? [] : value && [value]
      }
      default:
        // `base.setupFiles` is read where the base is written.
        return isMember(node) && roleOf(nameOf(node)) === role ? [] : undefined
    }
  }
}

/** Throws if the text cannot be parsed. */
export function scanScript(text: string, kind: keyof typeof PLUGINS): Script {
  const {program, comments, errors} = parse(text, {
    sourceType: 'unambiguous',
    plugins: PLUGINS[kind],
    errorRecovery: true,
    attachComment: false,
    createImportExpressions: true,
    allowAwaitOutsideFunction: true,
    allowImportExportEverywhere: true,
    allowReturnOutsideFunction: true,
    allowUndeclaredExports: true
  })
  const error = errors?.find(({reasonCode}) => !TOLERATED.test(reasonCode))
  if (error) throw error as unknown as Error
  const scanner = new Scanner(program)
  for (const {value} of comments ?? []) for (const [, path] of value.matchAll(IN_COMMENT)) scanner.mention(path)
  const {imports, quoted, mentions, runner, why} = scanner
  const besides = (others: Set<string>): string[] => [...others].filter(each => !imports.has(each))
  return compact({imports: [...imports], quoted: besides(quoted), mentions: besides(mentions), runner, why})
}
