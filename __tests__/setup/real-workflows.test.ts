import {describe, expect, test} from '@jest/globals'
import {at, doctor, init, job, POLICY, TEST_JOB, workflow} from './rig.js'

const ci = (...parts) => ({[at('ci.yml')]: workflow(...parts)})
const withStep = step => ci('pull_request', `${TEST_JOB}\n      - ${step}`)
const withPolicy = (files, policy) => ({...files, [POLICY]: policy})
const ON_PULL = `if: "github.event_name == 'pull_request'"`
const ON_PUSH = `if: "github.event_name == 'push'"`

describe('choosing gates', () => {
  test('each workflow that checks pull requests is a gate, and the others are left alone', async () => {
    const others = {
      [at('labels.yml')]: workflow('pull_request', job('label', '', 'uses: actions/labeler@v6')),
      [at('closed.yml')]: workflow('{pull_request: {types: [closed]}}'),
      [at('old.yml')]: workflow('{pull_request: {branches: [release/*]}}'),
      [at('tags.yml')]: workflow('{push: {tags: [v*]}}'),
      [at('preview.yml')]: workflow('pull_request', job('site', '', 'run: npx wrangler deploy'))
    }
    const {policy, files, found, errors} = await init({
      ...ci('pull_request'),
      [at('Lint all.yaml')]: workflow('push', job('lint')),
      ...others
    })
    expect(policy.gates).toEqual({ci: {workflow: 'ci.yml'}, 'Lint-all': {workflow: 'Lint all.yaml'}})
    expect(files).toMatchObject(others)
    expect(found('not-a-gate').map(({file}) => file)).toEqual([at('labels.yml'), at('preview.yml')])
    expect(errors).toEqual([])
  })

  test("what was written for GitHub's queue is a gate, and a condition that init cannot widen is pointed out", async () => {
    const step = `{if: "startsWith(github.ref_name, 'gh-readonly-queue/')", run: ./slow}`
    const {policy, found} = await init(ci('merge_group', `${TEST_JOB}\n      - ${step}`))
    expect(policy.gates).toEqual({ci: {workflow: 'ci.yml'}})
    expect(found('merge-group-only')).toMatchObject([{level: 'warning', line: 10}])
  })

  test('path filters are imported, and what they leave out is shown', async () => {
    const {policy, found} = await init({
      [at('api.yml')]: workflow('{pull_request: {paths: ["api/**", "!**.md", "gone/**"]}}'),
      [at('web.yml')]: workflow('{pull_request: {paths-ignore: ["docs/**"]}}'),
      ...{'api/a.js': '', 'docs/a.md': '', 'docs/b.md': ''}
    })
    expect(policy.gates.api['only-paths']).toEqual(['api/**', '!**.md', 'gone/**'])
    expect(policy.gates.web['paths-ignore']).toEqual(['docs/**'])
    expect(found('paths-left-out')).toMatchObject([
      {message: expect.stringMatching(/"api".*2 of 5 files \("docs\/"\)/)},
      {message: expect.stringMatching(/"web".*2 of 5 files \("docs\/"\)/)}
    ])
    expect(found('paths-unmatched')).toMatchObject([{message: expect.stringContaining('gone/**')}])
  })

  test('its own run-name is left alone, and a required input gets a value', async () => {
    const inputs = '{suite: {required: true, type: choice, options: [full, quick]}, nonce: {required: true}}'
    const before = ci(`{pull_request: {}, workflow_dispatch: {inputs: ${inputs}}}`, TEST_JOB, 'run-name: Mine')
    const {policy, files, found, errors} = await init(before)
    expect(files).toMatchObject(before)
    expect(policy.gates.ci.inputs).toEqual({suite: 'full'})
    expect([found('input-guessed').length, errors]).toEqual([1, []])
  })

  test('without reports the gate works on jobs, with advice for the runner behind npm test', async () => {
    const {found} = await init({...ci('pull_request'), 'package.json': '{"scripts": {"test": "vitest"}}'})
    expect(found('no-records')).toMatchObject([{level: 'note', hint: expect.stringContaining('vitest run')}])
  })

  test('an upload of JUnit files becomes the records', async () => {
    const upload =
      '{uses: actions/upload-artifact@v7, with: {name: "out-${{ matrix.os }}", path: "a/junit.xml\\ncoverage/"}}'
    const {policy, found} = await init(withStep(upload))
    expect(policy.gates.ci).toMatchObject({artifacts: ['out-*'], records: ['**/junit.xml']})
    expect(found('no-records')).toEqual([])
  })

  test('bots may ask, and their auto-merge is pointed out', async () => {
    const merge = job('merge', `if: "github.actor == 'dependabot[bot]'"`, 'run: gh pr merge --auto')
    const {policy, found} = await init({
      ...ci('pull_request'),
      '.github/dependabot.yml': 'version: 2',
      'renovate.json': '{"automerge": true}',
      [at('bump.yml')]: workflow('pull_request', merge)
    })
    expect(policy.bots).toEqual(['dependabot[bot]', 'renovate[bot]'])
    expect(Object.keys(policy.gates)).toEqual(['ci'])
    expect(found('auto-merge-in-use').map(({file}) => file)).toEqual(['renovate.json', at('bump.yml')])
  })
})

describe('jobs that do not succeed under a dispatch', () => {
  test('they are excused and shown, with those that need them', async () => {
    const jobs = [
      job('title', ON_PULL),
      job('ship', `name: "Ship \${{ matrix.to }}", ${ON_PUSH}`),
      job('notify', 'needs: ship'),
      job('alarm', 'needs: test, if: failure()'),
      job('summary', 'needs: [ship, test], if: always()'),
      job('home', `if: "github.repository == 'some/where'"`),
      job('audit', 'continue-on-error: true')
    ]
    const {policy, found, errors} = await init(ci('pull_request', TEST_JOB + jobs.join('')))
    expect(policy.gates.ci['may-skip']).toEqual(['title', 'Ship *', 'notify', 'alarm'])
    expect(policy.gates.ci['may-fail']).toEqual(['audit'])
    expect([found('job-excused').length, errors]).toEqual([5, []])
  })

  test.each([ON_PULL, `if: "github.actor != 'github-actions[bot]'"`])(
    'a test job with %s is only proposed',
    async keys => {
      const {policy, files, found} = await init(ci('pull_request', job('lint') + job('py', keys, 'run: pytest')))
      expect(policy.gates.ci).toEqual({workflow: 'ci.yml'})
      expect(files[POLICY]).toContain('# - py # yours to decide')
      expect(found('job-skipped')).toMatchObject([{level: 'error', line: 6}])
    }
  )

  test.each([
    job('py', `needs: test, if: "needs.test.outputs.code == 'true'"`, 'run: pytest'),
    job('ship', `name: "\${{ matrix.to }}", ${ON_PUSH}`)
  ])('a skip that is uncertain, or whose name would excuse other jobs too, is left to the train: %s', async other => {
    const {policy, found} = await init(ci('pull_request', TEST_JOB + other))
    expect([policy.gates.ci, found('job-skipped')]).toEqual([{workflow: 'ci.yml', skips: 'as-on-pull-requests'}, []])
  })

  test.each([
    ['github.event.pull_request.draft == false', 0],
    ["vars.ON == 'x' || github.event_name != 'push'", 0],
    ["vars.ON == 'x' && github.event_name == 'push'", 1],
    ['${{ false }} && x', 0]
  ])('evaluates %s', async (condition, skipped) => {
    const jobs = job('lint') + job('test', `if: ${JSON.stringify(condition)}`)
    const {found} = await doctor(withPolicy(ci('pull_request', jobs), 'gates: {ci: {workflow: ci.yml}}'))
    expect(found('job-skipped').map(({level}) => level)).toEqual(Array(skipped).fill('error'))
  })

  test('a workflow that is called is followed, with its inputs', async () => {
    const call = `\n  all: {uses: ./.github/workflows/inner.yml, with: {ship: "\${{ github.event_name != 'pull_request' }}"}}`
    const inner = TEST_JOB + job('docs', ON_PUSH) + job('out', 'if: inputs.ship', 'run: cargo publish')
    const {policy, found} = await init({
      ...ci('pull_request', `${call}\n  far: {uses: other/repo/.github/workflows/x.yml@v1}`),
      [at('inner.yml')]: workflow('{workflow_call: {inputs: {ship: {type: boolean}}}}', inner, 'concurrency: one')
    })
    expect(policy.gates.ci['may-skip']).toEqual(['all / docs'])
    expect(found('publishes-unmerged')).toMatchObject([{file: at('inner.yml')}])
    expect(found('concurrency-constant')).toMatchObject([{file: at('inner.yml')}])
    expect(found('workflow-elsewhere')).toMatchObject([{level: 'unchecked'}])
  })
})

describe('steps that differ under a dispatch', () => {
  test.each([
    [`{if: "github.event_name != 'pull_request'", run: npm publish}`, 'publishes-unmerged'],
    [
      `{uses: docker/build-push-action@v6, with: {push: "\${{ github.event_name != 'pull_request' }}"}}`,
      'publishes-unmerged'
    ],
    [`{if: "env.SHIP == 'true'", env: {SHIP: "\${{ !github.head_ref }}"}, run: ./deploy.sh}`, 'publishes-unmerged'],
    [`run: test "$GITHUB_EVENT_NAME" = pull_request || docker push app`, 'publishes-unmerged'],
    [`{${ON_PULL}, run: go test ./...}`, 'step-skipped'],
    [`{if: "github.event_name != 'pull_request'", run: ./upload}`, 'step-added'],
    ['run: git diff ${{ github.event.pull_request.base.sha }}', 'value-empty'],
    [`{if: "github.ref == 'refs/heads/main'", run: npm publish}`, undefined],
    [`{uses: docker/build-push-action@v6, with: {push: "\${{ github.event_name == 'push' }}"}}`, undefined],
    ['run: npm publish --dry-run', undefined]
  ])('%s: %s', async (step, code) => {
    const {findings} = await init(withStep(step))
    expect(findings.filter(({level}) => level !== 'note').map(each => each.code)).toEqual(code ? [code] : [])
  })

  test.each([
    ["github.head_ref || 'main'", 1],
    ['github.event.pull_request.head.sha', 0],
    ['github.head_ref || github.ref', 0]
  ])('a checkout of %s', async (ref, count) => {
    const {found} = await init(
      ci('pull_request', TEST_JOB.replace('@v7', `@v7\n        with: {ref: "\${{ ${ref} }}"}`))
    )
    expect(found('checkout-not-prefix')).toHaveLength(count)
  })

  test('a fork guard that passes under a dispatch matters when forks are on', async () => {
    const {files, found} = await init(withStep('{if: "!github.event.pull_request.head.repo.fork", run: ./live}'))
    expect(found('fork-guard')).toEqual([])
    expect((await doctor(withPolicy(files, `${files[POLICY]}forks: true`))).found('fork-guard')).toHaveLength(1)
  })

  test.each([
    ['ci-${{ github.head_ref }}', ['is "ci-topic" on a pull request, and "ci-" on every prefix']],
    ['ci-${{ github.head_ref || github.run_id }}', []],
    ['${{ github.workflow }}-${{ github.ref }}', []]
  ])('the concurrency group %s', async (group, messages) => {
    const {found} = await init(ci('pull_request', TEST_JOB, `concurrency:\n  group: ${group}`))
    expect(found('concurrency-constant').map(({message}) => message)).toEqual(messages.map(expect.stringContaining))
  })
})

describe('workflows that run on a push', () => {
  const release =
    job('site', ON_PUSH, 'run: npm run deploy') + job('tag', `if: "github.event_name == 'workflow_dispatch'"`)
  const repository = {
    ...ci('[push, pull_request]'),
    [at('release.yml')]: workflow('{push: {branches: [main]}, workflow_dispatch: {}}', release)
  }

  test('they go quiet under GITHUB_TOKEN, and a dispatch is not a push', async () => {
    const {found, policy, files} = await init(repository)
    const differs = expect.stringContaining('skips "site" and also runs "tag"')
    expect(policy['after-land']).toBeUndefined()
    expect(found('push-goes-quiet')).toMatchObject([{file: at('ci.yml'), message: expect.stringContaining('Caches')}])
    expect(found('deploy-goes-quiet')).toMatchObject([{file: at('release.yml'), hint: differs}])
    expect(found('deploy-goes-quiet')[0].hint).toContain('init --app')
    const after = await doctor(withPolicy(files, `${files[POLICY]}after-land: [release.yml]`))
    expect([after.found('deploy-goes-quiet'), after.found('after-land-differs')]).toMatchObject([
      [],
      [{message: differs}]
    ])
  })

  test('with an App they do not, but its prefixes start those that match', async () => {
    const {findings} = await init(repository, {app: true})
    expect(findings.filter(({level}) => level !== 'note')).toMatchObject([
      {level: 'warning', code: 'push-matches-prefix', file: at('ci.yml')}
    ])
  })
})
