import {expect, test} from '@jest/globals'
import {at, doctor, init, POLICY, workflow} from '../setup/rig.js'
import {WORKSPACE} from './rig.js'

const policyOf = (keys: object) => ({[POLICY]: JSON.stringify({gates: {test: {command: 'npm test', ...keys}}})})

const ci = (steps: object[], {on = 'pull_request', job = {}} = {}) =>
  workflow(
    on,
    ` ${JSON.stringify({test: {'runs-on': 'ubuntu-latest', ...job, steps: [{uses: 'actions/checkout@v7'}, ...steps]}})}`
  )

const initWith = (make: (name: string) => string, files = {}) =>
  init({...WORKSPACE, [at('api.yml')]: make('api'), [at('web.yml')]: make('web'), ...files})

test.each([
  [
    {reach: '**/*.test.js'},
    {'packages/api/api.js': '\nrequire(name)'},
    'graph-opaque',
    /^packages\/api\/api.js .*computed, on line 2. So every change runs "test"/
  ],
  [{packages: 'apy'}, {}, 'graph-opaque', /names "apy" .* The packages are "@shop\/api"/],
  [{reach: ['**/*.test.js', '**/*.spec.js']}, {}, 'paths-unmatched', /"\*\*\/\*.spec.js" in "reach"/],
  [{reach: '**/*.test.js'}, {'mail.html': ''}, 'graph-unexplained', /explains "mail.html",/],
  [{packages: 'api'}, {}, 'paths-unread', /packages\/web\/web.js/],
  [{packages: 'api', reuse: false}, {}, 'graph-unused', /runs for every change/],
  [
    {packages: 'api'},
    {'packages/api/api.js': "import '../web/web.js'"},
    'import-undeclared',
    /^packages\/api\/api.js imports from packages\/web/
  ],
  [
    {packages: 'api'},
    {'jest.config.js': "module.exports = {setupFiles: ['./setup.js']}", 'setup.js': "import './packages/web/web.js'"},
    'import-undeclared',
    /^The test runner's setup for packages\/api\/api.test.js imports from packages\/web/
  ]
])('doctor on %j with %j finds %s', async (keys, files, code, text) => {
  const {found} = await doctor({...WORKSPACE, ...files, ...policyOf(keys)})
  expect(found(code).map(({message, hint}) => `${message} ${hint}`)).toEqual([expect.stringMatching(text)])
})

test("what a dependency's own tests import is no matter to a gate", async () => {
  const files = {...WORKSPACE, 'packages/lib/a.test.js': "import '../web/web.js'"}
  const count = async packages => (await doctor({...files, ...policyOf({packages})})).found('import-undeclared').length
  expect([await count('api'), await count('lib')]).toEqual([0, 1])
})

test('doctor has nothing to say of a graph that it can follow', async () => {
  const files = {...WORKSPACE, 'packages/api/api.js': "import '../web/web.js'"}
  const {findings} = await doctor({...files, ...policyOf({packages: 'api', reach: '**/*.test.js'})})
  expect(findings.filter(({code}) => /^(graph|import)-/.test(code))).toEqual([])
})

test.each([
  ['npm', name => ci([{run: 'npm ci'}, {run: `npm test -w packages/${name}`}])],
  ['pnpm', name => ci([{run: `pnpm install\npnpm --filter "@shop/${name}..." test`}])],
  ['yarn', name => ci([{run: `yarn && yarn workspace @shop/${name} test`}])],
  ['cd', name => ci([{run: `cd packages/${name} && npm test`}])],
  [
    'a working directory',
    name => ci([{run: 'npm test'}], {job: {defaults: {run: {'working-directory': `packages/${name}`}}}})
  ],
  [
    'a path filter',
    name => ci([{run: 'make test'}], {on: `{pull_request: {paths: ['packages/${name}/**', package.json]}}`})
  ]
])('init proposes packages for workflows that name them by %s', async (_, make) => {
  const {policy, errors} = await initWith(make)
  expect(errors).toEqual([])
  expect(policy.gates).toEqual({
    api: {workflow: 'api.yml', packages: ['@shop/api']},
    web: {workflow: 'web.yml', packages: ['@shop/web']}
  })
})

test.each([
  ['also run something for all', name => ci([{run: `npm run lint && npm test -w packages/${name}`}])],
  ['test the dependents too', name => ci([{run: `pnpm --filter ...@shop/${name} test`}])],
  ['run an action of their own', name => ci([{run: `npm test -w packages/${name}`}, {uses: './.github/actions/e2e'}])],
  ['name a package by a variable', () => ci([{run: 'npm test -w ${{ matrix.name }}'}])],
  ['test the same package', () => ci([{run: 'npm test -w packages/api'}])]
])('init proposes none for workflows that %s', async (_, make) => {
  const {policy} = await initWith(make)
  expect(policy.gates).toEqual({api: {workflow: 'api.yml'}, web: {workflow: 'web.yml'}})
})

test('init keeps what a filter has beyond the dependencies, and adds what is imported without being declared', async () => {
  const on = name => `{pull_request: {paths: ['packages/${name}/**', 'packages/lib/**', '**/*.proto']}}`
  const files = {'packages/api/api.js': "import '../web/web.js'", 'packages/api/a.proto': ''}
  const {policy} = await initWith(name => ci([{run: `npm test -w packages/${name}`}], {on: on(name)}), files)
  expect(policy.gates).toMatchObject({
    api: {packages: ['@shop/api', '@shop/web'], paths: ['**/*.proto']},
    web: {packages: ['@shop/web'], paths: ['**/*.proto']}
  })
})

test('init proposes packages for the crates of a Cargo workspace', async () => {
  const crates = Object.fromEntries(
    ['a', 'b'].flatMap(name => [
      [`${name}/Cargo.toml`, `[package]\nname = "${name}"`],
      [at(`${name}.yml`), ci([{run: `cargo test -p ${name}`}])]
    ])
  )
  const {policy} = await init({'Cargo.toml': '[workspace]\nmembers = ["a", "b"]', ...crates})
  expect(policy.gates).toMatchObject({a: {packages: ['a']}, b: {packages: ['b']}})
})
