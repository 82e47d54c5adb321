import {describe, expect, test} from '@jest/globals'
import {parse, stringify} from 'yaml'
import {describePlan} from '../../src/setup/init/describe-plan.js'
import {planInit} from '../../src/setup/init/init.js'
import {at, checkoutOf, doctor, init, POLICY, USES} from './rig.js'

const CHECKOUT = {uses: 'actions/checkout@v7'}
const runs = (script, keys = {}) => ({'runs-on': 'ubuntu-latest', ...keys, steps: [CHECKOUT, {run: script}]})
const uses = (action, keys = {}) => ({'runs-on': 'ubuntu-latest', ...keys, steps: [CHECKOUT, {uses: action}]})
const summary = (...needs) => ({
  'runs-on': 'ubuntu-latest',
  if: 'always()',
  needs,
  steps: [{if: "contains(needs.*.result, 'failure')", run: 'exit 1'}]
})
const file = (name, jobs, on = 'pull_request') => ({[at(name)]: stringify({on, jobs})})
const TESTS = {unit: runs('cargo test')}
const CI = file('ci.yml', TESTS)
const APP = {app: true}
const DRAFT = {checks: ['ci.yml'], via: 'pull-request'}
const requiring = (...checks) => ({settings: {baseRules: {checks}, conclusions: new Map()}})
const loud = ({findings}) =>
  findings.filter(({level}) => level !== 'note' && level !== 'unchecked').map(({code}) => code)
const edited = ({changes}) => changes.filter(({isNew}) => !isNew).map(({path}) => path)

describe('without the required checks', () => {
  const SUMMED = {
    ...file('ci.yml', {...TESTS, nightly: runs('cargo +nightly test'), 'all-green': summary('unit')}),
    ...file('smoke.yml', {smoke: runs('pytest smoke', {environment: 'staging'})})
  }

  test('what a summary job does not need stays advisory, and init says so', async () => {
    const [token, app] = await Promise.all([init(SUMMED), init(SUMMED, APP)])
    expect(token.policy.gates).toEqual({ci: {workflow: 'ci.yml', 'may-fail': ['nightly']}})
    expect(app.policy.gates).toEqual({ci: {checks: ['all-green'], via: 'pull-request'}})
    const plan = await planInit(checkoutOf(SUMMED), {uses: USES})
    expect(describePlan(plan, {heading: ''})).toMatch(/advisory in ci.yml: nightly\n.*no summary job: smoke.yml/)
  })

  test.each([
    ['one matrix', {unit: runs('cargo test', {strategy: {matrix: {os: ['a', 'b']}}}), done: summary('unit')}],
    [
      'one job and its setup',
      {setup: runs('./setup'), unit: runs('cargo test', {needs: 'setup'}), done: summary('setup', 'unit')}
    ],
    ['the tests alone', {...TESTS, e2e: runs('make e2e'), 'tests-passed': summary('unit', 'e2e')}],
    ['no tests', {...TESTS, docs: runs('make docs'), 'all-green': summary('docs')}],
    ['a message', {...TESTS, e2e: runs('make e2e'), notify: summary('unit', 'e2e')}]
  ])('a summary of %s makes no other job advisory', async (_, jobs) => {
    const {policy} = await init({
      ...file('ci.yml', {...jobs, lint: runs('make lint')}),
      ...file('b.yml', {b: runs('./b')})
    })
    expect(policy.gates).toEqual({ci: {workflow: 'ci.yml'}, b: {workflow: 'b.yml'}})
  })

  test('a summary job drops no other workflow that runs tests', async () => {
    const {policy} = await init({
      ...SUMMED,
      ...file('web.yml', {web: runs('npm test')}, {pull_request: {paths: ['**']}})
    })
    expect(Object.keys(policy.gates)).toEqual(['ci', 'web'])
  })

  test('an advisory job whose name covers one that counts is said to block', async () => {
    const matrix = {strategy: {matrix: {v: ['next']}}, name: 'Test ${{ matrix.v }}'}
    const jobs = {
      unit: runs('cargo test', {name: 'Test stable'}),
      next: runs('cargo test', matrix),
      all: summary('unit')
    }
    const result = await init(file('ci.yml', jobs))
    expect([result.policy.gates.ci, loud(result)]).toEqual([{workflow: 'ci.yml'}, ['advisory-blocks']])
  })

  test("the workflows of GitHub's queue are the gates, even one that shows no tests and pushes a fix", async () => {
    const jobs = {compile: runs('./x.py ci'), tidy: runs('./x.py tidy\ngit push origin HEAD')}
    const result = await init({
      ...file('build.yml', jobs, ['pull_request', 'merge_group']),
      ...file('words.yml', {words: runs('typos')})
    })
    expect([Object.keys(result.policy.gates), loud(result)]).toEqual([['build'], ['pushes-to-prefix']])
  })

  test('a merge_group trigger on a side check alone decides nothing', async () => {
    const {policy} = await init({
      ...CI,
      ...file('words.yml', {spelling: runs('typos')}, ['pull_request', 'merge_group'])
    })
    expect(Object.keys(policy.gates)).toEqual(['ci', 'words'])
  })

  test.each([
    ['a changelog', {entry: runs('git diff --name-only origin/main | grep CHANGELOG')}],
    ['a changelog, by make', {changelog: runs('make check-changelog')}],
    ['a title', {check: runs('grep -E "^fix" <<< "${{ github.event.pull_request.title }}"')}],
    ['commit messages', {main: uses('wagoid/commitlint-github-action@v6')}],
    ['code scanning', {analyze: uses('github/codeql-action/analyze@v4')}],
    ['a formatter that commits', {fix: uses('autofix-ci/action@v1')}],
    ['housekeeping', {sweep: {'runs-on': 'ubuntu-latest', steps: [{run: 'gh cache delete --all'}]}}],
    [
      'tests that a label asks for',
      {slow: runs('pytest', {if: "contains(github.event.pull_request.labels.*.name, 'slow')"})}
    ]
  ])('a workflow for %s is no gate, in either way', async (_, jobs) => {
    for (const options of [{}, APP]) {
      const {policy, found} = await init({...CI, ...file('other.yml', jobs)}, options)
      expect([Object.keys(policy.gates), found('not-a-gate').length]).toEqual([['ci'], 1])
    }
  })

  test.each([
    ['is named after a label, and tests', {labels: runs('npm test -w labels')}],
    [
      'mentions the title, and runs a script',
      {all: {...runs(''), steps: [CHECKOUT, {run: './ci'}, {run: './post "${{ github.event.pull_request.title }}"'}]}}
    ],
    ['checks a release', {'release-plan': runs('./plan', {name: 'Check the release plan'})}],
    ['installs a tool from a release', {all: uses('acme/action-install-gh-release@v2')}]
  ])('a job that %s is a gate', async (_, jobs) => {
    expect((await init(file('other.yml', jobs))).policy.gates).toEqual({other: {workflow: 'other.yml'}})
  })

  test('only the legs that may fail are advisory, under a name that fits any event', async () => {
    const matrix = {
      v: [1, 2],
      os: ['a', 'b'],
      exclude: [{v: 2, os: 'b'}],
      include: [
        {v: 2, soft: true},
        {v: 3, soft: true}
      ]
    }
    const keys = {strategy: {matrix}, 'continue-on-error': '${{ matrix.soft || false }}'}
    const named = {...keys, name: 'v${{ matrix.v }} on ${{ github.event_name }}'}
    const result = await init(file('ci.yml', {unit: runs('pytest', keys), more: runs('pytest', named)}))
    expect(result.policy.gates.ci['may-fail']).toEqual(['unit (2, a)', 'unit (3, true)', 'v2 on *', 'v3 on *'])
    expect(loud(result)).toEqual([])
  })

  test('legs that only a run knows are left to a person', async () => {
    const keys = {strategy: {matrix: '${{ fromJSON(vars.LEGS) }}'}, 'continue-on-error': '${{ matrix.soft }}'}
    const result = await init(file('ci.yml', {unit: runs('pytest', keys), lint: runs('ruff')}))
    expect([result.policy.gates.ci, loud(result)]).toEqual([{workflow: 'ci.yml'}, ['job-may-fail']])
  })

  test('a summary that needs the title check gives way to the jobs that it sums up', async () => {
    const jobs = {...TESTS, title: uses('amannn/action-semantic-pull-request@v6'), all: summary('unit', 'title')}
    for (const [options, gate] of [
      [{}, {workflow: 'ci.yml'}],
      [APP, DRAFT],
      [{...APP, ...requiring('all')}, DRAFT]
    ]) {
      const result = await init(file('ci.yml', jobs), options)
      expect([result.policy.gates, loud(result)]).toEqual([{ci: {...gate, 'may-fail': ['title', 'all']}}, []])
    }
  })
})

describe('with the required checks', () => {
  const REPOSITORY = {
    ...file('ci.yml', {
      build: runs('cargo build'),
      unit: runs('cargo test', {needs: 'build', strategy: {matrix: {rust: ['stable', 'beta']}}}),
      fuzz: runs('cargo fuzz')
    }),
    ...file('docs.yml', {docs: runs('make docs')}),
    ...file('pr.yml', {title: uses('amannn/action-semantic-pull-request@v6')}, 'pull_request_target')
  }
  const REQUIRED = requiring('unit (stable)', 'title', 'DCO', 'buildkite/app', 'merge-train')

  test('an App follows them, less those of the pull request itself, and polls', async () => {
    const result = await init(REPOSITORY, {...APP, ...REQUIRED})
    expect(result.policy.gates).toEqual({ci: {checks: 'required', via: 'pull-request', 'may-fail': ['title', 'DCO']}})
    expect([edited(result), loud(result)]).toEqual([[], []])
    expect(result.files[at('merge-train.yml')]).not.toContain('wait: 0')
    expect((await init(result.files)).changes).toEqual([])
  })

  test('GITHUB_TOKEN dispatches their workflows, and pushes a branch for another CI', async () => {
    const result = await init(REPOSITORY, REQUIRED)
    expect(result.policy.gates).toEqual({
      ci: {workflow: 'ci.yml', 'may-fail': ['fuzz', 'unit (beta)']},
      'other-ci': {checks: ['buildkite/app'], via: 'branch'}
    })
    expect(loud(result)).toEqual([])
  })

  test('one is traced through called workflows, however their matrices multiply', async () => {
    const strategy = {matrix: {n: [...Array(200).keys()]}}
    const calls = next => ({call: {uses: `./.github/workflows/${next}.yml`, strategy}})
    const files = {
      ...file('outer.yml', {...calls('a'), other: runs('./other')}),
      ...file('a.yml', calls('b'), 'workflow_call'),
      ...file('b.yml', calls('c'), 'workflow_call'),
      ...file('c.yml', {unit: runs('pytest', {strategy})}, 'workflow_call')
    }
    const {policy} = await init(files, requiring('call (1) / call (2) / call (3) / unit (4)'))
    expect(policy.gates).toEqual({outer: {workflow: 'outer.yml', 'may-fail': ['other']}})
  })

  test('one that no gate can cover is named', async () => {
    const {found} = await init(REPOSITORY, requiring('build', 'codecov/patch'))
    expect(found('required-not-gated')).toMatchObject([{message: expect.stringContaining('"codecov/patch"')}])
  })

  test('if they are all about the pull request, they say nothing of the gates', async () => {
    const {policy} = await init(REPOSITORY, requiring('title'))
    expect(Object.keys(policy.gates)).toEqual(['ci', 'docs'])
  })

  test.each([{}, APP])('if they leave out the tests, that is an error: %j', async options => {
    const {errors} = await init(REPOSITORY, {...options, ...requiring('docs')})
    expect(errors).toMatchObject([{code: 'main-ci-left-out', file: at('ci.yml')}])
  })
})

describe('what no gate covers', () => {
  const LINT = file('ci.yml', {lint: runs('ruff check')})

  test.each([
    [{pull_request: {branches: ['master']}}, runs('pytest')],
    ['pull_request', runs('pytest', {if: "github.event.label.name == 'ok-to-test'"})]
  ])('leaving out the only tests is an error: %j', async (on, unit) => {
    const {errors} = await init({...LINT, ...file('unit.yml', {unit}, on)})
    expect(errors).toMatchObject([{code: 'main-ci-left-out', file: at('unit.yml')}])
  })

  test("doctor names a workflow of GitHub's queue that a policy leaves out", async () => {
    const {files} = await init(CI)
    const {found} = await doctor({...files, ...file('full.yml', {full: runs('./full')}, 'merge_group')})
    expect(found('main-ci-left-out')).toMatchObject([{level: 'warning', file: at('full.yml')}])
  })

  test('other CI and other queues are named, and a tool that does not merge is not', async () => {
    const others = {
      Jenkinsfile: '',
      '.circleci/config.yml': '',
      '.github/bors.toml': '',
      '.trunk/trunk.yaml': 'lint: {}'
    }
    const {findings} = await init({...CI, ...others, '.mergify.yml': 'queue_rules: []'})
    expect(findings.filter(({level}) => level === 'warning').map(({code, file}) => `${code} ${file}`)).toEqual([
      'other-ci .circleci/config.yml',
      'other-ci Jenkinsfile',
      'other-queue .mergify.yml',
      'other-queue .github/bors.toml'
    ])
  })

  test('where no workflow tests, another CI becomes a gate if its checks can be named, and is an error if not', async () => {
    const known = await init({...LINT, '.buildkite/pipeline.yml': ''}, APP)
    expect([known.policy.gates.buildkite, loud(known)]).toEqual([
      {checks: ['buildkite/*'], via: 'pull-request'},
      ['other-ci']
    ])
    expect(known.files[at('merge-train.yml')]).not.toContain('wait: 0')
    expect((await init({...LINT, Jenkinsfile: ''})).errors).toMatchObject([{code: 'other-ci'}])
  })
})

describe('with an App', () => {
  test('a workflow for pull requests alone, with a filter, a changed-file tool and a foreign job, needs no edit', async () => {
    const jobs = {
      changes: uses('tj-actions/changed-files@v47'),
      unit: runs('pytest ${{ github.base_ref }}', {needs: 'changes', if: "needs.changes.outputs.any == 'true'"}),
      size: uses('andresz1/size-limit-action@v1'),
      shared: {uses: 'acme/ci/.github/workflows/all.yml@v1'}
    }
    const result = await init(file('ci.yml', jobs, {pull_request: {paths: ['src/**']}}), APP)
    expect([result.policy.gates, edited(result), loud(result)]).toEqual([{ci: DRAFT}, [], []])
    expect(
      parse(result.files[at('merge-train.yml')]).jobs.tick.steps.find(({uses}) => uses?.includes('verdict')).with.wait
    ).toBe(0)
  })

  const FORKS_ONLY = "github.event_name == 'push' || github.event.pull_request.head.repo.full_name != github.repository"
  const changelog = {
    name: 'Check the changelog',
    if: 'github.base_ref',
    run: 'grep "#${{ github.event.number }}" CHANGELOG'
  }
  test.each([
    ['skips drafts', 'pull_request', runs('pytest', {if: '!github.event.pull_request.draft'}), {workflow: 'ci.yml'}],
    ['does not start for a new one', {pull_request: {types: ['synchronize']}}, runs('pytest'), {workflow: 'ci.yml'}],
    ['runs only in the queue', 'merge_group', runs('pytest'), {workflow: 'ci.yml'}],
    [
      'checks the changelog in a step',
      'pull_request',
      {...runs(''), steps: [{run: 'pytest'}, changelog]},
      {workflow: 'ci.yml'}
    ],
    ['runs on pushes', 'push', runs('pytest'), {checks: ['ci.yml'], via: 'branch'}],
    [
      'leaves branches to push',
      ['push', 'pull_request'],
      runs('pytest', {if: FORKS_ONLY}),
      {checks: ['ci.yml'], via: 'branch'}
    ]
  ])('a workflow that %s is started in another way', async (_, on, unit, gate) => {
    const result = await init(file('ci.yml', {unit}, on), APP)
    expect([result.policy.gates.ci, loud(result)]).toEqual([gate, []])
  })

  test('one that no way runs in full is an error, and is never dispatched if that would publish', async () => {
    const ship = runs('npm publish', {if: "github.event_name != 'pull_request'"})
    const jobs = {...TESTS, e2e: runs('pytest', {if: '!github.event.pull_request.draft'}), ship}
    const {policy, errors} = await init(file('ci.yml', jobs), APP)
    expect(policy.gates.ci).toEqual(DRAFT)
    expect(errors).toMatchObject([{code: 'job-skipped', hint: expect.stringContaining('github.head_ref')}])
  })

  test('any step that skips drafts would hold the train, so its workflow is dispatched', async () => {
    const step = {name: 'Post', if: '!github.event.pull_request.draft', run: './post'}
    const {policy, files} = await init(file('ci.yml', {unit: {...runs(''), steps: [{run: 'pytest'}, step]}}), APP)
    expect(policy.gates.ci).toEqual({workflow: 'ci.yml'})
    const examined = more => doctor({...files, [POLICY]: stringify({gates: {ci: {...DRAFT, ...more}}})})
    expect((await examined()).found('step-skipped')).toMatchObject([{level: 'error'}])
    expect((await examined({'may-skip': ['unit: Post']})).found('step-skipped')).toEqual([])
  })

  test('a job that a label asks for may be skipped, or the labelled entry would be held', async () => {
    const slow = runs('pytest', {if: "contains(github.event.pull_request.labels.*.name, 'slow')"})
    expect((await init(file('ci.yml', {...TESTS, slow}), APP)).policy.gates.ci).toEqual({
      ...DRAFT,
      'may-skip': ['slow']
    })
  })

  test.each([
    [runs('./plan ${{ toJSON(github.event.pull_request.labels) }}'), 'labels-empty'],
    [runs('./plan ${{ github.event.pull_request.draft }} ${{ github.base_ref }}'), 'reads-draft'],
    [runs('pytest', {concurrency: 'database'}), 'concurrency-constant']
  ])('what a draft may do differently is pointed out: %#', async (other, code) => {
    expect(loud(await init(file('ci.yml', {...TESTS, other}), APP))).toEqual([code])
  })

  test('a push workflow that would publish each prefix is pointed out', async () => {
    const {found} = await init({...CI, ...file('image.yml', {image: runs('docker push app')}, 'push')}, APP)
    expect(found('publishes-unmerged')).toMatchObject([{file: at('image.yml')}])
  })

  test('--dispatch opens no drafts, and a policy that is there already is kept', async () => {
    expect((await init(CI, {...APP, dispatch: true})).policy.gates).toEqual({ci: {workflow: 'ci.yml'}})
    const {files} = await init(CI)
    const again = await init(files, APP)
    expect([again.files[POLICY], loud(again)]).toEqual([files[POLICY], ['policy-kept']])
  })
})

describe("what runs only in GitHub's queue", () => {
  const inQueue = condition =>
    file('ci.yml', {...TESTS, full: runs('pytest', {if: condition})}, ['pull_request', 'merge_group'])

  test.each([[{}], [APP]])('is made to run on prefixes too: %j', async options => {
    const result = await init(inQueue("always() && github.event_name == 'merge_group'"), options)
    expect(parse(result.files[at('ci.yml')]).jobs.full.if).toBe(
      "always() && (github.event_name == 'merge_group' || startsWith(github.head_ref || github.ref_name, 'train-prefix/'))"
    )
    expect([result.policy.gates.ci['may-skip'], loud(result)]).toEqual([undefined, []])
  })

  test.each([[{}], [APP]])('is an error where init cannot do that: %j', async options => {
    const {errors} = await init(inQueue('github.event.merge_group'), options)
    expect(errors).toMatchObject([{code: 'job-skipped', message: expect.stringContaining("runs in GitHub's queue")}])
  })

  test("has no run on a pull request to compare a skip with, so that is a person's to decide", async () => {
    const result = await init(file('ci.yml', {...TESTS, more: runs('pytest', {if: 'vars.MORE'})}, 'merge_group'))
    expect([result.policy.gates.ci, loud(result)]).toEqual([{workflow: 'ci.yml'}, ['job-skipped']])
  })

  test('is left alone if it publishes', async () => {
    const ship = runs('npm publish', {if: "github.event_name == 'merge_group'"})
    const result = await init(file('ci.yml', {...TESTS, ship}, ['pull_request', 'merge_group']), APP)
    expect([edited(result), loud(result)]).toEqual([[], ['merge-group-only', 'job-excused']])
  })
})
