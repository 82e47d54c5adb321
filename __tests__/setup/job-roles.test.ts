import {describe, expect, test} from '@jest/globals'
import {parse, stringify} from 'yaml'
import {at, doctor, init, POLICY} from './rig.js'

const CHECKOUT = {uses: 'actions/checkout@v7'}
const doing = (steps, keys = {}) => ({'runs-on': 'ubuntu-latest', ...keys, steps})
const runs = (script, keys = {}) => doing([CHECKOUT, {run: script}], keys)
const file = (name, jobs, on: unknown = 'pull_request') => ({[at(name)]: stringify({on, jobs})})
const CI = file('ci.yml', {unit: runs('cargo test')})
const APP = {app: true}
const WAYS = [{}, APP]
const loud = ({findings}) =>
  findings.filter(({level}) => !['note', 'unchecked'].includes(level)).map(({level, code}) => `${level} ${code}`)

test.each(WAYS)("the tests of a site do not stand in for another CI's (%j)", async way => {
  const files = {...file('docs.yml', {site: runs('pnpm --dir site test')}), 'azure-pipelines.yml': 'steps: []'}
  expect(loud(await init(files, way))).toEqual(['error other-ci'])
  expect(loud(await init({...files, ...CI}, way))).toEqual(['warning other-ci'])
})

test.each(WAYS)('a leg that is marked as allowed to fail stays advisory (%j)', async way => {
  const strategy = {matrix: {include: [{version: 'stable'}, {version: 'next', allow_failure: true}]}}
  const {policy} = await init(
    file('ci.yml', {unit: runs('cargo test', {name: 'On ${{ matrix.version }}', strategy})}),
    way
  )
  expect(policy.gates.ci['may-fail']).toEqual(['On next'])
})

test.each(WAYS)('a gate that publishes every branch is named (%j)', async way => {
  const preview = file(
    'preview.yml',
    {preview: runs('npm test\nnpm publish --tag next')},
    {push: {'branches-ignore': ['main']}}
  )
  const result = await init({...CI, ...preview}, way)
  expect([Object.keys(result.policy.gates), loud(result)]).toEqual([['ci', 'preview'], ['warning publishes-unmerged']])
})

test.each([
  [
    'deploys by an action of any name',
    {site: doing([CHECKOUT, {name: 'Deploy the site', uses: 'acme/host@v1'}])},
    false
  ],
  ['pushes what it generates', {generate: runs('rake generate\ngit push origin "HEAD:$BRANCH"')}, false],
  [
    'reports by a review',
    {links: doing([CHECKOUT, {uses: 'acme/links@v1', with: {reporter: 'github-pr-review'}}])},
    false
  ],
  ['publishes only coverage', {'publish-coverage': runs('./measure')}, true],
  ['has an action fetch the code', {scan: doing([{uses: 'acme/vulncheck-action@v1'}])}, true]
])('a workflow that %s', async (_, jobs, isGate) => {
  const {policy} = await init({...CI, ...file('other.yml', jobs)})
  expect('other' in policy.gates).toBe(isGate)
})

test("a step that is handed the pull request's base gets the train's", async () => {
  const step = {uses: 'acme/compare@v1', with: {args: '--from=${{ github.event.pull_request.base.sha }}'}}
  const result = await init({...CI, ...file('api.yml', {api: doing([CHECKOUT, step])})})
  const {on, jobs} = parse(result.files[at('api.yml')])
  expect(jobs.api.steps[1].with.args).toBe(
    '--from=${{ github.event.inputs.base-sha || github.event.pull_request.base.sha }}'
  )
  expect([Object.keys(on.workflow_dispatch.inputs), loud(result)]).toEqual([['base-sha'], []])
})

test('a push workflow behind a path filter is not said to run for every prefix', async () => {
  const own = file('own.yml', {setup: runs('./setup')}, {push: {paths: [at('own.yml')]}})
  const result = await init({...CI, ...own}, APP)
  expect([loud(result), result.found('push-matches-prefix').length]).toEqual([[], 1])
})

describe('a job that leaves the branches of writers to push', () => {
  const ON = {push: {branches: ['**']}, pull_request: null}
  const ONCE = {if: "github.event_name == 'push' || github.event.pull_request.head.repo.full_name != github.repository"}
  const ci = (step: object) => file('ci.yml', {unit: doing([CHECKOUT, {run: 'sbt test'}, step], ONCE)}, ON)

  test.each(WAYS)('may draft release notes (%j)', async way => {
    const notes = {name: 'Prepare release notes', uses: 'release-drafter/release-drafter@v6'}
    expect(loud(await init(ci(notes), way))).toEqual([])
  })

  test('is a gate on the pushed branch even if it publishes, which is named', async () => {
    const result = await init(ci({run: 'npm publish --tag next'}), APP)
    expect([result.policy.gates.ci.via, loud(result)]).toEqual(['branch', ['warning publishes-unmerged']])
  })
})

test('a called workflow that merges by itself is named', async () => {
  const merge = {if: "github.actor == 'bot'", uses: 'acme/shared/.github/workflows/auto-merge.yml@v1'}
  expect(loud(await init({...CI, ...file('bot.yml', {merge})}, APP))).toEqual(['warning auto-merge-in-use'])
})

test('an environment that only holds secrets is no deployment', async () => {
  const unit = runs('pytest', {environment: {name: 'coverage', deployment: false}})
  expect(loud(await init(file('ci.yml', {unit}, {push: {branches: ['main']}, pull_request: null})))).toEqual([])
})

test.each([
  ["github.event_name == 'push'", []],
  ["github.event_name == 'pull_request'", ['warning reads-event']]
])('a script that is handed %s', async (expression, findings) => {
  const step = {run: './build', env: {MODE: `\${{ ${expression} }}`}}
  expect(loud(await init(file('ci.yml', {unit: doing([CHECKOUT, step, {run: 'make test'}])})))).toEqual(findings)
})

describe('the main CI', () => {
  const OWN = file('gems.yml', {gems: doing([CHECKOUT, {name: 'Test the gem', uses: './.github/actions/gem'}])})
  const image = (pull: object | null) =>
    file('build.yml', {image: runs('docker build .')}, {pull_request: pull, merge_group: null, workflow_dispatch: null})

  test.each([[{paths: ['Dockerfile']}], [null]])('is not displaced by a build in the queue (%j)', async pull => {
    expect(Object.keys((await init({...OWN, ...image(pull)}, APP)).policy.gates)).toEqual(['build', 'gems'])
  })

  test('is missed by doctor if the only gate is behind a path filter', async () => {
    const files = {...OWN, ...image({paths: ['Dockerfile']}), [POLICY]: 'gates: {build: {workflow: build.yml}}'}
    expect((await doctor(files)).found('main-ci-left-out')).toMatchObject([{level: 'error', file: at('gems.yml')}])
  })
})

test('a linter that leaves out the changelog is no check of the pull request', async () => {
  const step = {uses: 'acme/markdownlint-action@v1', with: {globs: '!CHANGELOG.md'}}
  expect((await init({...CI, ...file('prose.yml', {prose: doing([CHECKOUT, step])})})).policy.gates).toHaveProperty(
    'prose'
  )
})

test.each([
  ['--parallel=3', true],
  ['--base=origin/main', false]
])('nx gets the base through a script that is run with %s', async (option, isPassed) => {
  const manifest = {'package.json': '{"scripts": {"test:pr": "nx affected -t test"}}'}
  const {files} = await init({...manifest, ...file('ci.yml', {unit: runs(`pnpm run test:pr ${option}`)})})
  expect(files[at('ci.yml')].includes('NX_BASE')).toBe(isPassed)
})

test("a test that deploys to the runner's own cluster publishes no preview", async () => {
  const e2e = doing([CHECKOUT, {uses: 'helm/kind-action@v1'}, {run: 'kubectl apply -f app.yml'}, {run: 'make test'}])
  expect(loud(await init(file('ci.yml', {e2e})))).toEqual([])
})
