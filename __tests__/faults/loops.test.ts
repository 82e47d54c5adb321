// Situations in which a train could tick or run for ever without getting anywhere.
import {describe, expect, test} from '@jest/globals'
import {WITH_RECORDS, workflow} from '../support/train.js'
import {memoryTrain} from './support.js'

const MINUTE = 60_000

/** Ticks for as long as the train asks for it, and returns how often that was. */
async function ticksUntilRest(train) {
  for (let ticks = 1; ticks < 12; ticks++) if ((await train.tick()).outputs['next-tick'] !== 'true') return ticks
  return Infinity
}

describe('a flood of comments', () => {
  async function flooded(apartMs) {
    const train = await memoryTrain()
    await train.queue('first').drain()
    const issue = train.repo.openIssue('Old', 'text')
    const comments = Array.from({length: 1250}, (_, index) => issue.comment(`preview ${index}`, {as: 'writer'}))
    const editAll = () => {
      const from = train.github.hub.now()
      for (const [index, comment] of issue.comments('writer').entries()) {
        issue.editComment(comment, `${comment.body}!`)
        issue.model.comments[index].editedAt = from + index * apartMs
      }
    }
    train.github.clock.advance(60 * MINUTE)
    editAll()
    train.github.clock.advance(comments.length * apartMs)
    return {train, editAll}
  }

  test.each([0, 100])('edited %i ms apart is read once, and so is the command behind it', async apartMs => {
    const {train} = await flooded(apartMs)
    train.open('a').comment('/train add')
    expect(await ticksUntilRest(train)).toBeLessThanOrEqual(3)
    expect(train.running()).toEqual(['first+a'])
    const before = train.github.requests.length
    await train.tick()
    const reads = train.github.requests.slice(before).filter(({route}) => route.endsWith('/issues/comments'))
    expect(reads.length).toBeLessThanOrEqual(2)
  })

  test('that is edited again hides no command that came in between', async () => {
    const {train, editAll} = await flooded(0)
    await ticksUntilRest(train)
    train.open('a').comment('/train add')
    train.github.clock.advance(5000)
    editAll()
    await ticksUntilRest(train)
    expect(train.running()).toEqual(['first+a'])
  })
})

test('heads that the log of pushes never shows do not keep the train ticking, or a later request unchecked', async () => {
  const names = Array.from({length: 30}, (_, index) => `undated-${index}`)
  const train = (await memoryTrain()).queue(...names)
  const {activity} = train.repo.model
  activity.splice(0, Infinity, ...activity.filter(({ref}) => !ref.includes('undated')))
  train.github.clock.advance(10 * MINUTE)
  train.queue('a')
  expect(await ticksUntilRest(train)).toBeLessThanOrEqual(3)
  expect(train.running()).toEqual(['a'])
})

test('a failure outlasts a `reuse` that is shorter than a run', async () => {
  const train = (await memoryTrain({gate: WITH_RECORDS, policy: {reuse: '15m'}})).queue('bad', 'good')
  await train.drain(names => {
    if (names.join() === 'bad') train.github.clock.advance(20 * MINUTE)
    return names.includes('bad') ? ['x'] : []
  })
  expect([train.outcomes('bad'), train.landed()]).toEqual([['culprit'], ['good']])
})

describe('on a red base', () => {
  const failing = names => [
    ...(names.includes('wrong') || names.includes('right') ? [] : ['clock']),
    ...(names.includes('wrong') ? ['totals'] : [])
  ]

  test.each([
    ['breaks something else', 'wrong', ['culprit']],
    ['fixes nothing', 'useless', []]
  ])('a fixer that %s does not block a good one', async (_, name, outcomes) => {
    const train = await memoryTrain({gate: WITH_RECORDS})
    train.open(name).comment('/train add --fixes-base')
    await train.drain(failing)
    train.open('right').comment('/train add --fixes-base')
    await train.drain(failing)
    expect([train.landed()[0], train.outcomes(name)]).toEqual(['right', outcomes])
  })

  describe.each([
    ['each', []],
    ['batch', ['test']]
  ])('with verify: %s, whose red gate needs %j', (verify, needs) => {
    const byGate = (names, run) => failing(names).filter(name => (name === 'clock') === (run.workflow === 'slow.yml'))

    async function redTrain() {
      const gates = {
        test: {workflow: 'ci.yml', paths: ['*.txt'], ...WITH_RECORDS},
        slow: {workflow: 'slow.yml', paths: ['waiting.txt', 'wrong.txt', 'right.txt'], needs}
      }
      const train = await memoryTrain({policy: {gates, verify}, files: {'.github/workflows/slow.yml': workflow()}})
      await train.queue('waiting').drain(byGate)
      return train
    }

    test('a fixer that breaks another gate is ejected', async () => {
      const train = await redTrain()
      for (const name of ['wrong', 'right']) train.open(name).comment('/train add --fixes-base')
      await train.drain(byGate)
      expect([train.landed(), train.outcomes('wrong')]).toEqual([['right', 'waiting'], ['culprit']])
    })

    test.each(['/train add --fixes-base', '/train add'])(
      'a fixer that the red gate does not read lets the fix pass, after %s',
      async command => {
        const train = await redTrain()
        train.open('unread').comment('/train add --fixes-base')
        train.open('right').comment(command)
        await train.drain(byGate)
        expect(train.landed()).toEqual(['right', 'unread', 'waiting'])
      }
    )
  })

  test('fixers that all fail take turns no faster than their runs back off', async () => {
    const train = await memoryTrain({gate: WITH_RECORDS})
    for (const name of ['wrong', 'useless']) train.open(name).comment('/train add --fixes-base')
    await train.drain(failing)
    train.github.clock.advance(60 * MINUTE)
    const events = await train.drain(failing)
    expect(events.filter(({type}) => type === 'started').length).toBeLessThanOrEqual(4)
    train.github.clock.advance(60 * MINUTE)
    await train.drain(names => (names.includes('useless') && !names.includes('wrong') ? [] : failing(names)))
    expect(train.landed()).toEqual(['useless'])
  })
})
