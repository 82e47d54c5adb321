import {describe, expect, test} from '@jest/globals'
import {affected, gatesRun, keysAlong, link, scopeOf, WORKSPACE} from './rig.js'

const REACH = {reach: ['**/*.test.*']}

/** What `a.test.ts` leads to. Nothing may be opaque. */
async function reached(source: string, files = {}, entry = 'a.test.ts') {
  const scope = await scopeOf(REACH, {[entry]: source, ...files})
  expect(scope.opaque).toEqual([])
  return scope.reached.filter(path => path !== entry)
}

describe('what is followed', () => {
  test.each([
    "import x from './b'",
    "import './b.js'",
    "import type {X} from './b'",
    "export * from './b'",
    "export * as b from './b'",
    "export {x} from './b?raw'",
    "import x = require('./b')",
    "type X = import('./b').X",
    "const x = () => require('./b')",
    'await import(`./b.js`)',
    "require(require.resolve('./b'))",
    "module.require('./b')",
    "const load = createRequire(import.meta.url); load('./b')",
    "createRequire(import.meta.url)('./b')",
    "jest.mock('node:fs').mock('./b')",
    "vi.mock(import('./b'))",
    "await vi.importActual('./b')",
    "new Worker(new URL('./b.js', import.meta.url))",
    "fork(path.join(__dirname, 'b.ts'))",
    'fork(`${__dirname}/b.ts`)',
    "execSync('tsx ./b.ts --help')",
    "eval(`require('./b'); require('./gone')`)",
    '/// <reference path="./b.ts" />',
    "@Injectable() export class A { constructor(@Inject() b = <T>require('./b')) {} }",
    "if (typeof require === 'function' && require.main === module) require('./b')"
  ])('%s', async source => {
    expect(await reached(source, {'b.ts': "import './c'", 'c.ts': '', 'd.ts': ''})).toEqual(['b.ts', 'c.ts'])
  })

  test.each([
    ['a.test.tsx', "const a = <T,>(x: T) => <p>it's {require('./b')}</p>"],
    ['a.test.js', "// @flow\nconst a: number = <p>it's {require('./b')}</p>"],
    ['a.test.cjs', "#!/usr/bin/env node\nwith (a) 010\nreturn require('./b')"],
    ['a.test.ts', Buffer.from("\uFEFFimport './b'\r\n", 'utf16le')]
  ])('the syntax of %s', async (entry, source) => {
    expect(await reached(source, {'b.ts': ''}, entry)).toEqual(['b.ts'])
  })

  test('an import in a comment is none, and one in a string need not lead anywhere', async () => {
    expect(await reached("// import './gone'\nconst a = `require(x)`, b = /import 'c'/")).toEqual([])
  })

  test('every file that some tool might pick', async () => {
    const names = ['b.d.ts', 'b.ios.js', 'b.js', 'b.json', 'b.tsx', 'b/index.ts']
    const files = Object.fromEntries([...names, 'b.stories.ts', 'bb.ts'].map(name => [name, '']))
    expect(await reached("import './b'", files)).toEqual(names)
  })

  test('snapshots and mocks', async () => {
    const files = {'b.ts': '', '__mocks__/b.ts': "import '../c'", 'c.ts': '', '__snapshots__/a.test.ts.snap': ''}
    expect(await reached("import './b'", files)).toEqual(Object.keys(files).sort())
  })

  test('a stylesheet that includes others may include any', async () => {
    const files = {'a.scss': '@use "b";', '_b.scss': '', 'c.css': ''}
    expect(await reached("import './a.scss'", files)).toEqual(['_b.scss', 'a.scss', 'c.css'])
    expect(await reached("import './c.css'", files)).toEqual(['c.css'])
  })

  test("a test that starts processes may start its package's program", async () => {
    const files = {'package.json': {bin: {tool: 'bin/tool'}}, 'bin/tool': "require('../b')", 'b.js': ''}
    expect(await reached("import 'node:child_process'", files)).toEqual(['b.js', 'bin/tool'])
  })

  test('a chain of 5,000 files, with a cycle', async () => {
    const chain = Array.from({length: 5000}, (_, at) => [`f${at}.js`, `import './f${(at + 1) % 5000}.js'`])
    const files = {...Object.fromEntries(chain), 'jest.config.js': "import './f0.js'"}
    expect(await reached('', files)).toHaveLength(5000)
  })
})

describe('bare specifiers', () => {
  test.each([
    ['paths', {'tsconfig.json': '{/* c */ "compilerOptions": {"paths": {"@/*": ["./gone/*", "./src/*"],}}}'}, '@/b.js'],
    ['baseUrl', {'jsconfig.json': {compilerOptions: {baseUrl: 'src'}}}, 'b'],
    ['a referenced project', {'tsconfig.app.json': {compilerOptions: {paths: {b: ['src/b.ts']}}}}, 'b'],
    [
      'extends',
      {
        'tsconfig.json': {extends: ['@tsconfig/node20', './c/base']},
        'c/base.json': {compilerOptions: {paths: {'~/*': ['../src/*']}}}
      },
      '~/b'
    ],
    [
      "a workspace package's tsconfig",
      {
        'package.json': {workspaces: ['c']},
        'c/package.json': {name: 'c'},
        'c/base.json': {compilerOptions: {paths: {'~/*': ['${configDir}/src/*']}}},
        'tsconfig.json': {extends: 'c/base.json'}
      },
      '~/b'
    ],
    ['imports', {'package.json': {imports: {'#x/*': {node: './src/*.js', default: 'node:fs'}}}}, '#x/b'],
    ["the package's own name", {'package.json': {name: 'me', exports: {'./b': './src/b.ts'}}}, 'me/b'],
    ['a linked folder', {'package.json': {dependencies: {s: 'link:src'}}}, 's/b']
  ])('%s', async (_, files, specifier) => {
    expect(await reached(`import '${specifier}'`, {...files, 'src/b.ts': '', 'src/c.ts': ''})).toEqual(['src/b.ts'])
  })

  test('a workspace package, under every condition', async () => {
    const files = {
      'pnpm-workspace.yaml': "packages: ['libs/**']",
      'libs/x/package.json': {name: '@s/x', exports: {'.': {import: './m.mjs', require: './c.cjs'}, './o': './o.js'}},
      ...Object.fromEntries(['m.mjs', 'c.cjs', 'o.js'].map(name => [`libs/x/${name}`, '']))
    }
    expect(await reached("import '@s/x'", files)).toEqual(['libs/x/c.cjs', 'libs/x/m.mjs'])
  })

  test.each(['@s/x', '@s/x/stub', './x/dist/index.js'])(
    "untracked output stands for the package's sources: %s",
    async name => {
      const files = {
        'package.json': {workspaces: {packages: ['x']}},
        'x/package.json': {name: '@s/x', main: 'dist/index.js'},
        'x/stub/package.json': {main: '../dist/stub.js'},
        ...Object.fromEntries(['cli/c.ts', 'src/a.ts', 'src/a.spec.ts', 'scripts/s.js'].map(path => [`x/${path}`, '']))
      }
      expect(await reached(`import '${name}'`, files)).toEqual(['x/cli/c.ts', 'x/src/a.ts'])
    }
  )

  test.each([
    ['package.json', {devDependencies: {'@s/dep': '1'}}],
    ['package.json', {devDependencies: {'@types/s__dep': '1'}}],
    ['package-lock.json', '{"packages": {\n    "node_modules/a/node_modules/@s/dep": {}}}'],
    ['pnpm-lock.yaml', "packages:\n  '@s/dep@1.0.0':\n"],
    ['yarn.lock', '"@s/dep@^1":\n']
  ])('a package that %s has is from outside', async (path, content) => {
    expect(await reached("import 'fs'; import 'node:test'; import '@s/dep/sub'", {[path]: content})).toEqual([])
  })
})

describe("the runner's setup", () => {
  const SETUP = {'t/setup.ts': "import '../db'", 'db.ts': '', 'src/index.ts': ''}

  test.each([
    ['jest.config.js', "module.exports = {setupFilesAfterEnv: ['<rootDir>/t/setup.ts'], roots: ['./src/index.ts']}"],
    ['jest.config.ts', "const own = [require.resolve('./t/setup')]; export default {setupFiles: [...own]}"],
    ['jest.config.json', {projects: [{rootDir: 't', globalSetup: '<rootDir>/setup.ts'}]}],
    ['jest.config.js', "module.exports = {moduleNameMapper: {'^axios$': '<rootDir>/t/setup.ts'}}"],
    ['vitest.config.mts', "export default {test: {setupFiles: path.resolve(here, 't', 'setup.ts')}}"],
    ['vite.config.ts', "export default {test: {setupFiles: ['t/setup.ts']}, build: {entry: resolve('src/index.ts')}}"],
    ['config/jest.config.js', "module.exports = {rootDir: '..', testEnvironment: './t/setup.ts'}"],
    ['package.json', {jest: {setupFiles: ['./t/setup.ts']}}],
    ['package.json', {scripts: {test: 'node --import ./t/setup.ts --test'}}],
    ['.mocharc.yml', 'require: t/setup.ts'],
    ['bunfig.toml', '[test]\npreload = ["./t/setup.ts"]']
  ])('in %s', async (path, content) => {
    expect(await reached('', {...SETUP, [path]: content}, 'deep/a.test.ts')).toEqual(['db.ts', 't/setup.ts'])
  })

  test('what the configuration itself imports', async () => {
    expect(await reached('', {'jest.config.js': "require('./data.json')", 'data.json': {}})).toEqual(['data.json'])
  })

  test("in the gate's command", async () => {
    const scope = await scopeOf({...REACH, command: 'mocha -r ./t/setup.ts'}, {...SETUP, 'a.test.ts': ''})
    expect(scope.reached).toContain('db.ts')
  })

  test('in a shared configuration, relative to the package that uses it', async () => {
    const files = {
      'jest.config.base.js': "module.exports = {setupFiles: ['<rootDir>/setup.js']}",
      'p/jest.config.js': "module.exports = {...require('../jest.config.base'), preset: '../preset'}",
      'p/setup.js': '',
      'preset/jest-preset.json': {globalSetup: './global.js'},
      'preset/global.js': ''
    }
    expect(await reached('', files, 'p/a.test.ts')).toEqual(['p/setup.js', 'preset/global.js'])
  })
})

describe('a gate reads everything, and names the file and the reason', () => {
  test.each([
    [{'b.ts': 'const = 1'}, /^b.ts cannot be parsed: Unexpected token \(1:6\)/],
    [{'b.ts': 'this is prose'}, /^b.ts cannot be parsed/],
    [{'b.ts': '['.repeat(100_000)}, /^b.ts cannot be parsed/],
    [{'b.ts': `//${'x'.repeat(2 ** 20)}`}, /^b.ts is larger than 1 MB/],
    [{'b.ts': '\nrequire(name)'}, /^b.ts imports a module whose name is computed, on line 2/],
    [{'b.ts': 'import(`./l/${name}.js`)'}, /computed/],
    [{'b.ts': "new Function('name', 'return import(name)')"}, /computed/],
    [{'b.ts': "eval('require')(name)"}, /computed/],
    [{'b.ts': "require('./tool')", tool: "require('./other')"}, /^b.ts imports "tool", whose imports are not read/],
    [{'b.ts': "require('child_process').exec('sh t/run.sh')", 't/run.sh': ''}, /^b.ts may start "t\/run.sh"/],
    [{'b.ts': "import.meta.glob('./*.ts')"}, /by a pattern/],
    [{'b.ts': "require.context('.')"}, /by a pattern/],
    [{'b.ts': 'const load = require'}, /passes "require" on/],
    [{'b.ts': 'const load = () => require'}, /passes "require" on/],
    [{'b.ts': 'export const load = createRequire(import.meta.url)'}, /passes "require" on/],
    [{'b.ts': 'let load; load = createRequire(import.meta.url)'}, /passes "require" on/],
    [{'b.ts': "import './gone'"}, /^b.ts imports ".\/gone", which is not in the tree/],
    [{'b.ts': "import '../outside'"}, /not in the tree/],
    [{'b.ts': "import '@/alias'"}, /neither in the tree nor a declared dependency/],
    [{'b.ts': "import 'x'", 'package.json': {dependencies: {x: 'workspace:*'}}}, /imports "x"/],
    [{'b.ts': "import 'util/x'", 'yarn.lock': 'util@1:', 'lib/util/x.ts': ''}, /imports "util\/x"/],
    [{'b.ts': "import '@playwright/test'"}, /^b.ts drives a browser/],
    [{'b.vue': '<script/>'}, /^b.vue is in a language/],
    [{'b.ts': link('other.ts')}, /^b.ts is a symbolic link/],
    [{'b.ts': '', 'tsconfig.json': '{"a" 1}'}, /^tsconfig.json cannot be parsed/],
    [{'b.ts': '', 'jest.config.js': 'module.exports = {setupFiles: find()}'}, /^jest.config.js names a setup file by/],
    [{'b.ts': '', 'jest.config.js': "module.exports = {setupFiles: ['./gone']}"}, /".\/gone", which cannot be found/]
  ])('case %#', async (files, reason) => {
    const all = {'a.test.ts': "import './b'", 'other.test.ts': "import './other'", 'other.ts': '', ...files}
    expect((await scopeOf({reach: 'a.test.ts'}, all)).opaque).toEqual([expect.stringMatching(reason)])
    expect(await gatesRun({a: {reach: 'a.test.ts'}, o: {reach: 'other.test.ts'}}, all, 'other.ts')).toEqual(['a', 'o'])
  })

  test('if its globs match nothing', async () => {
    expect(await scopeOf({reach: 'gone/**'}, WORKSPACE)).toMatchObject({
      unread: [],
      opaque: [expect.stringMatching(/no file/)]
    })
  })
})

describe('which gates run', () => {
  const GATES = {api: {reach: 'packages/api/**/*.test.js'}, web: {reach: 'packages/web/**/*.test.js'}}

  test.each([
    ['packages/api/api.js', ['api']],
    ['packages/web/new.test.js', ['web']],
    ['packages/lib/src/index.js', ['api', 'web']],
    ['packages/web/template.html', ['api', 'web']],
    ['packages/web/fixtures/input.js', ['api', 'web']],
    ['package-lock.json', ['api', 'web']],
    ['scripts/imported-by-none.js', ['api', 'web']],
    ['packages/lib/imported-by-none.js', ['api', 'web']],
    ['packages/web/imported-by-none.js', ['web']],
    ['packages/web/named-by-no-gate.spec.js', ['web']]
  ])('for %s', async (path, gates) => {
    expect(await gatesRun(GATES, WORKSPACE, path)).toEqual(gates)
  })

  test('a manifest is read by all, even if one gate imports it', async () => {
    const files = {...WORKSPACE, 'packages/web/web.js': "import '../../package.json'"}
    expect(await gatesRun(GATES, files, 'package.json')).toEqual(['api', 'web'])
  })

  test('paths-ignore spares a gate what nothing explains, and never what it imports', async () => {
    const gates = {api: {...GATES.api, 'paths-ignore': ['**/*.md', 'packages/lib/**']}}
    expect(await gatesRun(gates, WORKSPACE, 'README.md')).toEqual([])
    expect(await gatesRun(gates, WORKSPACE, 'packages/lib/src/index.js')).toEqual(['api'])
  })

  test("paths adds to a gate, and takes nothing from the graph's gates", async () => {
    const gates = {...GATES, api: {...GATES.api, paths: 'packages/web/web.js'}, docs: {paths: 'docs/**'}}
    expect(await gatesRun(gates, WORKSPACE, 'packages/web/web.js')).toEqual(['api', 'web'])
    expect(await gatesRun(gates, WORKSPACE, 'docs/a.md')).toEqual(['api', 'web', 'docs'])
  })
})

describe('affected', () => {
  const FILES = {
    'a.test.ts': "import './a'",
    'b.test.ts': "import './b'",
    'c.test.ts': "import './c'",
    'a.ts': "import './shared'",
    'b.ts': "import './shared'",
    'c.ts': '',
    'shared.ts': ''
  }
  const ALL = ['a.test.ts', 'b.test.ts', 'c.test.ts']

  test.each([
    [{'shared.ts': '1'}, ['a.test.ts', 'b.test.ts'], []],
    [{'d.test.ts': "import './d'", 'd.ts': ''}, ['d.test.ts'], []],
    [{'c.test.ts': null, 'c.ts': null}, [], []],
    [{'c.ts': null}, ['c.test.ts'], ['c.test.ts']],
    [{'data.txt': ''}, ALL, ['data.txt']],
    [{'cli.ts': ''}, ALL, ['cli.ts']],
    [{'README.md': ''}, [], []],
    [{}, [], []]
  ])('%j', async (change, tests, opaque) => {
    const found = await affected(FILES, {change}, {ignore: ['*.md']})
    expect([found.tests, found.opaque.map(({file}) => file)]).toEqual([tests, opaque])
  })

  test('a test that cannot be followed is affected by any change', async () => {
    expect(await affected({...FILES, 'c.ts': 'require(x)'}, {change: {'a.ts': '1'}})).toMatchObject({
      tests: ['a.test.ts', 'c.test.ts'],
      opaque: [{file: 'c.ts', why: expect.stringContaining('computed')}]
    })
  })

  test('what only tests outside the glob import affects none within it', async () => {
    expect((await affected(FILES, {change: {'c.ts': '1'}}, {tests: 'a.test.ts'})).tests).toEqual([])
  })

  test('branches that share a test are grouped, also through a third', async () => {
    const branches = {
      a: {'a.test.ts': '1'},
      c: {'c.ts': '1'},
      b: {'b.test.ts': '1'},
      none: {},
      both: {'shared.ts': '1'}
    }
    expect((await affected(FILES, branches)).groups).toEqual([['a', 'b', 'both'], ['c'], ['none']])
  })

  test('an import that one branch adds leads to what another changes', async () => {
    const branches = {edge: {'a.ts': "import './shared'; import './c'"}, c: {'c.ts': '1'}}
    expect((await affected(FILES, branches)).groups).toEqual([['edge', 'c']])
  })
})

describe('a file that only gives types', () => {
  const GATES = {a: {reach: 'a.test.ts'}, o: {reach: 'o.test.ts'}}
  const FILES = {'b.ts': "import './c'", 'c.ts': 'require(name)', 'o.test.ts': "import './o'", 'o.ts': ''}

  async function judge(own: Record<string, string>, path: string) {
    const files = {...FILES, 'a.test.ts': '', ...own}
    const {tests, opaque} = await affected(files, {change: {[path]: `${files[path]}\n`}})
    return {
      runs: (await gatesRun(GATES, files, path)).includes('a'),
      isListed: tests.includes('a.test.ts'),
      doubts: opaque.length
    }
  }

  test.each([
    {'a.test.ts': "import type {B} from './b'"},
    {'a.test.ts': "export type * from './b'"},
    {'a.test.ts': "type B = import('./b').B"},
    {'jest.config.ts': "import type {B} from './b'"}
  ])('is read, but what running it would load is not: %j', async own => {
    expect(await judge(own, 'o.ts')).toEqual({runs: false, isListed: false, doubts: 0})
    expect(await judge(own, 'c.ts')).toMatchObject({runs: true, isListed: true})
  })

  test.each([
    {'a.test.ts': "import {type B} from './b'"},
    {'a.test.ts': "import type {B} from './b'; import './b.js'"},
    {'a.test.ts': "import type {B} from './b'; new Worker('./b')"},
    {'a.test.ts': "import type {B} from './b'; import './d'", 'd.ts': "import './c'"},
    {'a.test.ts': "import type {B} from './b'", 'c.ts': "require(name); import './generated'"},
    {'a.test.ts': "import type {B} from './b'", 'c.ts': 'const = 1'}
  ])('still leaves a doubt if it is also run, or if its types are unknown: %j', async own => {
    expect(await judge(own, 'o.ts')).toEqual({runs: true, isListed: true, doubts: 1})
  })

  test('an entry that starts to run it is judged so', async () => {
    const trees = ["import type {B} from './b'", "import {B} from './b'"].map(text => ({...FILES, 'a.test.ts': text}))
    const keys = await keysAlong(GATES, [...trees, {...trees[1], 'o.ts': '1'}])
    expect(keys[2].a).not.toBe(keys[1].a)
  })
})
