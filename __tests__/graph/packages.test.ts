import {describe, expect, test} from '@jest/globals'
import {gatesRun, link, scopeOf, WORKSPACE} from './rig.js'

const GATES = {api: {packages: 'api'}, web: {packages: '@shop/web'}}

async function closure(packages: string, files) {
  const scope = await scopeOf({packages}, files)
  expect(scope.opaque).toEqual([])
  return scope.packages
}

describe('npm, pnpm and Yarn', () => {
  const FILES = {...WORKSPACE, 'packages/tool/package.json': '{"name": "tool"}'}

  test.each([
    ['packages/api/api.js', ['api']],
    ['packages/api/fixtures/package.json', ['api']],
    ['packages/web/template.html', ['web']],
    ['packages/lib/src/index.js', ['api', 'web']],
    ['packages/tool/index.js', []],
    ['packages/tsconfig.base.json', ['api', 'web']],
    ['package-lock.json', ['api', 'web']],
    ['templates/mail.html', ['api', 'web']]
  ])('a change to %s', async (path, gates) => {
    expect(await gatesRun(GATES, FILES, path)).toEqual(gates)
  })

  test.each(['@shop/api', 'api', 'packages/api', './packages/api/', '@shop/a*'])('the name %s', async name => {
    expect(await closure(name, FILES)).toEqual(['packages/api', 'packages/lib'])
  })

  test.each([
    {dependencies: {tool: '^9.0.0'}},
    {devDependencies: {tool: 'workspace:^'}},
    {peerDependencies: {tool: 'catalog:'}},
    {optionalDependencies: {other: 'workspace:tool@*'}},
    {dependencies: {other: 'npm:tool@1'}},
    {dependencies: {other: 'workspace:../tool'}},
    {dependencies: {other: 'file:../tool'}},
    {dependencies: {other: 'link:../tool/dist'}}
  ])('the dependency %j', async manifest => {
    const files = {...FILES, 'packages/lib/package.json': {name: '@shop/lib', ...manifest}}
    expect(await closure('api', files)).toEqual(['packages/api', 'packages/lib', 'packages/tool'])
  })

  test.each([
    {'package.json': {workspaces: ['packages/*'], devDependencies: {tool: '*'}}},
    {'package.json': {workspaces: {packages: ['./packages/*/']}, resolutions: {'a/b': 'portal:packages/tool'}}},
    {'package.json': {}, 'pnpm-workspace.yaml': "packages: ['packages/**']\noverrides: {'a>tool@1': 'workspace:*'}"},
    {'packages/lib/tsconfig.json': {extends: '../tool/base'}},
    {'packages/lib/tsconfig.json': {references: [{path: '../tool'}]}},
    {'packages/lib/data': link('../tool/data')}
  ])('what all depend on: %j', async files => {
    expect(await closure('api', {...FILES, ...files})).toContain('packages/tool')
  })

  test('a link at the root makes all read its target, and no more', async () => {
    const files = {...FILES, 'README.md': link('packages/web/README.md')}
    expect(await gatesRun(GATES, files, 'packages/web/README.md')).toEqual(['api', 'web'])
    expect(await gatesRun(GATES, files, 'packages/web/web.js')).toEqual(['web'])
  })

  test('a nested package reads the settings above it, and is read by the package around it', async () => {
    const files = {
      ...FILES,
      'package.json': {workspaces: ['packages/**']},
      'packages/web/in/package.json': {name: 'in'}
    }
    const gates = {...GATES, in: {packages: 'in'}}
    expect(await gatesRun(gates, files, 'packages/web/.babelrc')).toEqual(['web', 'in'])
    expect(await gatesRun(gates, files, 'packages/web/src/a.js')).toEqual(['web'])
    expect(await gatesRun(gates, files, 'packages/web/in/a.js')).toEqual(['web', 'in'])
  })

  test('with reach too, an import that no manifest declares is followed', async () => {
    const files = {...FILES, 'packages/api/api.js': "import '../web/web.js'"}
    const gates = {plain: GATES.api, both: {...GATES.api, reach: 'packages/api/*.test.js'}}
    expect(await gatesRun(gates, files, 'packages/web/web.js')).toEqual(['both'])
    expect(await gatesRun(gates, files, 'packages/api/unused.js')).toEqual(['plain', 'both'])
    expect(await gatesRun(gates, files, 'packages/tool/fixture.txt')).toEqual([])
  })

  test.each([
    [{'packages/tool/package.json': '<<<<<<<'}, /^packages\/tool\/package.json cannot be parsed/],
    [{'package.json': '{"workspaces": '}, /^package.json cannot be parsed/],
    [{'package.json': {}, 'pnpm-workspace.yaml': 'packages: ['}, /^pnpm-workspace.yaml cannot be parsed/],
    [
      {'packages/lib/package.json': {name: '@shop/lib', dependencies: {gone: 'workspace:*'}}},
      /"gone", which is not in/
    ],
    [{'packages/api/package.json': null}, /names "api" in "packages" of "gate", which is in no workspace/]
  ])('a gate reads everything after %j', async (files, reason) => {
    const {opaque, unread} = await scopeOf(GATES.api, {...FILES, ...files})
    expect([opaque[0], unread]).toEqual([expect.stringMatching(reason), []])
  })

  test("the workspace's root stands for all its members", async () => {
    expect(await gatesRun({all: {packages: '.'}}, FILES, 'packages/tool/index.js')).toEqual(['all'])
  })

  test('a folder that the workspace excludes is no package, and so is read by all', async () => {
    const files = {...FILES, 'package.json': {workspaces: ['!packages/tool', 'packages/*']}}
    expect(await gatesRun(GATES, files, 'packages/tool/index.js')).toEqual(['api', 'web'])
  })

  test('a broken manifest among the fixtures is no matter', async () => {
    expect(await closure('api', {...FILES, 'packages/api/fixtures/bad/package.json': '{'})).toHaveLength(2)
  })
})

describe('Cargo', () => {
  const crate = (name: string, rest = '') => `[package]\nname = "${name}"\n${rest}`
  const root = (rest = '') => `[workspace]\nmembers = ["crates/*"]\n${rest}`
  const FILES = {
    'Cargo.toml': root('[workspace.dependencies]\nshared = {path = "crates/b", package = "b"}'),
    ...Object.fromEntries(['a', 'b', 'c'].map(name => [`crates/${name}/Cargo.toml`, crate(name)]))
  }

  test.each([
    '[dependencies]\nb = {path = "../b"}\nc = "1"',
    '[dev-dependencies.other]\npath = "../b"\npackage = "b"',
    "[target.'cfg(unix)'.build-dependencies]\nshared.workspace = true",
    '[[test]]\nname = "t"\npath = "../b/tests/t.rs"'
  ])('%s', async rest => {
    expect(await closure('a', {...FILES, 'crates/a/Cargo.toml': crate('a', rest)})).toEqual(['crates/a', 'crates/b'])
  })

  test.each(['Cargo.toml', '.cargo/config.toml'])('a patch in %s applies to all', async path => {
    const files = {...FILES, [path]: root('[patch.crates-io]\nc = {path = "crates/c"}')}
    expect(await closure('a', files)).toEqual(['crates/a', 'crates/c'])
  })

  test("a crate at the root owns its sources, and not the workspace's files", async () => {
    const files = {
      ...FILES,
      'Cargo.toml': crate('app', `[dependencies]\nd.path = "d"\n${root()}`),
      'd/Cargo.toml': crate('d')
    }
    const gates = {app: {packages: 'app'}, a: {packages: 'a'}}
    const paths = ['src/main.rs', 'd/src/lib.rs', 'crates/a/src/lib.rs', 'Cargo.lock']
    expect(await Promise.all(paths.map(path => gatesRun(gates, files, path)))).toEqual([
      ['app'],
      ['app'],
      ['a'],
      ['app', 'a']
    ])
  })

  test('an npm package with a crate inside depends on what that does', async () => {
    const files = {
      ...FILES,
      ...WORKSPACE,
      'packages/web/rs/Cargo.toml': crate('rs', '[dependencies]\nb.path = "../../../crates/b"')
    }
    expect(await closure('web', files)).toContain('crates/b')
  })

  test('a manifest that cannot be parsed', async () => {
    const {opaque} = await scopeOf({packages: 'a'}, {...FILES, 'crates/a/Cargo.toml': '[package'})
    expect(opaque).toEqual([expect.stringMatching(/^crates\/a\/Cargo.toml cannot be parsed/)])
  })
})

describe('Go', () => {
  const FILES = Object.fromEntries(['a', 'b', 'c'].map(name => [`${name}/go.mod`, `module example.com/${name}\n`]))

  test.each([
    'require example.com/b v0.0.0',
    'require (\n\t"example.com/b" v1.0.0 // indirect\n\t// example.com/c v1.0.0\n)',
    'replace (\r\n\tother.org/x v1.0.0 => ../b\r\n\tother.org/y => other.org/c v1.0.0\r\n)'
  ])('%s', async rest => {
    expect(await closure('example.com/a', {...FILES, 'a/go.mod': `module example.com/a\n${rest}`})).toEqual(['a', 'b'])
  })

  test('under go.work an import needs no require, and all versions are chosen together', async () => {
    const source = '/*\nfunc in a comment\n*/\npackage x\nimport (\n\tb "example.com/b/sub"\n)\nvar s = "example.com/c"'
    const files = {...FILES, 'go.work': 'use (\n./a\n./b\n./c\n)', 'a/x/x.go': source}
    expect(await closure('a', files)).toEqual(['a', 'b'])
    expect(await gatesRun({a: {packages: 'a'}}, files, 'c/go.mod')).toEqual(['a'])
    expect(await gatesRun({a: {packages: 'a'}}, files, 'c/c.go')).toEqual([])
  })

  test('under go.work a tool needs no require', async () => {
    const files = {
      ...FILES,
      'go.work': 'use (\n./a\n./b\n)',
      'a/go.mod': 'module example.com/a\ntool example.com/b/cmd'
    }
    expect(await closure('a', files)).toEqual(['a', 'b'])
  })

  test('a module at the root owns its Go files', async () => {
    const [files, gates] = [
      {...FILES, 'go.mod': 'module example.com/top'},
      {top: {packages: '.'}, a: {packages: 'a'}}
    ]
    const paths = ['main.go', 'a/a.go', 'Makefile']
    expect(await Promise.all(paths.map(path => gatesRun(gates, files, path)))).toEqual([['top'], ['a'], ['top', 'a']])
  })
})
