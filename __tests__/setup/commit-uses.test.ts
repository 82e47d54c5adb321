import {describe, expect, test} from '@jest/globals'
import {stringify} from 'yaml'
import {at, doctor, POLICY} from './rig.js'

const CODES = ['reads-history', 'publishes-by-commit', 'last-commit-diff']
const BASE = '${{ inputs.base-sha }}'
const SHA = '${{ github.sha }}'
const CHANGED = 'tj-actions/changed-files@v47'

async function examine(gate, files = {}, policy = {}) {
  const {findings} = await doctor({...files, [POLICY]: stringify({gates: {ci: gate}, ...policy})})
  expect(findings.map(({code}) => code)).not.toContain('gates-unchecked')
  return findings.filter(({code}) => CODES.includes(code))
}

/** A step is a script or an object. `top` replaces keys of the workflow. */
function examineSteps(steps, gate = {}, top = {}, files = {}) {
  const workflow = {
    on: {pull_request: null, workflow_dispatch: {inputs: {'base-sha': {type: 'string'}}}},
    jobs: {
      test: {'runs-on': 'ubuntu-latest', steps: [steps].flat().map(run => (typeof run === 'string' ? {run} : run))}
    },
    ...top
  }
  return examine({workflow: 'ci.yml', ...gate}, {...files, [at('ci.yml')]: stringify(workflow)})
}

const summary = findings => findings.map(({level, code}) => `${level} ${code}`)
const rows = list => list.map(each => [each])

describe.each([
  [
    'reads-history',
    [
      'npx commitlint --from HEAD~1 --to HEAD',
      'git log --format=%B origin/main..HEAD | grep Signed-off-by',
      'echo "version=$(git describe --tags)" >> "$GITHUB_OUTPUT"',
      'git --no-pager show -s --format=%s',
      'pip install gitlint && gitlint',
      './scripts/check-dco.sh',
      {uses: 'wagoid/commitlint-github-action@v6'},
      {uses: 'christophebedard/dco-check@v1'}
    ]
  ],
  [
    'publishes-by-commit',
    [
      `docker push app:${SHA}`,
      'TAG=${GITHUB_SHA::7}\ndocker push "app:$TAG"',
      'aws s3 cp dist "s3://builds/$(git log -1 --format=%h)"',
      ['git tag "build-$GITHUB_SHA"', 'git push --tags'],
      ['echo "id=$(git rev-parse --short HEAD)" >> $GITHUB_OUTPUT', 'docker push app:${{ steps.a.outputs.id }}'],
      {run: 'npm version "0.0.0-$ID" && npm publish', env: {ID: SHA}},
      {uses: 'docker/build-push-action@v6', with: {push: true, tags: `app:${SHA}`}},
      [
        {uses: 'docker/metadata-action@v5', with: {tags: 'type=sha'}},
        {uses: 'docker/build-push-action@v6', with: {push: true, tags: '${{ steps.meta.outputs.tags }}'}}
      ]
    ]
  ]
])('%s', (code, samples) => {
  test.each(rows(samples))('%j needs reuse: false', async steps => {
    expect(await examineSteps(steps)).toMatchObject([
      {level: 'warning', code, file: at('ci.yml'), hint: expect.stringMatching(/^Set "reuse: false" on the gate "ci"/)}
    ])
    expect(await examineSteps(steps, {reuse: false})).toEqual([])
  })
})

describe.each([
  [
    'note',
    [
      'git diff --name-only HEAD^ HEAD | ./test-changed',
      'if git diff --quiet \\\n HEAD~1 -- src; then exit 0; fi',
      `git diff ${SHA}~ ${SHA}`,
      'FROM=$(git rev-parse HEAD^)\ngit diff "$FROM"',
      'npx nx affected -t test --base=HEAD~1',
      {run: 'npx nx affected -t test', env: {NX_BASE: 'HEAD~1'}},
      'turbo run test --filter=...[HEAD^1]',
      'pnpm --filter "...[HEAD~1]" test',
      'lerna run test --since HEAD~1',
      'jest --changedSince=HEAD^',
      {uses: CHANGED},
      {uses: CHANGED, with: {base_sha: '${{ github.event.pull_request.base.sha }}'}},
      {uses: 'dorny/paths-filter@v3', with: {base: '${{ github.ref }}'}}
    ]
  ],
  [
    'danger',
    [
      'jest --lastCommit',
      'git diff-tree --no-commit-id --name-only -r HEAD | ./test-changed',
      'git show --name-only --format= | ./test-changed',
      'git log -1 --name-only'
    ]
  ]
])('a last-commit diff that is a %s by default', (level, samples) => {
  test.each(rows(samples))('%j is an error with reuse: false', async steps => {
    expect(summary(await examineSteps(steps))).toEqual([`${level} last-commit-diff`])
    expect(await examineSteps(steps, {reuse: false})).toMatchObject([
      {level: 'error', code: 'last-commit-diff', line: 11, hint: expect.stringContaining('"base-sha"')}
    ])
  })
})

test.each(
  rows([
    {uses: 'actions/cache@v4', with: {key: `build-${SHA}`}},
    {uses: 'actions/upload-artifact@v7', with: {name: `dist-${SHA}`}},
    {uses: 'docker/build-push-action@v6', with: {push: false, tags: `app:${SHA}`}},
    {uses: 'docker/build-push-action@v6', with: {push: true, tags: 'app:edge', 'cache-to': `type=gha,scope=${SHA}`}},
    `docker buildx build --push -t app:edge --build-arg REV=${SHA} --cache-to type=gha,scope=${SHA} .`,
    `docker build -t app:${SHA} . && docker run app:${SHA}`,
    'docker push "app:$(git rev-parse --abbrev-ref HEAD)"',
    `aws s3 cp s3://builds/${SHA} .`,
    {if: "github.event_name == 'push'", run: `git describe && git diff HEAD^ && docker push app:${SHA}`},
    '# git diff HEAD^\necho "try git log; git diff HEAD^" # or git describe',
    'npm install -D commitlint && cat commitlint.config.js',
    'echo "$TITLE" | npx commitlint',
    "git diff --exit-code && git diff 'HEAD^{tree}' && git reset HEAD^",
    'jest --changedSince=origin/main',
    `git diff-tree -r ${BASE} HEAD`,
    "git diff ${{ inputs.base-sha || 'HEAD^' }}",
    "git diff ${{ steps.base.outputs.sha || 'HEAD^' }}",
    {run: 'git diff "${FROM:-HEAD^}"', env: {FROM: BASE}},
    {run: 'if [ -n "$FROM" ]; then git diff "$FROM"; else git diff HEAD^; fi', env: {FROM: BASE}},
    {uses: CHANGED, with: {base_sha: BASE}},
    {uses: 'dorny/paths-filter@v3'}
  ])
)('%j is fine either way', async steps => {
  const top = {concurrency: `ci-${SHA}`}
  expect([await examineSteps(steps, {}, top), await examineSteps(steps, {reuse: false}, top)]).toEqual([[], []])
})

test('base-sha helps only if the workflow declares it', async () => {
  const steps = [
    {uses: CHANGED, with: {base_sha: BASE}},
    {run: 'git diff "${FROM:-HEAD^}"', env: {FROM: BASE}}
  ]
  const findings = await examineSteps(steps, {reuse: false}, {on: 'workflow_dispatch'})
  expect(summary(findings)).toEqual(['error last-commit-diff', 'error last-commit-diff'])
})

test('a gate that reads history and diffs the last commit is told to change the diff first', async () => {
  const steps = ['git describe', {uses: CHANGED}]
  const {hint} = (await examineSteps(steps)).find(({code}) => code === 'reads-history')
  expect(hint).toMatch(/^First change "tj-actions.*"base-sha".*Then set "reuse: false"/)
  expect(await examineSteps(steps, {reuse: false})).toMatchObject([{hint: expect.not.stringContaining('reuse')}])
  expect(await examineSteps(['git describe', {uses: CHANGED, with: {base_sha: BASE}}], {reuse: false})).toEqual([])
})

test('the advice names the key that cannot go with reuse: false', async () => {
  const [{hint}] = await examineSteps('git describe', {'reuse-pr-run': true})
  expect(hint).toContain('remove its "reuse-pr-run"')
})

test("the root's package scripts are followed, unless the step runs in another folder", async () => {
  const files = {'package.json': JSON.stringify({scripts: {test: 'npm run unit', unit: 'git describe && npm test'}})}
  const found = async step => summary(await examineSteps(step, {}, {}, files))
  expect(await found('npm ci && npm test')).toEqual(['warning reads-history'])
  expect([await found('cd web && npm test'), await found({run: 'npm test', 'working-directory': 'web'})]).toEqual([
    [],
    []
  ])
})

test('a command is examined too, under the top-level reuse', async () => {
  const command = 'commitlint --last && nx affected --base=HEAD~1'
  expect(summary(await examine({command}))).toEqual(['note last-commit-diff', 'warning reads-history'])
  expect(await examine({command}, {}, {reuse: false})).toMatchObject([
    {level: 'error', file: POLICY, hint: expect.stringMatching(/MERGE_TRAIN_BASE_SHA.*merge-train-gate\.yml/)}
  ])
  expect(await examine({command: 'nx affected --base=${MERGE_TRAIN_BASE_SHA:-HEAD~1}', reuse: false})).toEqual([])
})
