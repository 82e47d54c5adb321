import {describe, expect, test} from '@jest/globals'
import {affected, gatesRun, keysAlong, link, scopeOf, WORKSPACE} from './rig.js'

// The tests of `tool` import its files. So nothing but an edge of its own makes `api` run for a change to them.
const FILES = {
  ...WORKSPACE,
  'packages/tool/package.json': {name: 'tool', main: 'src/index.js', bin: 'src/index.js'},
  'packages/tool/src/index.js': '',
  'run.js': "import 'node:child_process'",
  'packages/tool/tool.test.js': "import './src/index.js'"
}
const TOOL = 'packages/tool/src/index.js'
const inApi = files => Object.fromEntries(Object.entries(files).map(([path, text]) => [`packages/api/${path}`, text]))
const config = (text: string) => ({'jest.config.js': text})

describe('reach', () => {
  const GATES = {api: {reach: 'packages/api/*.test.js'}, tool: {reach: 'packages/tool/*.test.js'}}
  const SETUP = {'setup.js': "import 'tool'", 'other.js': ''}

  test.each([
    config("module.exports = {testEnvironment: 'tool'}"),
    config("module.exports = {transform: {'x$': '../tool/src/index.js'}}"),
    config("const config = {}; config.setupFiles = ['./setup.js']"),
    config("base.setupFilesAfterEnv.push('./setup.js')"),
    config("const all = []; if (ci) all.push('./setup.js'); module.exports = {setupFiles: all}"),
    config("let all = []; if (ci) all = ['./setup.js']; module.exports = {setupFiles: all}"),
    config("module.exports = {setupFiles: ['./setup.js'].concat('./other.js').filter(Boolean)}"),
    {
      ...config("module.exports = {moduleNameMapper: {'^node:(.*)$': '../tool/src/$1'}}"),
      'api.js': "import 'node:index'"
    },
    {'.babelrc': {plugins: ['./setup.js']}},
    {'package.json': {scripts: {unit: 'mocha -r ./setup.js'}}},
    {'package.json': {scripts: {test: 'node --experimental-loader ./setup.js --test'}}},
    {'api.js': '/** @jest-environment tool */'},
    {'api.js': '/** @jsxImportSource tool */'},
    {'api.js': "importFresh('../tool/src')"},
    {'api.js': "require(path.join(__dirname, '..', 'tool', 'src'))"},
    {'api.js': "const dir = path.join(__dirname, '../tool'); fs.readdirSync(dir)"},
    {'api.js': 'readFile(new URL(`../tool/src/${name}.js`, import.meta.url))'},
    {'api.js': "glob.sync('packages/tool/**/*.js')"},
    {'api.js': "import 'node:child_process'", 'package.json': {devDependencies: {tool: '*'}}},
    {'api.js': "import '../../run.js'", 'package.json': {devDependencies: {tool: '*'}}},
    {'api.js': "const dir = join(__dirname, '../tool/src'); readFileSync(join(dir, 'index.js'))"},
    {'api.js': "{const dir = 'a'} {const dir = `${__dirname}/../tool/src`; fork(dir + '/index.js')}"},
    {'api.js': "const here = dirname(fileURLToPath(import.meta.url)); readdirSync(join(here, '../tool/src'))"},
    {'api.js': "const dir = new URL('../tool/src/', import.meta.url); readFile(new URL('index.js', dir))"},
    {'api.js': "fork(join(__dirname, 'setup'))"},
    {'api.js': 'readdirSync(__dirname)'},
    {'api.js': "spawn('node', [join(__dirname, 'fixtures', name)])", 'fixtures/one.js': "import 'tool'"},
    {'api.js': 'execSync(`node ${__dirname}/fixtures/${name}.js --x`)', 'fixtures/one.js': "import 'tool'"},
    {'api.js': "import {createRequire as make} from 'node:module'; const load = make(import.meta.url); load('tool')"},
    {'api.js': "const {createRequire: make} = require('node:module'); make(__filename)('tool')"},
    {'api.js': "process.mainModule.require('tool')"},
    {'api.js': '// @vitest-environment tool'},
    {'tsconfig.json': {compilerOptions: {jsxImportSource: 'tool'}}},
    {'package.json': {ava: {nodeArguments: ['--import=./setup.js']}}},
    {'.mocharc.json': {'node-option': ['import=./setup.js']}},
    {'test/__mocks__/axios.js': "import 'tool'"}
  ])('follows %j, and no more', async own => {
    const files = {...FILES, ...inApi({...SETUP, ...own})}
    expect((await scopeOf(GATES.api, files)).opaque).toEqual([])
    expect(await gatesRun(GATES, files, TOOL)).toEqual(['api', 'tool'])
    expect((await affected(files, {change: {[TOOL]: '1'}})).tests).toEqual([
      'packages/api/api.test.js',
      'packages/tool/tool.test.js'
    ])
  })

  test('without such an edge, the gate is spared', async () => {
    expect(await gatesRun(GATES, {...FILES, ...inApi(SETUP)}, TOOL)).toEqual(['tool'])
  })

  test("a flag after the command's cd", async () => {
    const gates = {...GATES, api: {...GATES.api, command: 'cd packages/api && mocha -r ./setup.js'}}
    expect(await gatesRun(gates, {...FILES, ...inApi(SETUP)}, TOOL)).toEqual(['api', 'tool'])
  })

  test('a linked folder is not taken for build output', async () => {
    const files = {...FILES, ...inApi({'api.js': "import './lib/index.js'", lib: link('../tool/src')})}
    expect(await gatesRun(GATES, files, TOOL)).toEqual(['api', 'tool'])
  })

  test.each(['require(join(__dirname, name))', "require(join(root, 'a.js'))", 'require(`${__dirname}/a${n}`)'])(
    '%s is still computed',
    async source => {
      const {opaque} = await scopeOf(GATES.api, {...FILES, ...inApi({'api.js': source, 'a.js': ''})})
      expect(opaque).toEqual([expect.stringContaining('computed')])
    }
  )
})

describe("a runner's aliases", () => {
  const APP = {'p/package.json': {}, 'p/a.test.js': "import '@/b'", 'p/src/b.js': '', 'p/src/c.js': ''}
  const vite = (alias: string) => ({'p/vite.config.ts': `export default {resolve: {alias: ${alias}}}`})

  test.each([
    {'p/jest.config.js': "module.exports = {moduleNameMapper: {'^@/(.*)$': '<rootDir>/src/$1'}}"},
    {'p/package.json': {jest: {rootDir: 'src', moduleNameMapper: {'^@\\/(.+)': ['<rootDir>/$1']}}}},
    {'jest.config.base.json': {moduleNameMapper: {'^@/(.*)$': '<rootDir>/src/$1'}}},
    vite("{'@': path.resolve(__dirname, './src')}"),
    vite("{'@/': fileURLToPath(new URL('./src/', import.meta.url))}"),
    vite("[{find: '@', replacement: '/src'}]")
  ])('%j', async files => {
    const scope = await scopeOf({reach: 'p/*.test.js'}, {...APP, ...files})
    expect(scope).toMatchObject({opaque: [], reached: ['p/a.test.js', 'p/src/b.js']})
  })

  test('one whose folder is not known cannot be followed', async () => {
    const {opaque} = await scopeOf({reach: 'p/*.test.js'}, {...APP, ...vite("{'@': resolve(findRoot(), 'src')}")})
    expect(opaque).toEqual([expect.stringContaining('"@/b"')])
  })

  test('an entry that changes one is judged with it', async () => {
    const gates = {a: {reach: 'p/a.test.js'}, o: {reach: 'o.test.js'}}
    const files = {...APP, 'o.test.js': "import './p/new/b'", 'p/new/b.js': ''}
    const moved = {...files, ...vite("{'@': './new'}")}
    const keys = await keysAlong(gates, [{...files, ...vite("{'@': './src'}")}, moved, {...moved, 'p/new/b.js': '1'}])
    expect(keys[2].a).not.toBe(keys[1].a)
  })
})

describe('packages', () => {
  const GATES = {api: {packages: 'api'}}

  test.each([
    inApi({'tsconfig.json': {extends: 'tool/base.json'}}),
    inApi({'tsconfig.json': {include: ['.', '../tool/src/**/*']}}),
    inApi({'tsconfig.json': {compilerOptions: {baseUrl: '..', paths: {'t/*': ['tool/src/*']}}}}),
    inApi({'package.json': {scripts: {build: 'node ../tool/src/index.js'}}}),
    inApi({'package.json': {jest: {setupFiles: ['<rootDir>/../tool/src/index.js']}}}),
    inApi({'tsconfig.json': {compilerOptions: {typeRoots: ['../tool/src']}}}),
    {
      ...inApi({'package.json': {dependencies: {far: '*'}}}),
      'packages/far': link('../far'),
      'far/package.json': {name: 'far', dependencies: {tool: '*'}}
    },
    {'tsconfig.json': {extends: 'tool/base.json'}}
  ])('follows %j', async files => {
    expect(await gatesRun(GATES, {...FILES, ...files}, TOOL)).toEqual(['api'])
  })

  test.each([
    inApi({'tsconfig.json': {compilerOptions: {paths: {'@shop/*': ['../*/src']}}}}),
    inApi({'package.json': {scripts: {test: 'cd ../.. && jest'}}})
  ])('a path that is in no one package names none: %j', async files => {
    expect(await gatesRun(GATES, {...FILES, ...files}, TOOL)).toEqual([])
  })

  test('the members of nested workspaces depend on each other', async () => {
    const files = {
      ...FILES,
      'packages/group/package.json': {workspaces: ['*']},
      'packages/group/in/package.json': {name: 'in', dependencies: {tool: '^1.0.0'}},
      'packages/api/package.json': {dependencies: {in: '^1.0.0'}}
    }
    expect(await gatesRun({...GATES, in: {packages: 'in'}}, files, TOOL)).toEqual(['api', 'in'])
  })

  test.each([
    ['fixtures/w', {'package.json': {workspaces: ['*']}, 'x/package.json': {name: 'x'}}],
    ['templates/w', {'Cargo.toml': '[workspace]\nmembers = ["x"]', 'x/Cargo.toml': '[package]\nname = "x"'}],
    ['templates/w', {'x/go.mod': 'module x'}]
  ])('a workspace in %s is data, which all read', async (folder, own) => {
    const files = Object.fromEntries(Object.entries(own).map(([path, text]) => [`${folder}/${path}`, text]))
    expect(await gatesRun(GATES, {...FILES, ...files}, `${folder}/x/a.txt`)).toEqual(['api'])
  })

  test('Cargo builds no crate while any member has a broken manifest', async () => {
    const files = {'Cargo.toml': '[workspace]\nmembers = ["a", "b"]', 'a/Cargo.toml': '[package]\nname = "a"'}
    const sound = {...files, 'b/Cargo.toml': '[package]\nname = "b"'}
    expect(await gatesRun({a: {packages: 'a'}}, sound, {'b/Cargo.toml': '[package'})).toEqual(['a'])
    expect(await gatesRun({a: {packages: 'a'}}, sound, {'b/Cargo.toml': null})).toEqual(['a'])
  })

  test("what a go.work vendors is not its root module's own", async () => {
    const files = {'go.work': 'use (\n.\n./a\n)', 'go.mod': 'module top', 'a/go.mod': 'module a'}
    expect(await gatesRun({a: {packages: 'a'}}, files, 'vendor/x.org/x/x.go')).toEqual(['a'])
  })
})

describe('built packages', () => {
  const built = (exports: object) => ({...FILES, 'packages/tool/package.json': {name: 'tool', exports}})

  test('an entry point that is built from among the tests', async () => {
    const files = {
      ...built({'./testing': './dist/esm/test/helpers.js'}),
      ...inApi({'api.js': "import 'tool/testing'"}),
      'packages/tool/test/helpers.ts': '',
      'packages/tool/tool.test.js': "import './test/helpers.js'"
    }
    const {tests} = await affected(files, {change: {'packages/tool/test/helpers.ts': '1'}})
    expect(tests).toEqual(['packages/api/api.test.js', 'packages/tool/tool.test.js'])
  })

  test('an import of the output explains the source, and still stands for the other sources', async () => {
    const files = {
      ...built({'.': './dist/index.js'}),
      ...inApi({'api.js': "import 'tool'"}),
      'packages/tool/tool.test.js': '',
      'packages/tool/src/other.js': ''
    }
    expect(await affected(files, {change: {[TOOL]: '1'}})).toMatchObject({
      tests: ['packages/api/api.test.js'],
      opaque: []
    })
    expect((await scopeOf({reach: 'packages/api/*.test.js'}, files)).reached).toContain('packages/tool/src/other.js')
  })
})

describe('packages that are nested in the tests of another', () => {
  const NESTED = {
    ...FILES,
    'package.json': {workspaces: ['packages/**']},
    'packages/lib/icons/package.json': {name: 'icons'},
    'packages/lib/test/app/package.json': {name: 'app', dependencies: {tool: '*'}}
  }
  const GATES = {api: {packages: 'api'}, lib: {packages: 'lib'}}

  test.each([
    ['packages/lib/test/app/a.js', ['lib']],
    [TOOL, ['lib']],
    ['packages/lib/test/helper.js', ['api', 'lib']],
    ['packages/lib/icons/a.js', ['api', 'lib']]
  ])('count for its own gate, and not for its users: %s', async (path, gates) => {
    const paths = inApi({'tsconfig.json': {compilerOptions: {paths: {lib: ['../lib/src']}}}})
    expect(await gatesRun(GATES, {...NESTED, ...paths}, path)).toEqual(gates)
  })

  test.each([
    inApi({all: link('../lib')}),
    inApi({'tsconfig.json': {include: ['../lib/test/**']}}),
    inApi({'package.json': {dependencies: {'@shop/lib': '*', app: '*'}}})
  ])('count for a user that points to them: %j', async files => {
    expect(await gatesRun(GATES, {...NESTED, ...files}, TOOL)).toEqual(['api', 'lib'])
  })
})
