/** Finds what a JavaScript or TypeScript file imports, and notices the imports that only running it would show. */
import {parse, type ParserPlugin} from '@babel/parser'
import type {Node, ObjectExpression} from '@babel/types'
import type {RunnerSettings, Script} from './model.js'
import {LENGTH_MAX, NamedFiles} from './named-files.js'
import {note, noteAlias, roleOf, type Role} from './runner-settings.js'
import {flatten, HERE, isCall, isMember, literalOf, nameOf, pathEndOf, pathsOf, UNKNOWN, type Call} from './syntax.js'
import {compact} from './values.js'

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
  '^(require|(module|main|mainModule|parent|meta|global|globalThis)\\.require|(require|meta)\\.resolve|proxyquire|rewire|esmock|(jest|vi)\\.(mock|doMock|' +
    'unstable_mockModule|(require|import)(Actual|Mock)|createMockFromModule|genMockFromModule))$'
)
const GLOB_LOADER = /^(require\.context|meta\.(glob|globEager|webpackContext))$/
const EVALUATOR = /(^|\.)(eval|Function)$/
/** In code that is run from a string: anything but the import of a literal. */
const HIDDEN_IMPORT = /\b(import(?=\s*\()|require\b)(?!\s*\(\s*["'`][^"'`*$]*["'`]\s*\))/
const IN_COMMENT =
  /(?:<reference\s+(?:path|types)=["']|@(?:jest|vitest)-environment\s+|@jsxImportSource\s+|\bimport\(["']|@import\b[^'"@]*["'])([^\s"']+)/g
const IN_STRING = /\b(?:from|import|require)[ (]{0,3}["'`]([^\s"'`]{1,300})["'`]/g

/** What `a = b` and `a.push(b)` give, and to what. */
function assignmentsOf(node: Node): [to: Node, value: Node][] {
  if (node.type === 'AssignmentExpression') return [[node.left, node.right]]
  if (!isCall(node) || !isMember(node.callee) || !/^(push|unshift)$/.test(nameOf(node.callee))) return []
  const {object} = node.callee
  return node.arguments.map(value => [object, value])
}

const fieldOf = ({properties}: ObjectExpression, key: string): Node | undefined =>
  properties.flatMap(each => ('value' in each && nameOf(each.key) === key ? each.value : []))[0]

/** `import {type A}` is not: some compilers keep it as an import of nothing. */
const isOfTypes = (node: Node): boolean =>
  ('importKind' in node && node.importKind === 'type') || ('exportKind' in node && node.exportKind === 'type')

class Scanner {
  readonly imports = new Set<string>()
  /** The imports that outlast compilation. */
  readonly loaded = new Set<string>()
  readonly quoted = new Set<string>()
  readonly named = new NamedFiles(name => this.values.get(name))
  readonly runner: RunnerSettings = {}
  loadsMore: string | undefined
  /** By name, in whatever scope: all that a variable is given, or has pushed onto it. */
  private readonly values = new Map<string, Node[]>()
  private readonly rolesOf = new Map<Node, Role[]>()
  /** The names that `require` goes by. */
  private readonly requires = new Set(['require'])
  private readonly makers = new Set(['createRequire'])

  constructor(program: Node) {
    const pairs = flatten(program)
    const exported = new Set<Node>()
    const give = (to: Node, value: Node): unknown =>
      to.type === 'Identifier' && (this.values.get(to.name)?.push(value) ?? this.values.set(to.name, [value]))
    for (const [node] of pairs) {
      if (node.type === 'ImportSpecifier' && nameOf(node.imported) === 'createRequire') this.makers.add(node.local.name)
      if (node.type === 'ObjectProperty' && node.value.type === 'Identifier' && nameOf(node.key) === 'createRequire')
        this.makers.add(node.value.name)
    }
    for (const [node, parent] of pairs) {
      for (const [to, value] of assignmentsOf(node)) give(to, value)
      if (parent.type === 'ExportNamedDeclaration') exported.add(node)
      if (node.type !== 'VariableDeclarator' || node.id.type !== 'Identifier' || !node.init) continue
      give(node.id, node.init)
      if (!this.makesRequire(node.init)) continue
      this.requires.add(node.id.name)
      if (exported.has(parent)) this.giveUp(node, 'passes "require" on')
    }
    for (const [node, parent] of pairs) this.visit(node, parent)
  }

  private visit(node: Node, parent: Node): void {
    for (const [to, value] of assignmentsOf(node)) if (isMember(to)) this.keyed(nameOf(to), value)
    switch (node.type) {
      case 'ImportDeclaration':
      case 'ExportAllDeclaration':
      case 'ExportNamedDeclaration':
      case 'ImportExpression':
        return node.source ? this.load(node.source, isOfTypes(node)) : undefined
      case 'TSImportType':
        return this.load(node.argument, true)
      case 'TSExternalModuleReference':
        return this.load(node.expression)
      case 'Identifier':
        return this.requires.has(node.name) ? this.checkUse(node, parent) : undefined
      case 'ObjectProperty':
        return parent.type === 'ObjectExpression' ? this.keyed(nameOf(node.key), node.value) : undefined
      case 'TemplateElement':
        return this.quote(node.value.cooked ?? '')
      case 'StringLiteral':
        this.quote(node.value)
        return 'source' in parent || parent.type === 'TSImportType' ? undefined : this.named.mention(node.value)
      case 'TemplateLiteral':
      case 'BinaryExpression':
        return this.named.put(node)
      default:
        if (isCall(node)) this.call(node, parent)
    }
  }

  private makesRequire(node: Node): boolean {
    return isCall(node) && this.makers.has(nameOf(node.callee))
  }

  private calleeOf({callee}: Call): string {
    const name = (node: Node): string =>
      this.makesRequire(node) || (node.type === 'Identifier' && this.requires.has(node.name)) ? 'require' : nameOf(node)
    if (!isMember(callee)) return name(callee)
    const method = nameOf(callee.property)
    // `jest.mock(a).mock(b)` is a chain.
    const isChained = /^(mock|doMock)$/.test(method) && isCall(callee.object)
    return `${isChained ? 'jest' : name(callee.object)}.${method}`
  }

  private call(node: Call, parent: Node): void {
    const callee = this.calleeOf(node)
    const [first] = node.arguments
    this.named.call(callee, node.arguments)
    const code = EVALUATOR.test(callee) ? node.arguments.flatMap(each => this.named.pathsOf(each)) : []
    if (code.some(text => HIDDEN_IMPORT.test(text))) this.giveUp(node, 'imports a module whose name is computed')
    if (first && LOADER.test(callee)) this.load(first)
    else if (GLOB_LOADER.test(callee)) this.giveUp(node, 'imports files by a pattern')
    else if (/^require\.(call|apply|bind)$/.test(callee)) this.giveUp(node, 'passes "require" on')
    else if (!this.makesRequire(node)) this.named.put(node)
    else if (parent.type !== 'VariableDeclarator') this.checkUse(node, parent)
  }

  private load(source: Node, isErased = false): void {
    const [path = UNKNOWN] = pathsOf(source)
    const isBeside = path.startsWith(`${HERE}/`) && !path.includes(UNKNOWN)
    const specifier = literalOf(source) ?? (isBeside ? path.replace(HERE, '.') : undefined)
    // In `require(require.resolve('a'))` and `vi.mock(import('a'))` the inner call is looked at by itself.
    const isNested = source.type === 'ImportExpression' || (isCall(source) && LOADER.test(this.calleeOf(source)))
    if (specifier !== undefined && !isErased) this.loaded.add(specifier)
    if (specifier !== undefined) this.imports.add(specifier)
    else if (!isNested) this.giveUp(source, 'imports a module whose name is computed')
  }

  /** Once `require` is handed to other code, its calls can no longer be told by their name. */
  private checkUse(node: Node, parent: Node): void {
    if (this.loadsMore) return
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
    this.loadsMore ??= `${why}, on line ${node.loc?.start.line}`
  }

  private quote(text: string): void {
    for (const [, specifier = ''] of text.matchAll(IN_STRING)) this.quoted.add(specifier)
  }

  private keyed(key: string, value: Node): void {
    const role = roleOf(key)
    if (role) this.setting(role, value)
  }

  /** An object holds aliases by their names, or is one, as Vite's `{find, replacement}`. */
  private aliases(node: ObjectExpression): void {
    const add = (name: string | undefined, value: Node | null | undefined): void => {
      const targets = value ? this.named.pathsOf(value) : []
      if (!name || targets.some(target => target.includes(UNKNOWN))) return
      for (const target of targets) noteAlias(this.runner, name, target)
    }
    const replacement = fieldOf(node, 'replacement')
    if (replacement) return add(literalOf(fieldOf(node, 'find')), replacement)
    for (const each of node.properties) {
      if (each.type !== 'ObjectProperty' || each.computed) continue
      for (const value of each.value.type === 'ArrayExpression' ? each.value.elements : [each.value])
        add(nameOf(each.key), value)
    }
  }

  private setting(role: Role, node: Node): void {
    const roles = this.rolesOf.get(node) ?? []
    if (roles.includes(role)) return
    this.rolesOf.set(node, [...roles, role])
    if (role === 'mapped' && node.type === 'ObjectExpression') this.aliases(node)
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
      case 'Identifier':
        return node.name === 'undefined' ? [] : this.values.get(node.name)
      case 'CallExpression': {
        if (!isMember(node.callee)) return undefined
        const [method, list] = [nameOf(node.callee), node.callee.object]
        return method === 'concat' ? [list, ...node.arguments] : method === 'filter' ? [list] : undefined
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
  for (const {value} of comments ?? []) {
    for (const [text, name = ''] of value.matchAll(IN_COMMENT)) {
      scanner.named.mention(name)
      scanner.quoted.add(text.startsWith('@jsx') ? `${name}/jsx-runtime` : name)
    }
  }
  const {imports, loaded, quoted, runner, loadsMore} = scanner
  const {mentions, patterns} = scanner.named
  const besides = (others: Set<string>): string[] => [...others].filter(each => !imports.has(each))
  // A string that names the same file may have it run.
  const types = [...imports].filter(each => !loaded.has(each) && !quoted.has(each) && !mentions.has(each))
  return compact({
    imports: [...imports],
    types,
    quoted: besides(quoted),
    mentions: besides(mentions),
    patterns,
    runner,
    loadsMore
  })
}
