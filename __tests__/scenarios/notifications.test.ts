import {once} from 'node:events'
import {createServer} from 'node:http'
import {text} from 'node:stream/consumers'
import {describe, expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

const MINUTE = 60_000

test('each entry has one comment, edited in place, with its place, next step and runs', async () => {
  const train = (await startTrain()).queue('a', 'b', 'c')
  await train.tick()
  const run = train.run('a+b+c')
  expect(train.comments('c')).toEqual([
    expect.stringMatching(new RegExp(`3rd in line[^]*with #1, #2[^]*Next:[^]*runs/${run.id}`))
  ])
  expect(train.status('c')).toMatchObject({
    state: 'pending',
    description: 'In line behind #2',
    targetUrl: expect.stringContaining(String(run.id))
  })

  for (const each of train.gateRuns('active')) each.startJob()
  train.github.clock.advance(20 * MINUTE)
  train.finish('a')
  await train.tick()
  expect(train.comments('c')).toEqual([expect.stringMatching(/2nd in line[^]*with #2\./)])
  expect(train.status('b').description).toBe('First in line')
})

test('an entry that is closed or merged by hand stops looking as if it were in the train', async () => {
  const train = (await startTrain()).queue('a', 'b')
  await train.tick()
  train.pulls.a.close()
  train.pulls.b.merge()
  await train.tick()
  expect([train.comments('a'), train.comments('b')]).toEqual([
    [expect.stringContaining('It was closed')],
    [expect.stringContaining('on the base already')]
  ])
  train.expectNothingLeftOver()
})

test('the dashboard and the summary show the train, who waits, landings and figures', async () => {
  const train = (await startTrain()).queue('a', 'b')
  train.open('c', {draft: true})
  await train.queue('c').tick()
  train.finish('a')
  const {summary} = await train.tick()
  const [dashboard, ...others] = train.repo.issues()
  expect(others).toEqual([])
  for (const page of [dashboard.body, summary]) {
    expect(page).toMatch(
      /```mermaid\n[^`]*flowchart LR[^]*In line[^]*#2 `Add b`[^]*Waiting[^]*It is a draft[^]*Recent landings[^]*#1 `Add a`[^]*Time to land[^]*Runner minutes of gates: 1 /
    )
  }
})

test('a culprit whose conversation is locked leaves all the same, and its status says why', async () => {
  const train = (await startTrain()).queue('bad', 'b')
  await train.tick()
  const locked = {status: 403, message: 'Unable to create comment because issue is locked.'}
  train.github.intercept(/POST .*issues\/1\/comments$/, {times: 99, fail: locked})
  await train.drain(names => (names.includes('bad') ? ['x'] : []))
  expect([train.landed(), train.pulls.bad.labels, train.status('bad').state]).toEqual([['b'], [], 'failure'])
})

test('a repository with issues turned off has a train and no dashboard', async () => {
  const train = (await startTrain({hasIssues: false})).queue('a')
  await train.drain()
  expect([train.landed(), train.repo.issues()]).toEqual([['a'], []])
})

test('the webhook hears of ejections and freezes, and its failure stops nothing', async () => {
  const heard = []
  const server = createServer(async (request, response) => {
    heard.push(JSON.parse(await text(request)).text)
    response.writeHead(500).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}/secret-path`
  try {
    const train = await startTrain({bundles: true})
    train.open('a', {files: {'<!channel>': 'mine'}})
    train.repo.commit('main', {'<!channel>': 'theirs'})
    train.queue('a', 'b').pulls.b.comment('/train freeze audit')
    const {exitCode, log} = await train.only('build-train', {'webhook-url': url})
    expect(heard).toEqual([expect.stringMatching(/Ejected #1.*&lt;!channel&gt;[^]*frozen by/)])
    expect([exitCode, train.running(), log]).toEqual([0, ['b'], expect.stringContaining('The webhook answered 500')])
    expect(log).not.toContain('secret-path')
  } finally {
    server.close()
  }
})

describe('waking', () => {
  /** Has `happen` happen once verdict has looked twice, and returns the step and the requests that it was charged for. */
  async function waitingWhile(happen) {
    const train = (await startTrain()).queue('a')
    train.open('b')
    const job = train.startTick()
    await train.step(job, 'build-train')
    const from = train.github.requests.length
    const polls = train.github.intercept(/GET .*\/issues\/comments$/, {skip: 1, after: () => happen(train)})
    // A run that verdict starts passes at once, and so ends the wait.
    const after = () => train.gateRuns('active').forEach(run => train.finish(run))
    train.github.intercept(/ci\.yml\/dispatches$/, {after})
    const startMs = train.github.clock.now()
    await train.step(job, 'verdict', {wait: '10m'})
    expect(polls.hits).toBe(1)
    expect(train.github.clock.now() - startMs).toBeLessThan(MINUTE)
    expect(train.github.requests.slice(from).filter(({status}) => status === 304).length).toBeGreaterThan(0)
    return {train, ended: await train.step(job, 'land')}
  }

  test('verdict waits until a run ends', async () => {
    const {ended} = await waitingWhile(train => train.finish('a'))
    expect(ended.outputs.landed).toBe('1')
  })

  test.each([
    ['a label', train => train.queue('b'), ['a', 'b']],
    ['a command', train => train.pulls.b.comment('/train add'), ['a', 'b']],
    ['a push to an entry', train => train.pulls.a.commit({'late.txt': ''}), []],
    ['a push to the base', train => train.repo.commit('main', {'x.md': ''}), ['a']]
  ])('%s is acted on at once, and another tick follows', async (_, happen, landed) => {
    const {train, ended} = await waitingWhile(happen)
    expect(train.landed()).toEqual(landed)
    expect(ended.outputs['next-tick']).toBe('true')
    expect(train.repo.runs({workflow: 'merge-train.yml', status: 'queued'})).toHaveLength(1)
  })

  test('while runs are pending, a tick follows a wait that ran out, and none follows wait: 0', async () => {
    const train = (await startTrain()).queue('a')
    expect((await train.tick({wait: '1s'})).outputs['next-tick']).toBe('true')
    expect((await train.tick()).outputs['next-tick']).toBe('false')
  })
})
