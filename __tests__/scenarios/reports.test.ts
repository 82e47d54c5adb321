import {describe, expect, test} from '@jest/globals'
import {junit, startTrain, workflow} from '../support/train.js'

const EMPTY = '<testsuite tests="0"/>'
const RETRIED = '<testsuite><testcase name="login"><failure/></testcase><testcase name="login"/></testsuite>'
const uploading = name => ({steps: [{run: 'true'}, {uses: 'actions/upload-artifact@v7', with: {name, path: 'r.xml'}}]})
const job = (name, conclusion, artifact?, report = junit()) => ({
  name,
  conclusion,
  artifacts: artifact ? {[artifact]: {'r.xml': report}} : {}
})

async function start(gate, jobs = {test: {}}) {
  const files = {'.github/workflows/ci.yml': workflow(jobs)}
  return startTrain({gate: {artifacts: '*', ...gate}, files})
}

/** Ends the run of `a`, and returns what the train made of it. */
async function judge(train, jobs) {
  train.queue('a')
  await train.tick()
  train.run('a').finish({jobs})
  const event = (await train.tick()).result.events.find(({type}) => type === 'finished')
  return [event.outcome, event.detail ?? event.cases.join(', ')].filter(Boolean).join(' ')
}

async function play(train, jobsFor, rounds = 6) {
  train.queue('a')
  for (let round = 0; round < rounds; round++) {
    for (const run of train.gateRuns('active')) run.finish({jobs: jobsFor(train.contents(run.sha), run)})
    await train.tick()
  }
  return train.comments('a').join('\n')
}

describe('the report of a may-fail job', () => {
  const JOBS = {unit: {}, shaky: uploading('extra')}
  const unit = job('unit', 'success', 'junit-unit')
  test.each([
    ['does not veto, tied by name', {}, [unit, job('shaky', 'failure', 'junit-shaky', junit('x'))], /^green/],
    ['does not veto, tied by its step', {}, [unit, job('shaky', 'failure', 'extra', junit('x'))], /^green/],
    ['may be damaged', {}, [unit, job('shaky', 'failure', 'extra', junit().slice(0, 20))], /^green/],
    ['may be named, and missing', {artifacts: ['junit-unit', 'extra']}, [unit, job('shaky', 'failure')], /^green/],
    [
      'supplies no executed test',
      {},
      [job('unit', 'success', 'junit-unit', EMPTY), job('shaky', 'success', 'extra')],
      /^incomplete record-empty/
    ],
    [
      'supplies no test that must run',
      {'must-run': 'ok'},
      [job('unit', 'success', 'junit-unit', junit().replace('ok', 'other')), job('shaky', 'success', 'extra')],
      /^incomplete test-missing/
    ],
    [
      'does not fill a pattern that it shares',
      {artifacts: ['junit-unit', 'db-*']},
      [unit, job('shaky', 'success', 'db-shaky')],
      /^incomplete record-missing: db-\*/
    ]
  ])('%s', async (_, gate, jobs, expected) => {
    expect(await judge(await start({'may-fail': 'shaky', ...gate}, JOBS), jobs)).toMatch(expected)
  })

  test('counts if it cannot be tied, and the pull request is told how to narrow it', async () => {
    const train = await start({'may-fail': 'shaky'}, JOBS)
    expect(await judge(train, [unit, job('shaky', 'failure', 'results', junit('x'))])).toBe('red x')
    expect(train.comments('a').join()).toMatch(/`results` counts.*narrow `artifacts`/)
  })

  test('is tied by the workflow that ran, in which a pull request may have moved the upload', async () => {
    const train = await start({'may-fail': 'shaky'}, JOBS)
    train.open('a', {
      files: {'a.txt': 'a', '.github/workflows/ci.yml': workflow({unit: uploading('extra'), shaky: {}})}
    })
    expect(await judge(train, [job('unit', 'success', 'extra', junit('x')), job('shaky', 'success')])).toBe('red x')
  })

  test('holds the train with advice if it is the only report', async () => {
    const train = await start({'may-fail': 'shaky', artifacts: 'extra'}, JOBS)
    const said = await play(train, () => [job('unit', 'success'), job('shaky', 'success', 'extra')])
    expect([train.landed(), train.outcomes('a')]).toEqual([[], []])
    expect(said).toMatch(/`extra` does not count.*remove `artifacts`/)
  })
})

test.each([
  ['ran nothing', job('db', 'success', 'db', EMPTY), 'incomplete record-empty: db'],
  ['was skipped', job('db', 'skipped'), 'incomplete record-missing: db']
])('a pattern whose job %s is not green, and the pull request is told what to do', async (_, db, expected) => {
  const train = await start({artifacts: ['unit', 'db'], 'may-skip': 'db'}, {unit: {}, db: {}})
  expect(await judge(train, [job('unit', 'success', 'unit'), db])).toBe(expected)
  expect(train.comments('a').join()).toContain('If `db` need not')
})

describe('excused failures', () => {
  test.each([
    [{quarantine: 'old*'}, junit('old importer'), 'Failed in quarantine, which does not count: `old importer`'],
    [{'retries-in-report': true}, RETRIED, 'passed on a retry: `login`']
  ])('%j lands a green job, and says so on the pull request', async (gate, report, expected) => {
    const train = await start(gate)
    expect(await judge(train, [job('test', 'success', 'junit', report)])).toBe('green')
    expect(train.landed()).toEqual(['a'])
    expect(train.comments('a').join()).toContain(expected)
  })

  test('an ejection for what looks like retries names the key', async () => {
    const train = await start({})
    await play(train, contents => [job('test', 'success', 'junit', contents === 'a' ? RETRIED : junit())])
    expect(train.outcomes('a')).toEqual(['culprit'])
    expect(train.comments('a').at(-1)).toContain('`retries-in-report: true`')
  })

  test('a quarantined failure in a job that a rerun carries over costs no new run', async () => {
    const train = await start({quarantine: 'old'}, {unit: {}, db: {}})
    const db = job('db', 'success', 'db', junit('old'))
    await play(train, (contents, run) => {
      if (run.attempt > 1) return [job('unit', 'success', 'unit')]
      return [contents === 'a' ? job('unit', 'failure', 'unit', junit('x')) : job('unit', 'success', 'unit'), db]
    })
    expect(train.landed()).toEqual(['a'])
    expect(train.gateRuns().filter(run => train.contents(run.sha) === 'a')).toHaveLength(1)
  })
})

test('a failed job without tests stays among the cases, and a summary job does not', async () => {
  const train = await start({}, {unit: {}, lint: {}, done: {needs: ['unit', 'lint'], if: 'always()'}})
  const jobs = [job('unit', 'failure', 'junit-unit', junit('x')), job('lint', 'failure'), job('done', 'failure')]
  expect(await judge(train, jobs)).toBe('red x, lint: Run tests')
})
