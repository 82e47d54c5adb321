import {describe, expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

const freezes = train =>
  train.repo.issues().filter(issue => issue.labels.includes('merge-train-freeze') && issue.state === 'open')
const lineOf = (train, {result}) =>
  result.line.map(({id}) => Object.keys(train.pulls).find(name => String(train.pulls[name].number) === id))

describe('by comment', () => {
  test('commands whose events were all dropped are found, acknowledged and carried out in order', async () => {
    const train = await startTrain()
    for (const name of ['a', 'b', 'c', 'd']) train.open(name)
    const asked = train.pulls.a.comment('Looks good.\r\n\r\n  /Train   ADD ')
    train.pulls.b.comment('/train add')
    train.pulls.b.comment('/train remove')
    train.pulls.c.comment('/train add --priority')
    train.pulls.d.comment('/train add --fixes-base')
    expect(lineOf(train, await train.tick())).toEqual(['d', 'c', 'a'])
    expect(asked.reactions.map(({content}) => content)).toEqual(['+1'])
    expect([train.pulls.a.labels, train.pulls.b.labels]).toEqual([['merge-train'], []])
  })

  test('quoted and edited text asks for nothing', async () => {
    const train = await startTrain()
    const pull = train.open('a')
    pull.comment('> /train add\n\nShould I?')
    pull.editComment(pull.comment('Fine.'), '/train add')
    expect((await train.tick()).outputs.status).toBe('idle')
    expect([pull.labels, train.comments('a')]).toEqual([[], [expect.stringContaining('in an edited comment')]])
  })

  test('remove takes an entry out, cancels its runs, and says so', async () => {
    const train = (await startTrain()).queue('a', 'b')
    await train.tick()
    train.pulls.a.comment('/train remove')
    await train.tick()
    expect([train.running(), train.pulls.a.labels, train.status('a').state]).toEqual([['b'], [], 'error'])
    expect(train.comments('a').at(-1)).toContain('withdrawn')
  })

  test('status, help and nonsense each get one reply', async () => {
    const train = (await startTrain()).queue('a', 'b')
    await train.tick()
    for (const words of ['status', 'help', 'add now']) train.pulls.b.comment(`/train ${words}`)
    await train.tick()
    for (const ref of Object.keys(train.repo.refs('refs/merge-train/'))) train.repo.push(ref, null)
    await train.tick()
    expect(train.comments('b').slice(1)).toEqual([
      expect.stringContaining('2nd in line'),
      expect.stringContaining('/train unfreeze'),
      expect.stringContaining('`now` is not understood')
    ])
  })

  test('a freeze that arrives mid-tick stops the landing; a fixer still lands; unfreeze resumes', async () => {
    const train = (await startTrain()).queue('a')
    await train.tick()
    train.finish('a')
    const job = train.startTick()
    await train.step(job, 'verdict')
    train.pulls.a.comment('/train freeze release day')
    expect((await train.step(job, 'land')).outputs).toMatchObject({status: 'frozen', landed: ''})
    job.run.finish()
    expect(freezes(train).map(issue => issue.body)).toEqual([expect.stringContaining('release day')])

    train.open('fix').comment('/train add --fixes-base')
    await train.drain()
    expect(train.landed()).toEqual(['fix'])
    freezes(train)[0].comment('/train unfreeze')
    await train.drain()
    expect([train.landed(), freezes(train)]).toEqual([['fix', 'a'], []])
  })

  test('retry ends the back-off on a red base', async () => {
    const train = (await startTrain()).queue('a')
    await train.drain(() => ['outage'])
    train.pulls.a.comment('/train retry')
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe('by manual run', () => {
  const record = (train, inputs) => train.only('build-train', {...inputs, 'record-only': true}, {as: 'writer'})

  test('a request is recorded on the pull requests, so it outlives a tick that GitHub drops', async () => {
    const train = await startTrain()
    for (const name of ['a', 'b']) train.open(name)
    const {exitCode} = await record(train, {prs: ` #2@${train.pulls.b.headSha.slice(0, 8).toUpperCase()}, 1`})
    expect([exitCode, train.repo.refs('refs/merge-train/'), train.running()]).toEqual([0, {}, []])
    expect(lineOf(train, await train.tick())).toEqual(['b', 'a'])

    await record(train, {prs: '2', command: 'remove'})
    expect(lineOf(train, await train.tick())).toEqual(['a'])
  })

  test('a push while the run waited for a runner is not what was asked for', async () => {
    const train = await startTrain()
    train.open('a')
    const job = train.startTick({as: 'writer'})
    train.pulls.a.commit({'late.txt': 'x'})
    await train.step(job, 'build-train', {prs: '1'})
    expect([train.outcomes('a'), train.running()]).toEqual([['head-changed'], []])
  })

  test('freeze and unfreeze', async () => {
    const train = (await startTrain()).queue('a')
    await record(train, {command: 'freeze audit'})
    await train.drain()
    expect([train.landed(), train.comments('a')]).toEqual([[], [expect.stringContaining('`audit`')]])
    await record(train, {command: '/train unfreeze'})
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

test('a freeze window holds landings until it ends', async () => {
  const train = await startTrain()
  const clockTime = offsetMs =>
    new Date(train.github.clock.now() + offsetMs + 9 * 3_600_000).toISOString().slice(11, 16)
  const window = {from: clockTime(-3_600_000), to: clockTime(3_600_000), 'time-zone': 'Asia/Tokyo'}
  train.repo.commit('main', {
    '.github/merge-train.yml': JSON.stringify({gates: {test: {workflow: 'ci.yml'}}, 'freeze-windows': [window]})
  })
  await train.queue('a').drain()
  expect(train.landed()).toEqual([])
  train.github.clock.advance(3_600_000)
  await train.drain()
  expect([train.landed(), train.gateRuns().length]).toEqual([['a'], 1])
})
