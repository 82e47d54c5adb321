import {expect, test} from '@jest/globals'
import {codesOf, startChecksTrain} from '../checks/support.js'
import {at, init, job, POLICY, TEST_JOB, workflow} from './rig.js'

const E2E = job('e2e', 'needs: test, if: needs.test.outputs.slow', 'run: npm run test:e2e')
const DEPLOY = job('deploy', `needs: test, if: "github.event_name == 'push'"`) + job('announce', 'needs: deploy')
/** `e2e` runs if a step of `changes` says so. */
const decidedBy = (step, more = '') =>
  job('changes', "outputs: {slow: '${{ steps.s.outputs.slow }}'}", `id: s, ${step}`) +
  job('e2e', `needs: changes, if: "needs.changes.outputs.slow == 'true'${more}"`, 'run: npm run test:e2e')
const FILTER = "uses: dorny/paths-filter@v3, with: {filters: 'slow: [src/**]'}"
const WORKSPACE = {
  'package.json': '{"workspaces": ["p/*"]}',
  'package-lock.json': '{}',
  'p/api/package.json': '{"name": "api", "dependencies": {"lib": "*"}}',
  'p/lib/package.json': '{"name": "lib"}',
  'p/web/package.json': '{"name": "web"}',
  [at('web.yml')]: workflow("{pull_request: {paths: ['p/web/**']}}")
}

/** A train on the files that `init` leaves. In its CI every job but `test` is skipped, and that fails for `bad.*`. */
async function adopt(ci, {app = false, files = {}, policy = ''} = {}) {
  const written = (await init({...files, [at('ci.yml')]: ci}, {app})).files
  const train = await startChecksTrain({app, files: {...written, [POLICY]: written[POLICY] + policy}})
  const {repo} = train
  const playCi = () => {
    for (const run of repo.runs({status: 'active'})) {
      if (run.workflow === 'merge-train.yml') {
        if (run.event !== 'workflow_dispatch' && run.status !== 'completed') run.cancel()
        continue
      }
      const isBad = repo.paths(run.sha).some(path => path.includes('bad.'))
      const others = ['e2e', 'deploy', 'announce'].filter(name => written[at(run.workflow)].includes(`${name}:`))
      const skipped = others.map(name => ({name, conclusion: 'skipped'}))
      run.finish({jobs: [{name: 'test', conclusion: isBad ? 'failure' : 'success'}, ...skipped]})
    }
  }
  const settle = (ticks = 3) => (playCi(), train.play(playCi, ticks))
  return Object.assign(train, {settle, policy: written[POLICY]})
}

test.each([
  ['only-paths', '.github/CODEOWNERS', {}],
  ['packages', 'p/lib/a.js', WORKSPACE]
])("a gate with %s lands a change to %s, which its workflow's filter leaves out", async (key, path, files) => {
  const train = await adopt(workflow("{pull_request: {paths: ['p/api/**']}}", TEST_JOB + E2E), {files})
  expect(train.policy).toMatch(new RegExp(`skips:[^]*${key}:`))
  train.open('a', {files: {[path]: 'x'}})
  await train.queue('a').settle()
  expect([train.landed(), codesOf(train)]).toEqual([['a'], []])
  expect(train.gateRuns().map(run => run.workflow)).toContain('ci.yml')
})

test('but a skip is not excused where the filter matches and the head has had no run', async () => {
  const train = await adopt(workflow("{pull_request: {paths: ['src/**']}}", TEST_JOB + E2E))
  train.repo.workflow('ci.yml').state = 'disabled_manually'
  train.open('a', {files: {'src/a.js': ''}})
  train.repo.workflow('ci.yml').state = 'active'
  await train.queue('a').settle()
  expect([train.landed(), codesOf(train)]).toEqual([[], ['check-skipped']])
})

test.each([
  ['no pull request runs', DEPLOY, ['a', 'b'], []],
  ['goes by the changed files', decidedBy(FILTER, " || github.ref == 'refs/heads/main'"), ['a', 'b'], []],
  ['goes by them and a label', decidedBy(FILTER, ' || github.event.pull_request.labels[0]'), ['a'], ['check-skipped']],
  ['goes by a script', decidedBy('run: ./plan'), ['a'], ['check-skipped']],
  ['only a run can tell of', E2E, ['a'], ['check-skipped']],
  ["goes by a pull request's author", job('e2e', `if: "github.actor == 'writer'"`), ['a'], ['check-skipped']]
])('a stacked head has had no run, and its draft skips a job that %s', async (_, jobs, landed, codes) => {
  const ci = workflow('{pull_request: {branches: [main]}, push: {branches: [main]}}', TEST_JOB + jobs)
  const train = await adopt(ci, {app: true})
  train.repo.commit('main', {[POLICY]: 'gates: {ci: {checks: [ci.yml], via: pull-request}}\nmax-prefixes: 1\n'})
  train.open('a')
  train.open('b', {base: 'a'})
  await train.queue('a', 'b').settle(5)
  expect([train.landed(), codesOf(train)]).toEqual([landed, codes])
  expect(train.comments('b').at(-1).includes('stacked on another')).toBe(codes.length > 0)
})

test('a stacked head has had no run, and its dispatch skips a job that no pull request runs', async () => {
  const smoke = job('e2e', `needs: deploy, if: "always() && needs.deploy.result == 'success'"`, 'run: npm run test:e2e')
  const ci = workflow('{pull_request: {branches: [main]}, push: {branches: [main]}}', TEST_JOB + DEPLOY + smoke)
  const train = await adopt(ci, {policy: 'max-prefixes: 1\n'})
  train.open('a')
  train.open('b', {base: 'a'})
  await train.queue('a', 'b').settle(5)
  expect([train.landed(), codesOf(train)]).toEqual([['a', 'b'], []])
})

test('drafts, auto-add and block labels work together on a second base', async () => {
  const policy = 'bases: [main, old]\nauto-add: {approved: true}\nblock-labels: [hold]\n'
  const train = await adopt(workflow('pull_request', TEST_JOB + DEPLOY), {app: true, policy})
  train.repo.push('old', 'main')
  for (const name of ['bad', 'good', 'held']) train.open(name, {base: 'old'}).review()
  await train.settle(1)
  train.pulls.held.label('hold')
  const drafts = train.drafts()
  for (const draft of drafts) {
    draft.setDraft(false)
    draft.review()
  }
  await train.settle(7)
  const {good, held} = train.pulls
  expect([train.outcomes('bad'), good.state, held.state]).toEqual([['culprit'], 'merged', 'open'])
  expect(drafts.map(({state, labels}) => [state, labels])).toEqual(Array(3).fill(['closed', []]))
})
