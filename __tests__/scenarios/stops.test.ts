import {describe, expect, test} from '@jest/globals'
import {killLand, MERGE, pointerOf, readyTrain, writePointer} from '../faults/support.js'
import {startTrain} from '../support/train.js'

const freezes = train =>
  train.repo.issues().filter(issue => issue.labels.includes('merge-train-freeze') && issue.state === 'open')
const replies = thread => thread.comments('github-actions[bot]').filter(({body}) => body.includes('"reply"'))

function edit(train, thread, comment, body, as?) {
  train.github.clock.advance(10_000)
  thread.editComment(comment, body, {as})
}

test("an unfreeze of the train's own freeze is answered only once it has been saved", async () => {
  const train = await readyTrain({hasIssues: false}, 'a', 'b')
  train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': ''})})
  await train.drain()
  train.pulls.b.comment('/train unfreeze')
  train.pulls.b.comment('/train help')
  train.repo.deleteArtifacts()
  train.github.quirks.artifactQuotaFull = true
  const job = train.startTick()
  expect((await train.attempt(job, 'build-train')).log).toContain('state-save-failed')
  job.end('failure')
  expect(replies(train.pulls.b)).toEqual([])

  train.github.quirks.artifactQuotaFull = false
  await train.drain()
  expect([train.landed(), replies(train.pulls.b).length]).toEqual([['a', 'b'], 2])
})

describe('an edited remove', () => {
  test.each([
    ['that gains a reason', '/train remove'],
    ['that was a typo', '/train remvoe'],
    ['that was no command', 'One moment.']
  ])('%s is obeyed, and a later request stands though it is edited again and the state is lost', async (_, first) => {
    const train = await readyTrain({}, 'a')
    const comment = train.pulls.a.comment(first)
    edit(train, train.pulls.a, comment, '/train remove\n\nIt corrupts the data.')
    await train.drain()
    expect([train.landed(), train.outcomes('a'), replies(train.pulls.a).length]).toEqual([[], ['withdrawn'], 1])

    train.pulls.a.comment('/train add')
    edit(train, train.pulls.a, comment, '/train remove\n\nSorry, it does not.')
    train.repo.deleteArtifacts()
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('counts from its edit, even in an old comment', async () => {
    const train = await startTrain()
    const comment = train.open('a').comment('/train add')
    await train.tick()
    train.github.clock.advance(3 * 24 * 3_600_000)
    train.pulls.a.comment('/train add --priority')
    await train.tick()
    edit(train, train.pulls.a, comment, '/train remove')
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['withdrawn']])
  })

  test('that was obeyed before its edit is not obeyed again', async () => {
    const train = await readyTrain({}, 'a')
    const comment = train.pulls.a.comment('/train remove')
    await train.drain()
    train.pulls.a.comment('/train add')
    edit(train, train.pulls.a, comment, '/train remove\n\nA false alarm.')
    await train.drain()
    expect([train.landed(), replies(train.pulls.a)[0].body]).toEqual([
      ['a'],
      expect.stringContaining('before the edit')
    ])
  })

  test('stops a landing that is under way', async () => {
    const train = await readyTrain({}, 'a', 'b')
    const comment = train.pulls.b.comment('Hm.')
    train.github.intercept(MERGE, {after: () => edit(train, train.pulls.b, comment, '/train remove')})
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })
})

describe.each(['a pull request', 'an issue'])('on %s, an edited', where => {
  const threadOf = train => (where === 'an issue' ? train.repo.openIssue('Release') : train.pulls.a)

  test.each(['/train freeze', '/train freez'])('freeze is obeyed once, after "%s" was answered', async first => {
    const train = (await startTrain()).queue('a')
    const thread = threadOf(train)
    const comment = thread.comment(first)
    await train.tick()
    edit(train, thread, comment, '/train freeze release day')
    await train.drain()
    expect([train.landed(), freezes(train).length]).toEqual([[], 1])

    thread.comment('/train unfreeze')
    edit(train, thread, comment, '/train freeze release day, now over')
    train.repo.deleteArtifacts()
    await train.drain()
    expect([train.landed(), freezes(train)]).toEqual([['a'], []])
  })

  test.each(['remove', 'freeze'])("%s has its editor's authority, and not its author's", async verb => {
    const train = await readyTrain({}, 'a')
    const thread = threadOf(train)
    train.github.appToken('tidier')
    thread.editComment(thread.comment('Fine.'), `/train ${verb}`, {as: 'tidier[bot]'})
    await train.drain()
    expect([train.landed(), replies(thread)[0].body]).toEqual([['a'], expect.stringContaining('needs write access')])
  })

  test('unfreeze does nothing, and is answered once however often it is edited', async () => {
    const train = await readyTrain({}, 'a')
    await train.tick({command: 'freeze'})
    const thread = threadOf(train)
    const comment = thread.comment('Fine.')
    for (const body of ['/train unfreeze', '/train unfreeze now']) {
      edit(train, thread, comment, body)
      await train.drain()
    }
    expect([train.landed(), replies(thread).map(({body}) => body)]).toEqual([[], [expect.stringContaining('edited')]])
  })
})

describe('a freeze', () => {
  test('holds in the step that opens it, though no list shows it yet', async () => {
    const train = await readyTrain({}, 'a')
    train.github.quirks.labelFilterLagMs = 60_000
    const job = train.startTick()
    await train.step(job, 'build-train')
    await train.step(job, 'verdict')
    train.pulls.a.comment('/train freeze')
    const crowd = () => [1, 2, 3, 4, 5].map(number => train.repo.openIssue(`Bug ${number}`))
    train.github.intercept('POST /repos/{owner}/{repo}/issues', {after: crowd})
    await train.step(job, 'land')
    expect([train.landed(), freezes(train).length]).toEqual([[], 1])
  })

  test('holds in the next step, though the list by label lags', async () => {
    const train = await readyTrain({}, 'a')
    train.github.quirks.labelFilterLagMs = 60_000
    await train.tick({command: 'freeze'})
    expect(train.landed()).toEqual([])
  })

  test('records a fixer that passes it, once', async () => {
    const train = await startTrain()
    await train.tick({command: 'freeze release day'})
    train.open('fix').comment('/train add --fixes-base')
    await train.queue('a').tick()
    train.finish('fix')
    await killLand(train, ({body}) => String(body.body).includes('"passed"'), 'after')
    await train.drain()
    expect(train.landed()).toEqual(['fix'])
    expect(
      freezes(train)[0]
        .comments()
        .map(({body}) => body)
    ).toEqual([expect.stringMatching(`#${train.pulls.fix.number} landed .* \`writer\``)])
  })

  test('does not trap a flaky fixer behind an entry that it stops', async () => {
    const train = await startTrain()
    await train.tick({command: 'freeze release day'})
    train.open('fix').comment('/train add --fixes-base')
    await train.queue('a').tick()
    let runs = 0
    await train.drain(names => (names.join() === 'fix' && runs++ < 2 ? ['clock'] : []))
    expect([
      train.landed().includes('a'),
      train.pulls.fix.state === 'merged' || train.outcomes('fix').length > 0
    ]).toEqual([false, true])
  })

  test("stops a fixer if it is a person's and the policy says so", async () => {
    const train = await startTrain({policy: {'fixers-pass-freeze': false}})
    train.queue('a').open('fix')
    await train.tick()
    train.finish('a')
    train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': ''})})
    await train.drain()
    train.pulls.a.comment('/train freeze')
    train.pulls.fix.comment('/train add --fixes-base')
    await train.drain()
    expect([train.landed(), freezes(train).length]).toEqual([['a'], 2])

    freezes(train)[1].close()
    await train.drain()
    expect([train.landed(), freezes(train).length]).toEqual([['a', 'fix'], 1])
  })
})

describe('after a rename of the base', () => {
  function rename(train, from, to) {
    train.repo.renameBranch(from, to)
    // A tick that was dispatched on the old name refuses to run.
    for (const run of train.repo.runs({workflow: 'merge-train.yml', status: 'queued'})) run.cancel()
  }

  test("a person's freeze holds, and the train goes on with its runs", async () => {
    const train = (await startTrain()).queue('a')
    await train.tick({command: 'freeze'})
    rename(train, 'main', 'trunk')
    await train.drain()
    expect([train.landed(), Object.keys(train.repo.refs('refs/merge-train/')).length]).toEqual([[], 1])

    freezes(train)[0].comment('/train unfreeze')
    await train.drain()
    expect([train.landed(), train.gateRuns().length, train.repo.issues().length]).toEqual([['a'], 1, 2])
    train.expectNothingLeftOver()
  })

  test('a freeze and a state that the first release wrote hold', async () => {
    const train = await readyTrain({}, 'a')
    await train.tick({command: 'freeze'})
    const [{model}] = freezes(train)
    model.body = model.body.replace(',"isDefault":true,"isAutomatic":false', '')
    expect(model.body).not.toContain('isDefault')
    writePointer(train, JSON.stringify({...pointerOf(train), continuity: undefined}))
    rename(train, 'main', 'trunk')
    await train.drain()
    rename(train, 'trunk', 'next')
    await train.drain()
    expect(train.landed()).toEqual([])
  })

  test("the train's own freeze holds, with no issue and no artifact", async () => {
    const train = await readyTrain({hasIssues: false}, 'a', 'b')
    train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': ''})})
    await train.tick()
    rename(train, 'main', 'trunk')
    train.repo.deleteArtifacts()
    await train.drain()
    expect([train.landed(), (await train.tick()).result.hold.code]).toEqual([['a'], 'tree-mismatch'])

    train.pulls.a.comment('/train unfreeze')
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('a landing that nobody has checked yet is still found', async () => {
    const train = await readyTrain({}, 'a', 'b')
    train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'race.md': ''})})
    await killLand(train, MERGE, 'after')
    rename(train, 'main', 'trunk')
    await train.drain()
    expect([train.landed(), freezes(train).length]).toEqual([['a'], 1])
  })

  test('the freeze of another base follows that base, and no other', async () => {
    const train = await startTrain()
    train.repo.commit('release/1', {'version.md': '1'})
    await train.tick({base: 'release/1', command: 'freeze'})
    rename(train, 'release/1', 'stable')
    await train.queue('a').drain()
    train.open('b', {base: 'stable'}).label('merge-train')
    expect([train.landed(), (await train.tick({base: 'stable'})).outputs.status]).toEqual([['a'], 'frozen'])
  })
})
