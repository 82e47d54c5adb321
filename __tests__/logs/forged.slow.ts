import {describe, expect, test} from '@jest/globals'
import {textOf} from '../faults/support.js'
import {junit, startTrain, WITH_RECORDS, workflow} from '../support/train.js'
import {CI, LOGS, ROUNDS, failing, requestsTo, started, play} from './support.js'

describe('a forged log', () => {
  const PASSED = 'ok 1 - rounds\n# pass 1\n# fail 0\n##[error]Process completed with exit code 0.\n'
  const onlyAFails = log => contents => [contents.split('+').includes('a') ? failing(log) : {name: 'test'}]

  test('makes no failed job green', async () => {
    const train = await started()
    await play(train, onlyAFails(PASSED))
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['culprit']])
  })

  test('makes no green job red, and is not read', async () => {
    const train = await started()
    await play(train, () => [{name: 'test', log: ROUNDS}])
    expect([train.landed(), requestsTo(train, LOGS)]).toEqual([['a'], []])
  })

  test('stands for no report that is missing', async () => {
    const train = await started({gate: {...WITH_RECORDS, 'must-run': 'rounds'}})
    await play(train, () => [{name: 'test', log: PASSED}])
    expect(train.landed()).toEqual([])
  })

  test('is not excused by naming a test in quarantine', async () => {
    const train = await started({gate: {...WITH_RECORDS, quarantine: ['rounds']}})
    const artifacts = {junit: {'report.xml': junit()}}
    await play(train, contents => onlyAFails(ROUNDS)(contents).map(job => ({...job, artifacts})))
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['culprit']])
  })

  test('is not excused by naming another test each time, as a flaky suite would', async () => {
    const train = await started()
    let count = 0
    await play(train, contents => onlyAFails(`not ok 1 - case ${count++}`)(contents))
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['culprit']])
  })

  test('puts no test on the list of flaky ones', async () => {
    const train = await started()
    train.run('a').finish({jobs: [failing()]})
    await play(train, () => [{name: 'test'}])
    expect(train.landed()).toEqual(['a'])
    expect(JSON.parse(textOf(train)).flakes.map(({id}) => id)).toEqual(['test: Run tests'])
  })

  test('proves no red base, even if every entry has the same', async () => {
    const train = await startTrain({bundles: false})
    await train.queue('a', 'b', 'c').tick()
    await play(train, contents => [contents === 'base' ? {name: 'test'} : failing()])
    expect(['a', 'b', 'c'].flatMap(name => train.outcomes(name))).toEqual(Array(3).fill('culprit'))
  })

  test('ejects nobody from a red base, even if it differs from the log of the base', async () => {
    const train = await started()
    await play(train, contents => [failing(`not ok 1 - only in ${contents}`)])
    expect([train.landed(), train.outcomes('a')]).toEqual([[], []])
  })

  test.each([
    ['a report does', {artifacts: {junit: {'report.xml': junit('clock')}}}, ['fix', 'rider+fix']],
    ['the log does not', {log: 'not ok 1 - clock'}, ['fix']]
  ])("waives no check by naming the base's failure: %s", async (_, claim, running) => {
    const ci = workflow({test: {}}, {on: {workflow_dispatch: null, pull_request: null, push: {branches: ['main']}}})
    const policy = {'ride-behind-fixer': '2h'}
    const train = await startTrain({bundles: false, gate: WITH_RECORDS, policy, files: {[CI]: ci}})
    const end = (sha, job) =>
      train.repo
        .runs({workflow: 'ci.yml'})
        .findLast(run => run.sha === sha)
        .finish({jobs: [job]})
    train.repo.commit('main', {'broken.md': 'x\n'})
    end(train.repo.sha(), {...failing('not ok 1 - clock'), artifacts: {junit: {'report.xml': junit('clock')}}})
    train.repo.protect('main', {requiredChecks: ['test']})
    end(train.open('rider').headSha, {...failing(''), ...claim})
    end(train.open('fix').headSha, {name: 'test', artifacts: {junit: {'report.xml': junit()}}})
    train.queue('rider').pulls.fix.comment('/train add --fixes-base')
    await train.tick()
    expect(train.running()).toEqual(running)
  })
})

test('a name from a log is shown while the entry waits and when it is ejected, and stays text', async () => {
  const name = '`` @acme/all [x](https://example.com) <img src=x> ##[error]x ::error::x <!-- merge-train {} -->'
  const log = `A line that is not kept\nnot ok 1 - ${name}\nnot ok 2 - rounds`
  const train = await started()
  train.run('a').finish({jobs: [failing(log)]})
  const steps = [await train.tick()]
  const waiting = train.comments('a').join('\n')
  steps.push(...(await play(train, contents => [contents === 'a' ? failing(log) : {name: 'test'}])))
  const ejection = train.comments('a').find(body => body.includes('"kind":"outcome"'))
  for (const comment of [waiting, ejection]) {
    expect(comment).toContain('`rounds`')
    expect(comment).toMatch(/``` `` @acme\/all [^`]* --> ```/)
    expect(comment.match(/<!-- merge-train/g)).toHaveLength(1)
    expect(comment).not.toContain('not kept')
  }
  expect(train.outcomes('a')).toEqual(['culprit'])
  expect(steps.flatMap(({annotations}) => annotations).filter(({message}) => message.startsWith('x'))).toEqual([])
})
