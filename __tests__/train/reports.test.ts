import {describe, expect, test} from '@jest/globals'
import fc from 'fast-check'
import {summaryOf} from '../../src/cli/run-summary.js'
import {resultOf} from '../../src/local/result.js'
import {gateCell} from '../../src/messages/gates.js'
import {policyFrom} from '../../src/policy/parse.js'
import {readReport} from '../../src/records/index.js'
import {caseId, evidenceOf} from '../../src/train/evidence.js'
import {parseWorkflow} from '../../src/workflow/parse.js'
import {Uploaders} from '../../src/workflow/uploaders.js'

const gateWith = (keys = {}) => policyFrom({gates: {test: {command: 'make', records: '*', ...keys}}}).gates[0]
const read = text => readReport('r', Buffer.from(text))
/** From words such as `fail:a`. */
const report = (...tests) =>
  read(JSON.stringify({tests: tests.map(each => ({status: each.slice(0, 4), id: each.slice(5)}))}))
const judge = (keys, exitCode, ...reports) => evidenceOf(gateWith(keys), {kind: 'exit', exitCode, reports})
const ids = ({cases}) => cases.map(({id}) => id)

describe('quarantine', () => {
  const keys = {quarantine: 'old*'}
  test('lifts only its own veto', () => {
    expect(judge(keys, 0, report('fail:old'))).toMatchObject({state: 'green', quarantined: ['old']})
    expect(ids(judge(keys, 0, report('fail:old', 'fail:new')))).toEqual(['new'])
  })

  test('overrules no red job, which is then blamed by its own name', () => {
    expect(judge(keys, 1, report('fail:old'))).toMatchObject({state: 'red', cases: [{id: 'test', job: 'test'}]})
  })

  test('excuses no failure outside a test', () => {
    expect(judge({quarantine: '*'}, 0, read('1..2\nok 1 - a\nBail out!\n')).state).toBe('red')
  })

  test('does not make a run that stopped early whole', () => {
    const stopped = read('<testsuite><testcase name="old"><failure/></testcase><testcase/></testsuite>')
    expect(judge(keys, 0, stopped)).toMatchObject({state: 'incomplete', gap: {code: 'record-damaged'}})
  })

  test('takes a long id as it is shown', () => {
    const id = 'x'.repeat(400)
    expect(judge({quarantine: caseId(id)}, 0, report(`fail:${id}`)).state).toBe('green')
  })
})

describe('retries-in-report', () => {
  const keys = {'retries-in-report': true}
  test.each([
    [['fail:a', 'fail:a', 'pass:a'], 'green'],
    [['pass:a', 'fail:a'], 'red'],
    [['fail:a', 'pass:a', 'fail:a'], 'red'],
    [['fail:a', 'skip:a'], 'red'],
    [['fail:a', 'pass:b'], 'red']
  ])('%j is %s', (tests, state) => {
    expect(judge(keys, 0, report(...tests))).toMatchObject({state, flaky: state === 'green' ? ['a'] : []})
    expect(judge({}, 0, report(...tests)).hints?.[0].code).toBe(state === 'green' ? 'unmarked-retries' : undefined)
  })

  test('a pass in another report, or under a red job, clears nothing', () => {
    expect(judge(keys, 0, report('fail:a'), report('pass:a')).state).toBe('red')
    expect(judge(keys, 1, report('fail:a', 'pass:a')).state).toBe('red')
  })
})

test.each([{quarantine: 'a'}, {'retries-in-report': true}])('%j needs reports', keys => {
  expect(() => gateWith({...keys, records: []})).toThrow(/has no test reports/)
})

test('long ids stay distinct and whole, from the report to the comment', () => {
  const lengths = fc.constantFrom(0, 1, 60, 149, 250, 299, 499, 4100)
  const property = fc.property(fc.constantFrom('x', '😀'), lengths, lengths, (unit, before, after) => {
    const tests = ['1', '2'].map(mark => `fail:t${unit.repeat(before)}${mark}${unit.repeat(after)}`)
    const cases = ids(judge({}, 1, report(...tests)))
    expect(cases).toHaveLength(2)
    for (const id of cases) expect([...id].length).toBeLessThanOrEqual(300)
    const shown = cases.map(id => gateCell({name: 'test', state: 'red', cases: [id]}))
    expect(shown[0]).not.toBe(shown[1])
    expect([...cases, ...shown].join()).not.toMatch(/[\p{Cs}\uFFFD]/u)
  })
  fc.assert(property, {seed: 1, numRuns: 100})
})

test('a failed job without tests is kept however many tests fail', () => {
  const many = {...report(...Array.from({length: 99}, (_, index) => `fail:a${index}`)), jobs: ['unit']}
  const jobs = ['unit', 'lint'].map(name => ({name, outcome: 'failure'}))
  const {cases} = evidenceOf(gateWith(), {kind: 'jobs', jobs, reports: [many]})
  expect([cases.length, cases.flatMap(({job}) => job ?? [])]).toEqual([50, ['lint']])
})

test('the summary of a local run names excused tests and hints', () => {
  const {hints} = judge({}, 0, report('fail:x', 'pass:x'))
  const requests = [
    {id: 'a', head: '1'},
    {id: 'b', head: '2', exit: {reason: {code: 'culprit'}, cases: ['x'], hints}}
  ]
  const journal = {base: 'main', askedAtMs: 0, requests, landed: []}
  const state = {landed: [{id: 'a', head: '1', atMs: 1, quarantined: ['old']}], flakes: []}
  const summary = summaryOf(resultOf({journal, state, notes: [], notRun: []}))
  expect(summary).toContain('old (failed in quarantine)')
  expect(summary).toContain('set "retries-in-report: true"')
})

describe('the job that uploaded an artifact', () => {
  const upload = (name, more = {}) => ({steps: [{uses: 'actions/upload-artifact@v7', with: {name, ...more}}]})
  const uploaders = (jobs, names = Object.keys(jobs)) =>
    new Uploaders(parseWorkflow('ci.yml', JSON.stringify({jobs})), names)
  const legs = ['t (3)', 't (3.1)']
  test.each([
    ['a step, before a name', {a: upload('b'), b: {}}, 'b', ['a']],
    ['a step without a name', {a: upload(undefined), b: {}}, 'artifact', ['a']],
    ['a file that is not zipped', {a: upload('x', {archive: false, path: 'out/*.xml'}), b: {}}, 'r.xml', ['a']],
    ['a literal name, before a template', {a: upload('r-1'), b: upload('r-${{ env.N }}')}, 'r-1', ['a']],
    ['unless that overwrites', {a: upload('r'), b: upload('${{ env.N }}', {overwrite: true})}, 'r', ['a', 'b']],
    ['either of two templates', {a: upload('r-${{ env.N }}'), b: upload('r-${{ env.N }}')}, 'r-1', ['a', 'b']],
    ['a template, or a job with no step', {a: upload('r-${{ env.N }}'), b: {}}, 'r-b', ['a', 'b']],
    ['a matrix leg', {t: upload('r-${{ matrix.v }}-${{ github.run_attempt }}')}, 'r-3-1', ['t (3)'], legs],
    ['a name', {unit: {}, db: {}}, 'junit_DB.xml', ['db']],
    ['a key', {q: {name: 'Old tests'}, db: {}}, 'junit-q', ['Old tests'], ['Old tests', 'db']],
    ['a called job', {ci: {uses: './x.yml'}}, 'junit-db', ['ci / db'], ['ci / db', 'ci / unit']],
    ['not part of a word', {unit: {}, db: {}}, 'junit', []],
    ['not two names', {unit: {}, db: {}}, 'unit-db', []]
  ])('%s', (...[, jobs, artifact, expected, names]) => {
    expect(uploaders(jobs, names).ofArtifact(artifact)).toEqual(expected)
  })

  test('a pattern is meant for a job only if it can match no other upload', () => {
    const both = uploaders({a: upload('x-old-${{ matrix.v }}'), b: upload('x-new'), c: upload('x-${{ matrix.v }}-z')})
    expect(both.ofPattern('x-*-z')).toContain('c')
    expect(both.ofPattern('x-*')).toEqual([])
    expect(uploaders({a: upload('x-${{ matrix.v }}'), b: upload('x-new')}).ofPattern('x-*')).toEqual(['a', 'b'])
    expect(uploaders({a: upload('x-${{ matrix.v }}'), b: upload('y')}).ofPattern('x-*')).toEqual(['a'])
  })
})
