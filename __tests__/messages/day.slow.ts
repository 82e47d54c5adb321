import {expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS, workflow} from '../support/train.js'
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

  expect(said('overlap')[0]).toContain(`It conflicts with ${ref('rename')} in \`README.md\`, and that is ahead`)
  const stale = new RegExp(`that is ahead of it[^]*Recent landings[^]*${ref('rename')} `)
  expect(recorder.dashboard.filter(({markdown}) => stale.test(markdown))).toEqual([])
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

test('an author hears of a failed job while the run goes on, and the author behind is not alarmed', async () => {
  const matrix = workflow({test: {strategy: {'fail-fast': false, matrix: {node: [20, 22]}}}})
  const train = (await startTrain({files: {'.github/workflows/ci.yml': matrix}})).queue('bad', 'b')
  await train.tick()
  for (const run of [train.run('bad'), train.run('bad+b')]) {
    run.startJob({name: 'test (20)'})
    run.finishJob({name: 'test (22)', conclusion: 'failure'})
  }
  train.github.clock.advance(5 * MINUTE)
  await train.tick()
  expect(train.comments('bad')).toEqual([
    expect.stringMatching(/worth a look[^]*The job `test \(22\)` failed at the step/)
  ])
  expect(train.comments('b')).toEqual([expect.stringContaining('Nothing for you to do')])
})

test('a suspect that steps aside is shown its retry, and the one that passes it is told so', async () => {
  const train = await startTrain({gate: WITH_RECORDS})
  await train.queue('z').drain()
  await train.queue('a', 'b').tick()
  train.github.clock.advance(MINUTE)
  for (const run of train.gateRuns('active')) train.finish(run, 'sums')
  await train.tick()
  await train.tick()
  train.github.clock.advance(MINUTE)
  train.finish('z+b')
  await train.tick()
  expect(train.comments('b')).toEqual([expect.stringMatching(/Landed[^]*It went ahead of #\d, which stepped aside/)])
  expect(train.comments('a')).toEqual([expect.stringMatching(/so it has stepped aside[^]*`sums`[^]*\[running again\]/)])
})

test('an estimate that passes while a status waits for a rate limit is not written', async () => {
  const train = (await startTrain()).queue('a', 'b', 'c')
  await train.drain()
  train.github.intercept(/\/statuses\//, {after: () => train.github.clock.advance(13 * MINUTE)})
  await train.queue('slow').only('build-train')
  expect(train.comments('slow')).toEqual([expect.not.stringContaining('should land by')])
})
