import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {affected, keysAlong} from './rig.js'

// A project is generated as a model and written out as files. What each gate reads is worked out from the model alone.
const PACKAGES = [0, 1, 2]
const NAMES = ['index', 'a', 'sub/b', 'one.test', 'two.test']
const MODULES = PACKAGES.flatMap(pkg => NAMES.map(name => ({pkg, name, path: `p${pkg}/${name}.ts`})))
const SYNTAXES = [
  to => `import '${to}'`,
  to => `export * from '${to}'`,
  to => `require('${to}')`,
  to => `import('${to}')`,
  to => `import type {T} from '${to}'`
]
const SPECIFIERS = [
  (from, to) => `${'../'.repeat(from.path.split('/').length - 1)}${to.path.replace('.ts', '.js')}`,
  (from, to) => `${'../'.repeat(from.path.split('/').length - 1)}${to.path.replace(/(\/index)?\.ts/, '')}`,
  (_, to) => `~/${to.path.replace('.ts', '')}`,
  (_, to) => (to.name === 'index' ? `p${to.pkg}` : `p${to.pkg}/${to.name}`)
]
const GATES = Object.fromEntries(
  PACKAGES.flatMap(pkg => [
    [`reach${pkg}`, {reach: `p${pkg}/*.test.ts`}],
    [`packages${pkg}`, {packages: `p${pkg}`}]
  ])
)

const rarely = (value, usual, weight) => fc.oneof({arbitrary: value, weight: 1}, {arbitrary: usual, weight})
const edge = fc.record({
  pkg: rarely(fc.nat(2), fc.constant(undefined), 5),
  name: fc.nat(2),
  syntax: fc.nat(SYNTAXES.length - 1),
  specifier: fc.nat(SPECIFIERS.length - 1)
})
const module = fc.record({
  edges: fc.array(edge, {maxLength: 2}),
  body: fc.nat(2),
  state: rarely(fc.constantFrom('absent', 'absent', 'computed', 'broken'), fc.constant('sound'), 30)
})
const PARTS = {
  ...Object.fromEntries(MODULES.map(({path}) => [path, module])),
  ...Object.fromEntries(PACKAGES.map(pkg => [`needs${pkg}`, rarely(fc.subarray(PACKAGES), fc.constant([]), 2)])),
  ...Object.fromEntries(PACKAGES.map(pkg => [`setup${pkg}`, fc.boolean()])),
  fixture: fc.nat(2),
  lock: fc.nat(2),
  // Without these, imports that the model takes for granted cannot be followed.
  hasAlias: rarely(fc.constant(false), fc.constant(true), 4),
  outside: rarely(fc.constantFrom('missing', 'locked'), fc.constant('declared'), 2)
}
const edit = fc.constantFrom(...Object.keys(PARTS)).chain(key => PARTS[key].map(value => ({[key]: value})))
const histories = fc
  .tuple(fc.record(PARTS), fc.array(edit, {minLength: 5, maxLength: 5}))
  .map(([first, edits]) => edits.reduce((models, each) => [...models, {...models.at(-1), ...each}], [first]))

const targetOf = (from, {pkg = from.pkg, name}) => MODULES[pkg * NAMES.length + name]

function render(model) {
  const files = {
    'package.json': {workspaces: ['p*'], dependencies: model.outside === 'declared' ? {outside: '1'} : {}},
    'yarn.lock': `${model.outside === 'locked' ? 'outside' : 'other'}@${model.lock}:`,
    'tsconfig.json': {extends: './base/paths'},
    'base/paths.json': model.hasAlias ? {compilerOptions: {paths: {'~/*': ['../*']}}} : null,
    'p0/fixture.txt': `${model.fixture}`
  }
  for (const pkg of PACKAGES) {
    const dependencies = Object.fromEntries(model[`needs${pkg}`].map(each => [`p${each}`, '*']))
    const jest = {setupFiles: model[`setup${pkg}`] ? ['<rootDir>/sub/b.ts'] : []}
    files[`p${pkg}/package.json`] = {name: `p${pkg}`, dependencies, jest}
  }
  for (const from of MODULES.filter(({path}) => model[path].state !== 'absent')) {
    const {edges, body, state} = model[from.path]
    const lines = edges.map(each => SYNTAXES[each.syntax](SPECIFIERS[each.specifier](from, targetOf(from, each))))
    files[from.path] = [
      ...lines,
      {computed: 'require(name)', broken: 'const ='}[state],
      body ? `// ${body}` : "import 'outside'"
    ].join(';\n')
  }
  return files
}

/** The files that running these tests reads. A file that is missing counts too, since its absence fails them. */
function readByTests(model, tests) {
  const setups = tests.flatMap(({pkg}) => (model[`setup${pkg}`] ? MODULES[pkg * NAMES.length + 2] : []))
  const loaded = new Set([...tests, ...setups])
  for (const from of loaded) {
    const {edges, state} = model[from.path]
    if (state === 'computed') return Object.keys(render(model))
    for (const each of state === 'sound' ? edges : []) loaded.add(targetOf(from, each))
  }
  const settings = Object.keys(render(model)).filter(path => !path.endsWith('.ts'))
  return [...settings, ...[...loaded].map(({path}) => path)]
}

function readByPackage(model, pkg) {
  const needed = new Set([pkg])
  for (const each of needed) for (const other of model[`needs${each}`]) needed.add(other)
  return Object.keys(render(model)).filter(path => !/^p\d/.test(path) || needed.has(Number(path[1])))
}

const testsOf = model => MODULES.filter(({name, path}) => name.endsWith('test') && model[path].state !== 'absent')

function contents(model, paths) {
  const files = render(model)
  return JSON.stringify(paths.toSorted().map(path => [path, files[path]]))
}

function inputsOf(model, gate) {
  const pkg = Number(gate.at(-1))
  const tests = testsOf(model).filter(each => each.pkg === pkg)
  return contents(model, gate.startsWith('reach') ? readByTests(model, tests) : readByPackage(model, pkg))
}

test('equal fingerprints mean equal inputs, however the tree was arrived at', async () => {
  const spared = {reach: 0, packages: 0}
  const property = fc.asyncProperty(histories, async models => {
    const trees = models.map(render)
    const keys = await keysAlong(GATES, trees)
    for (const [index, tree] of trees.entries()) expect(keys[index]).toEqual((await keysAlong(GATES, [tree]))[0])
    for (const gate of Object.keys(GATES)) {
      const seen = new Map()
      for (const [index, model] of models.entries()) {
        const [inputs, earlier] = [inputsOf(model, gate), seen.get(keys[index][gate])]
        if (earlier) expect(inputs).toBe(earlier.inputs)
        if (earlier && JSON.stringify(trees[index]) !== JSON.stringify(trees[earlier.index]))
          spared[gate.slice(0, -1)]++
        seen.set(keys[index][gate], {inputs, index})
      }
    }
  })
  await fc.assert(property, {seed: 1, numRuns: 50})
  // Hashing the whole tree would pass all of the above.
  expect(Math.min(spared.reach, spared.packages)).toBeGreaterThan(100)
})

test('affected lists every test whose inputs have changed', async () => {
  let spared = 0
  const property = fc.asyncProperty(histories, async ([before, , after]) => {
    const gone = Object.fromEntries(MODULES.map(({path}) => [path, null]))
    const {tests} = await affected(render(before), {change: {...gone, ...render(after)}})
    for (const each of testsOf(after).filter(({path}) => !tests.includes(path))) {
      expect(contents(after, readByTests(after, [each]))).toBe(contents(before, readByTests(before, [each])))
      spared++
    }
  })
  await fc.assert(property, {seed: 2, numRuns: 50})
  expect(spared).toBeGreaterThan(50)
})
