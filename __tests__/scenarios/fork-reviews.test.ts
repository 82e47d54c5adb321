import {expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

async function startFork(policy = {forks: true}) {
  const train = await startTrain({policy, private: false})
  const fork = train.repo.fork()
  return {train, fork, pull: train.open('a', {fork})}
}

/** The same change as a new commit, with a date that its author chose. */
const rewrite = pull => pull.commit({'a.txt': 'a\n'}, {from: 'main', force: true, message: 'Rewritten', dateMs: 0})

test.each([
  ['a comment', ({pull}) => void pull.comment('/train add')],
  ['a comment with a short id', ({pull}) => void pull.comment(`/train add ${pull.headSha.slice(0, 7)}`)],
  ['the label', ({pull}) => void pull.label('merge-train')],
  ['a manual run', ({train}) => train.tick({prs: '1'})]
])('an approved fork lands once a writer asks by %s', async (_, ask) => {
  const scene = await startFork()
  scene.pull.review()
  await scene.train.drain()
  expect(scene.train.gateRuns()).toEqual([])
  await ask(scene)
  await scene.train.drain()
  expect(scene.train.landed()).toEqual(['a'])
})

test.each([
  ['a reader approved', ({pull}) => pull.review('APPROVED', {as: 'reader'})],
  ['the triage role approved', ({pull}) => pull.review('APPROVED', {as: 'triager'})],
  ['a bot approved', ({pull, train}) => (train.github.appToken('stamp'), pull.review('APPROVED', {as: 'stamp[bot]'}))],
  ['the review only comments', ({pull}) => pull.review('COMMENTED')],
  ['the approval was dismissed', ({pull}) => pull.dismiss(pull.review())],
  ['an earlier head was approved', ({pull}) => (pull.review(), pull.commit({'b.txt': ''}, {dateMs: 0}))],
  ['GitHub carried the approval over a force push', ({pull}) => (pull.review(), rewrite(pull))],
  [
    'GitHub carried the approval over a merge of the base',
    ({pull, train}) => (pull.review(), pull.commit({}, {merge: train.repo.commit('main', {'news.md': ''})}))
  ]
])('a fork is refused if %s', async (_, before) => {
  const {train, pull} = await startFork()
  before({train, pull})
  pull.comment('/train add')
  await train.tick()
  expect([train.outcomes('a'), train.gateRuns()]).toEqual([['fork-needs-sha'], []])
  expect(train.comments('a').at(-1)).toContain('Approve that commit in a review, then comment `/train add`')
})

test('an approval does not make good a request from before it', async () => {
  const {train, pull} = await startFork()
  pull.label('merge-train').review()
  await train.tick()
  expect([train.outcomes('a'), train.gateRuns()]).toEqual([['fork-needs-sha'], []])
  await train.queue('a').drain()
  expect(train.landed()).toEqual(['a'])
})

test('forks stay opt-in, and no bot may ask for one', async () => {
  const off = await startFork({forks: false})
  off.pull.review()
  await off.train.queue('a').tick()
  expect(off.train.outcomes('a')).toEqual(['fork-not-allowed'])

  const {train, pull} = await startFork({forks: true, bots: ['renovate']})
  pull.review()
  pull.label('merge-train', {as: 'renovate[bot]'})
  await train.tick()
  expect([train.outcomes('a'), train.gateRuns()]).toEqual([['fork-needs-sha'], []])
})

test.each([
  ['a push', pull => pull.commit({'b.txt': ''}), 'head-changed'],
  ['a push that is approved in turn', pull => (pull.commit({'b.txt': ''}), pull.review()), 'head-changed'],
  ['a rebase that keeps the approval', rewrite, 'head-changed'],
  ['a dismissal', pull => pull.dismiss(pull.model.reviews[0]), 'fork-needs-sha']
])('%s ends the request of a fork that is green, even with readmit', async (_, act, reason) => {
  const {train, pull} = await startFork({forks: true, readmit: true})
  pull.review()
  await train.queue('a').tick()
  train.finish('a')
  act(pull)
  await train.drain()
  expect([train.landed(), train.outcomes('a'), train.gateRuns().length]).toEqual([[], [reason], 1])
})

test('approving again does not end the request', async () => {
  const {train, pull} = await startFork()
  pull.review()
  await train.queue('a').tick()
  pull.review()
  await train.drain()
  expect(train.landed()).toEqual(['a'])
})

test('a manual run for a fork that is not approved says what it needs', async () => {
  const {train} = await startFork()
  const {result} = await train.only('build-train', {prs: '1'}, {as: 'writer'})
  expect(result.problems).toEqual([
    expect.objectContaining({code: 'pr-fork', hint: expect.stringContaining('approval')})
  ])
})
