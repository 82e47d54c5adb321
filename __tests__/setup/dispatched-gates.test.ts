import {describe, expect, test} from '@jest/globals'
import {parse} from 'yaml'
import {parsePolicy} from '../../src/policy/parse.js'
import {setValue} from '../../src/setup/init/edit-yaml.js'
import {readerOf} from '../../src/train/reads.js'
import {at, doctor, init, job, POLICY, TEST_JOB, workflow} from './rig.js'

const ci = (...parts) => ({[at('ci.yml')]: workflow(...parts)})
const withStep = step => ci('pull_request', `${TEST_JOB}\n      - ${step}`)
const loud = ({findings}) =>
  findings.filter(({level}) => level !== 'note' && level !== 'unchecked').map(({code}) => code)
const BASE = 'github.event.inputs.base-sha'

describe('jobs', () => {
  test('those that skip on a pull request too need no edit, and nobody is told to run them', async () => {
    const jobs = [
      job('old', 'if: false', 'run: pytest'),
      job('alarm', 'needs: test, if: failure()', 'run: pytest --last-failed'),
      job('post', `if: "github.ref_type == 'tag'"`)
    ]
    const result = await init(ci('pull_request', TEST_JOB + jobs.join('')))
    expect(result.policy.gates.ci).toEqual({
      workflow: 'ci.yml',
      skips: 'as-on-pull-requests',
      'may-skip': ['alarm', 'post']
    })
    expect(loud(result)).toEqual([])
    expect(result.findings.filter(({hint}) => hint.includes('workflow_dispatch'))).toEqual([])
  })

  test.each(['run: ruff check', 'run: ./verify-schema'])(
    'one for pull requests only is not excused: %s',
    async step => {
      const result = await init(ci('pull_request', TEST_JOB + job('other', 'if: github.head_ref', step)))
      expect([result.policy.gates.ci, loud(result)]).toEqual([{workflow: 'ci.yml'}, ['job-skipped']])
    }
  )

  test('one whose action needs a pull request is excused, with a warning', async () => {
    const {policy, found} = await init(
      ci('pull_request', TEST_JOB + job('size', '', 'uses: preactjs/compressed-size-action@v2'))
    )
    expect(policy.gates.ci['may-fail']).toEqual(['size'])
    expect(found('job-excused')).toMatchObject([
      {level: 'warning', message: expect.stringContaining('without a pull request')}
    ])
  })

  test("another repository's workflow may skip one, which is a warning", async () => {
    const {policy, found} = await init(
      ci('pull_request', `${TEST_JOB}\n  far: {uses: acme/ci/.github/workflows/a.yml@v1}`)
    )
    expect(policy.gates.ci.skips).toBe('as-on-pull-requests')
    expect(found('job-skipped')).toMatchObject([
      {level: 'warning', message: expect.stringContaining('stops the train')}
    ])
  })

  const HEAD = '"${{ github.event.pull_request.head.sha }}"'
  test.each([
    [ci('pull_request', job('test', `env: {TIP: ${HEAD}}`, 'run: pytest $TIP')), ['value-empty']],
    [ci('pull_request', job('test', `outputs: {tip: ${HEAD}}`, 'run: pytest')), ['value-empty']],
    [ci('pull_request', job('test', '', 'run: pytest $TIP'), `env: {TIP: ${HEAD}}`), ['value-empty']],
    [ci('pull_request', TEST_JOB, `env: {UNUSED: ${HEAD}}`), []],
    [withStep('{uses: actions/checkout@v7, with: {path: old, ref: "${{ github.base_ref }}"}}'), ['value-empty']],
    [withStep('run: git diff origin/$GITHUB_BASE_REF'), ['value-empty']],
    [withStep('run: git diff origin/${GITHUB_BASE_REF:-main}'), []],
    [withStep('run: ./plan "$GITHUB_EVENT_NAME"'), ['reads-event']],
    [withStep('{if: github.base_ref, run: npm run lint}'), ['step-skipped']],
    [withStep('run: npx commitlint --last'), ['step-checks-pull', 'reads-history']]
  ])('what only a pull request has is found wherever it is read: %#', async (files, codes) => {
    expect(loud(await init(files))).toEqual(codes)
  })

  test('a gate that checks the pull request itself is a warning in a policy that has it', async () => {
    const news = job('news', `if: "!contains(github.event.pull_request.labels.*.name, 'trivial')"`, 'run: ./has-entry')
    const {found} = await doctor({...ci('pull_request', news), [POLICY]: 'gates: {ci: {workflow: ci.yml}}'})
    expect(found('job-may-fail')).toMatchObject([{level: 'warning', message: expect.stringContaining('labels')}])
  })
})

describe('a path filter', () => {
  const FILES = {
    ...ci('pull_request'),
    [at('dmg.yml')]: workflow("{pull_request: {paths: ['mac/**', '**.plists?']}}"),
    ...{'mac/a': '', 'b.plist': '', 'src/c': '', 'lock.json': ''}
  }

  test('starts its gate for just the files that it names, and takes none from another gate', async () => {
    const result = await init(FILES)
    const {gates} = parsePolicy(result.files[POLICY])
    const read = gates.map(gate => ['mac/a', 'b.plist', 'src/c', 'lock.json'].filter(readerOf(gate, gates)))
    expect(read).toEqual([
      ['mac/a', 'b.plist', 'src/c', 'lock.json'],
      ['mac/a', 'b.plist']
    ])
    expect(loud(result)).toEqual([])
  })

  test('that has been widened since is a warning', async () => {
    const {files} = await init(FILES)
    const {found} = await doctor({
      ...files,
      [at('dmg.yml')]: files[at('dmg.yml')].replace("'mac/**'", "'mac/**', 'src/**'")
    })
    expect(found('paths-differ')).toMatchObject([{message: expect.stringContaining('"src/"')}])
  })
})

describe('changed-file tools', () => {
  test.each([
    ['uses: tj-actions/changed-files@v47', {with: {base_sha: `\${{ ${BASE} }}`}}],
    ['{uses: dorny/paths-filter@v3, with: {filters: f.yml}}', {with: {filters: 'f.yml', base: `\${{ ${BASE} }}`}}],
    [
      '{uses: dorny/paths-filter@v3, with: {base: "${{ github.base_ref }}"}}',
      {with: {base: `\${{ ${BASE} || github.base_ref }}`}}
    ],
    ['run: npm run changed', {env: {NX_BASE: `\${{ ${BASE} || env.NX_BASE }}`}}],
    ['run: turbo run test --affected', {env: {TURBO_SCM_BASE: `\${{ ${BASE} || env.TURBO_SCM_BASE }}`}}]
  ])('%s gets the base, once', async (step, expected) => {
    const result = await init({...withStep(step), 'package.json': '{"scripts": {"changed": "nx affected -t test"}}'})
    const {on, jobs} = parse(result.files[at('ci.yml')])
    expect(jobs.test.steps.at(-1)).toMatchObject(expected)
    expect(on).toMatchObject({pull_request: null, workflow_dispatch: {inputs: {'base-sha': {type: 'string'}}}})
    expect([loud(result), result.found('last-commit-diff'), (await init(result.files)).changes]).toEqual([[], [], []])
  })

  test.each(['{uses: dorny/paths-filter@v3, with: {base: develop}}', 'run: nx affected --base=origin/main'])(
    '%s keeps its own',
    async step => expect((await init(withStep(step))).files[at('ci.yml')]).not.toContain('base-sha')
  )

  test('a called workflow gets it too, and a file keeps its comments and line ends', async () => {
    const caller = 'on: pull_request # always\r\njobs:\r\n  all: {uses: ./.github/workflows/inner.yml}\r\n'
    const inner = workflow('workflow_call', `${TEST_JOB}\n      - uses: tj-actions/changed-files@v47 # pinned`)
    const {files} = await init({[at('ci.yml')]: caller, [at('inner.yml')]: inner})
    expect(files[at('inner.yml')]).toBe(`${inner}        with:\n          base_sha: \${{ ${BASE} }}\n`)
    expect(files[at('ci.yml')]).toMatch(
      /^on: # always\r\n {2}pull_request:\r\n {2}workflow_dispatch:\r\n {4}inputs:\r\n/
    )
  })

  test('a step that shares its inputs with another is left alone, with a warning', async () => {
    const steps =
      '{uses: tj-actions/changed-files@v47, with: &shared {files: a}}\n      - {uses: acme/other@v1, with: *shared}'
    const {files, found} = await init(withStep(steps))
    expect([files[at('ci.yml')].includes('base_sha'), found('left-alone').length]).toEqual([false, 1])
  })

  test.each([
    ['a:\n  x: |\n    one\n\n    two\n\n# next\nz: 1\n', 'a:\n  x: |\n    one\n\n    two\n  b: v\n\n# next\nz: 1\n'],
    ['a:\n    x:\n    - one # last', 'a:\n    x:\n    - one # last\n    b: v'],
    ['a:\n  x:\nz: 1\n', 'a:\n  x:\n  b: v\nz: 1\n'],
    ['a: # none\nz: 1\n', 'a: # none\n  b: v\nz: 1\n'],
    ['a: {}\n', 'a: {b: v}\n'],
    ['a: {b: old, c: 1}\n', 'a: {b: v, c: 1}\n'],
    ['a:\n  b: >-\n    old\n  c: 1\n', 'a:\n  b: v\n  c: 1\n'],
    ['a: [1]\n', undefined]
  ])('a value is set in %j', (before, after) => expect(setValue(before, ['a', 'b'], 'v')).toBe(after))
})

describe('what a landing with GITHUB_TOKEN does not start', () => {
  const PUSH = '{push: {branches: [main]}}'
  const merged = condition => `if: "github.event.pull_request.merged && ${condition}"`
  test.each([
    ['{pull_request: {types: [closed]}}', job('a', merged('true'), 'run: cargo publish')],
    [
      '{pull_request_target: {types: [closed]}}',
      job('a', merged("contains(github.event.pull_request.labels.*.name, 'port')"))
    ],
    ['{pull_request: {types: [closed]}}', job('a', merged("startsWith(github.head_ref, 'release/')"))],
    [PUSH, job('a', '', 'run: gh workflow run deploy.yml -R acme/web')],
    [PUSH, job('a', '', 'run: ./tell-production')],
    [PUSH, TEST_JOB + job('a', `if: "startsWith(github.event.head_commit.message, 'Release')"`, 'run: npm publish')],
    ['{workflow_run: {workflows: [CI], branches: [main]}}', job('a', `if: "github.event.workflow_run.event == 'push'"`)]
  ])('is a warning, and none with an App: %s %s', async (on, jobs) => {
    const files = {
      ...ci(`{pull_request: {}, push: {branches: [main]}}`),
      [at('x.yml')]: workflow(on, jobs).replace('CI', 'X')
    }
    expect((await init(files)).found('deploy-goes-quiet')).toMatchObject([{level: 'warning', file: at('x.yml')}])
    expect(loud(await init(files, {app: true}))).toEqual([])
  })

  test('a workflow that only follows pull requests, or only tends those that were not merged, is not named', async () => {
    const {found} = await init({
      ...ci('[pull_request, push]'),
      [at('a.yml')]: workflow(
        '{workflow_run: {workflows: [CI]}}',
        job('a', `if: "github.event.workflow_run.event == 'pull_request'"`)
      ),
      [at('b.yml')]: workflow('{pull_request: {types: [closed]}}', job('b', 'if: "!github.event.pull_request.merged"'))
    })
    expect(found('deploy-goes-quiet')).toEqual([])
  })
})
