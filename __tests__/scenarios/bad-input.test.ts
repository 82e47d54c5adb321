import {expect, test} from '@jest/globals'
import {PERMISSIONS, startTrain, workflow} from '../support/train.js'

const POLICY = '.github/merge-train.yml'

/** Runs build-train, which must fail and change nothing. Returns its problems. */
async function refusal(train, inputs = {}, options = {}) {
  const before = train.everything()
  const {exitCode, result, annotations, summary} = await train.only('build-train', inputs, {as: 'writer', ...options})
  expect([exitCode, result.status]).toEqual([1, 'error'])
  expect(train.everything()).toEqual(before)
  expect(annotations.filter(({level}) => level === 'error')).toHaveLength(Math.min(10, result.problems.length))
  for (const {code, hint} of result.problems)
    expect([summary, hint]).toEqual([expect.stringContaining(code), expect.stringMatching(/\w/)])
  return result.problems
}

const codes = problems => problems.map(({code}) => code).sort()

test.each([
  ['no policy', {[POLICY]: null}, 'policy-missing'],
  ['a policy that is not YAML', {[POLICY]: 'gates: [\n'}, 'policy-invalid'],
  ['an unknown workflow', {'.github/workflows/ci.yml': null}, 'workflow-unknown']
])('%s is an error, whether or not anything is asked', async (_, files, code) => {
  const train = await startTrain()
  train.repo.commit('main', files)
  expect(codes(await refusal(train))).toEqual([code])
  expect(codes(await refusal(train.queue('a')))).toEqual([code])
})

test('every setup error is reported at once', async () => {
  const policy =
    'gates:\n  test:\n    workflow: ci.yml\n    inputs: {suite: full}\n  lint:\n    workflow: lint.yml\n  e2e:\n    workflow: e2e.yml\nmax-prefix: 3\n'
  const train = await startTrain({
    mergeMethods: ['squash'],
    files: {[POLICY]: policy, '.github/workflows/lint.yml': workflow(undefined, {on: 'push'})}
  })
  train.open('a')
  train.open('b').close()
  const permissions = {...PERMISSIONS, actions: 'read', contents: 'read', statuses: 'read', 'pull-requests': 'read'}
  const problems = await refusal(train, {prs: '1,2,99,x'}, {permissions})
  expect(codes(problems)).toEqual([
    'merge-method-disabled',
    ...Array(4).fill('permission-missing'),
    'policy-invalid',
    'pr-closed',
    'pr-unknown',
    'prs-invalid',
    'workflow-input-unknown',
    'workflow-no-dispatch',
    'workflow-unknown'
  ])
  expect(problems[0]).toMatchObject({message: expect.stringContaining('line 9'), hint: 'Did you mean "max-prefixes"?'})
})

test('a token that cannot even read is told what it lacks', async () => {
  const train = (await startTrain()).queue('a')
  const problems = await refusal(train, {}, {permissions: {contents: 'read'}})
  expect(new Set(codes(problems))).toEqual(new Set(['permission-missing']))
  expect(JSON.stringify(problems)).toMatch(/issues: read.*actions: read/)
})

test('one bad item in prs refuses the list', async () => {
  const train = await startTrain()
  for (const name of ['a', 'b']) train.open(name)
  expect(codes(await refusal(train, {prs: '1,2@abcdef0'}))).toEqual(['pr-head-changed'])
  expect(codes(await refusal(train, {prs: '1,1', 'record-only': true}))).toEqual(['prs-invalid'])
  expect(codes(await refusal(train, {command: 'remove'}))).toEqual(['command-invalid'])
})

test('a disabled gate, an unknown base and a bad input are named', async () => {
  const train = (await startTrain()).queue('a')
  expect(codes(await refusal(train, {base: 'trunk'}))).toEqual(['base-missing'])
  expect(codes(await refusal(train, {'dry-run': 'yes'}))).toEqual(['input-invalid'])
  train.repo.workflow('ci.yml').state = 'disabled_manually'
  expect(codes(await refusal(train))).toEqual(['workflow-disabled'])
})

test('damaged state is an error, and its remedy works', async () => {
  const train = (await startTrain()).queue('a')
  await train.tick()
  train.repo.runs({workflow: 'merge-train.yml', status: 'queued'}).forEach(run => run.cancel())
  for (const artifact of train.repo.artifacts()) artifact.content = Buffer.from('not a zip')
  const [problem] = await refusal(train)
  expect(problem.code).toBe('state-damaged')
  train.repo.deleteArtifacts(({id}) => problem.hint.includes(`artifacts/${id}`))
  await train.drain()
  expect(train.landed()).toEqual(['a'])
})

test("the train never runs from a pull request's branch", async () => {
  const train = (await startTrain()).queue('a')
  const job = train.repo.dispatch('merge-train.yml', {ref: 'a'}).startJob()
  for (const name of ['build-train', 'verdict', 'land'])
    expect(codes((await train.attempt(job, name)).result.problems)).toEqual(['wrong-ref'])
})

test('a policy saved by Windows tools reads like a clean one', async () => {
  const policy = Buffer.from('\uFEFFgates:\r\n  test:\r\n    workflow: ci.yml\r\n', 'utf16le')
  const train = await startTrain({files: {[POLICY]: policy}})
  expect((await train.tick()).outputs.status).toBe('idle')
  await train.queue('a').tick()
  expect(train.running()).toEqual(['a'])
})
