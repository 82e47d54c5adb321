import {expect, test} from '@jest/globals'
import {APP, codesOf, playBuilds, playRuns, startChecksTrain, startDraftTrain} from './support.js'

/** The REST requests and GraphQL points for each of five pull requests that land one after the other. */
async function costOf(train, play) {
  const from = train.github.requests.length
  for (const name of ['a', 'b', 'c', 'd', 'e']) {
    await train.queue(name).finishOwn().tick()
    play()
    await train.tick()
    await train.tick()
  }
  expect(train.landed()).toHaveLength(5)
  const sum = wanted =>
    train.github.requests.slice(from).reduce((total, {kind, points = 0}) => total + (kind === wanted ? points : 0), 0)
  return {rest: sum('rest') / 5, points: sum('graphql') / 5}
}

test('a landing costs about as many requests under every kind of gate', async () => {
  const dispatched = await startChecksTrain({gate: {workflow: 'ci.yml'}})
  const usual = await costOf(dispatched, () => dispatched.gateRuns('active').forEach(run => run.finish()))
  const pushed = await startChecksTrain({gate: {checks: 'buildkite/app'}})
  const onBranch = await costOf(pushed, playBuilds(pushed, pushed.repo.installCi('buildkite')))
  const drafted = await startDraftTrain()
  const onDraft = await costOf(drafted, playRuns(drafted))
  for (const {rest, points} of [onBranch, onDraft]) {
    expect(rest).toBeLessThanOrEqual(usual.rest + 1)
    expect(points).toBeLessThanOrEqual(usual.points + 5)
  }
})

test('a quota that cannot pay for the reports of a draft is reported once a run has shown them', async () => {
  const train = await startDraftTrain({gate: {artifacts: 'junit*'}, policy: {'max-prefixes': 20}})
  await train.queue('a', 'b').finishOwn().tick()
  expect(codesOf(train)).toEqual([])
  const report = {'r.xml': '<testsuite><testcase name="ok"/></testsuite>'}
  const artifacts = Object.fromEntries(Array.from({length: 40}, (_, index) => [`junit-${index}`, report]))
  train.run('a').finish({jobs: [{name: 'test', artifacts}, {name: 'ok'}]})
  await train.play(undefined, 2)
  expect([train.landed(), codesOf(train)]).toEqual([['a'], ['quota-too-small']])
})

test.each([
  ['before', /git push/, 0],
  ['before', /POST .*\/pulls$/, 0],
  ['after', /POST .*\/pulls$/, 0],
  ['before', /POST .*\/pulls$/, 1]
])('a step that is killed %s %s (%d passed) leaves nothing behind', async (when, route, skip) => {
  const train = await startDraftTrain()
  train.queue('a', 'b').finishOwn()
  const job = train.startTick()
  const step = train.launch(job, 'build-train')
  const isStart = ({route: own, body}) => route.test(own) && JSON.stringify(body).includes('train-prefix/')
  const interceptor = train.github.intercept(isStart, {skip, [when]: () => (step.kill(), new Promise(() => undefined))})
  await step
  job.run.finish('cancelled')
  expect(interceptor.hits).toBe(1)
  await train.pass(3)
  await train.play(playRuns(train), 4)
  expect([train.landed(), train.drafts()]).toEqual([['a', 'b'], []])
  train.expectNothingLeftOver()
})

test('a lost state closes its drafts, and starts anew', async () => {
  const train = await startDraftTrain()
  await train.queue('a').finishOwn().tick()
  const [draft] = train.drafts()
  train.repo.deleteArtifacts()
  await train.play(undefined, 1)
  expect([draft.state, train.running()]).toEqual(['closed', ['a']])
})

test('among more than a hundred open pull requests, a draft still holds back nobody', async () => {
  const train = await startDraftTrain()
  for (let index = 0; index < 101; index++)
    train.repo.openPull({head: `other-${index}`, files: {[`other-${index}`]: ''}})
  await train.queue('a').finishOwn().play(undefined, 3)
  const {result} = await train.pass(30)
  expect([result.line.length, result.waiting]).toEqual([1, []])
})

test('a draft is not added automatically', async () => {
  const train = await startDraftTrain({policy: {'auto-add': {authors: ['train[bot]']}}})
  await train.queue('a').finishOwn().tick()
  const [draft] = train.drafts()
  draft.setDraft(false)
  await train.play(undefined, 2)
  expect([draft.labels, draft.comments()]).toEqual([[], []])
})

test('a command on a draft is not answered as if its base had no train', async () => {
  const train = await startDraftTrain()
  await train.queue('a').finishOwn().tick()
  const [draft] = train.drafts()
  draft.comment('/train add')
  await train.play(undefined, 2)
  expect([draft.labels, draft.comments(APP)]).toEqual([[], []])
})

test('a draft that conflicts with a base that has moved gets no run, and is replaced at once', async () => {
  const train = await startDraftTrain()
  train.github.intercept(/POST .*\/pulls$/, {before: () => train.repo.commit('main', {'a.txt': 'other\n'})})
  await train.queue('a').finishOwn().only('build-train')
  train.repo.commit('main', {'a.txt': null})
  expect(train.running()).toEqual([])
  await train.play(playRuns(train), 3)
  expect([train.landed(), codesOf(train)]).toEqual([['a'], []])
})
