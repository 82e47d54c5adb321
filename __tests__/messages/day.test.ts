import {expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'
import {playDay} from './day.js'

const MINUTE = 60_000

test('through a working day, each author is told what is true of their pull request', async () => {
  const {train, recorder, said} = await playDay()
  const all = name => said(name).join('\n')
  const ref = name => `#${train.pulls[name].number}`
  const texts = Object.keys(train.pulls).flatMap(said)
  expect(texts.join().replace(/```[^]*?```|`.*?`/g, '')).not.toMatch(/\b(slot|prefix|entry|control|tick|head)\b/i)

  // No run has ended when the first are queued.
  expect(all('c')).not.toContain('should land by')
  expect(said('flaky')[0]).toContain('should land by')
  expect(texts.filter(text => text.includes('should land by') && /fail|On hold/.test(text))).toEqual([])

  expect(said('flaky').at(-1)).toMatch(/Landed[^]*Flaky.*`login`[^]*\[passed\]\(http[^]*\[failed\]\(http/)
  expect(said('coupon').at(-1)).toMatch(new RegExp(`Ejected[^]*\`test \\(22\\)\`[^]*together with.*${ref('rename')}`))
  expect(all('behind')).not.toContain('worth a look')

  expect(said('overlap')[0]).toContain(`It conflicts with ${ref('rename')}, ahead of it`)
  expect(said('overlap').at(-1)).toContain(`\`README.md\`, changed by ${ref('rename')}.`)
  expect(train.comments('late').filter(text => text.includes('has changed'))).toEqual([
    expect.stringContaining(`/train add ${train.pulls.late.headSha}`)
  ])

  const broken = train.repo.log().findLast(({sha}) => train.repo.file('broken.txt', sha) !== undefined).sha
  expect(all('held')).toMatch(
    new RegExp(`latest commit is ${broken.slice(0, 7)}\\. See \\[the run on \`main\`\\]\\(http`)
  )
  expect(all('held')).toContain(`In line as the fix: ${ref('fix')}.`)
  expect(all('fix')).toContain('Being tested as the fix')
  expect(all('fix')).not.toMatch(/On hold|--fixes-base/)
  expect(all('frozen')).toContain('`release day`')
  expect(all('frozen')).not.toMatch(/unfreeze|Close that issue/)

  const ejections = recorder.dashboard
    .at(-1)
    .markdown.split('### ')
    .find(part => part.startsWith('Recent ejections'))
  expect(ejections.match(/(?<=^\| )#\d+/gm).sort()).toEqual([ref('coupon'), ref('overlap')].sort())
})

test('an estimate that has passed is taken down', async () => {
  const train = (await startTrain()).queue('a', 'b', 'c')
  await train.drain()
  await train.queue('slow').tick()
  train.run('a+b+c+slow').startJob()
  expect(train.comments('slow')).toEqual([expect.stringContaining('should land by')])
  train.github.clock.advance(11 * MINUTE)
  const {result} = await train.tick()
  expect(result.line).toEqual([expect.not.objectContaining({dueAtMs: expect.anything()})])
  expect(train.comments('slow')).toEqual([expect.not.stringContaining('should land by')])
})

test('a culprit is told what has landed since it branched, and a conflict only what changed its files', async () => {
  const train = await startTrain({policy: {'merge-method': 'rebase'}})
  train.open('bad')
  train.open('clash', {files: {'README.md': 'Mine.\n'}})
  train.open('editor', {files: {'README.md': 'Theirs.\n'}}).commit({'later.txt': ''})
  await train.queue('editor', 'quiet').drain()
  await train.queue('bad', 'clash').drain(names => (names.includes('bad') ? ['x'] : []))
  expect(train.comments('bad').at(-1)).toContain('#4, #3 (landed since it branched from `main`)')
  expect(train.comments('clash').at(-1)).toMatch(/`README.md`, changed by #3\.[^]*Next:\*\* Rebase it onto the base/)
})

test('a failing base names the pull request that landed last', async () => {
  const train = await startTrain()
  await train.queue('a').drain()
  await train.queue('b').drain(() => ['outage'])
  expect(train.comments('b').at(-1)).toContain(`latest commit is ${train.repo.sha().slice(0, 7)}, from #1.`)
})

test.each([
  [true, /Being tested as the fix/],
  [false, /On hold during a freeze[^]*lets no fix through/]
])('with fixers-pass-freeze: %s, a fixer is told whether the freeze holds it', async (passes, told) => {
  const train = await startTrain({policy: {'fixers-pass-freeze': passes}})
  train.open('other').comment('/train freeze audit')
  train.open('fix').comment('/train add --fixes-base')
  await train.tick()
  expect(train.comments('fix').at(-1)).toMatch(told)
})

test('an entry inside a batch is shown the run that tests it', async () => {
  const train = (await startTrain({policy: {verify: 'batch', 'max-prefixes': 1}})).queue('a', 'b', 'c')
  await train.tick()
  const {id} = train.run('a+b+c')
  expect(train.comments('a')[0]).toMatch(new RegExp(`Being tested[^]*\\[running\\].*${id}.* in one batch with #3`))
  await train.drain()
  expect(train.comments('a')[0]).toMatch(new RegExp(`Landed[^]*\\[passed\\].*${id}`))
})
