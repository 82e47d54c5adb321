import {spawnSync} from 'node:child_process'
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {read, suite} from './samples.js'

const executed = text => read(text).cases.flatMap(({id, status}) => (status === 'skipped' ? [] : [`${status} ${id}`]))
const point = (name, ok = 'ok', before = '') => `${before}${ok} - ${name}\n  ---\n  type: 'test'\n  ...\n`
const nodeTap = (...points) => `TAP version 13\n${points.join('')}1..${points.length}\n# suites 0\n`
const nodeXml = (passes, cases) => `<testsuites>${cases}<!-- pass ${passes} --></testsuites>`
const SKIPPED_CHILD = '    ok 1 - child # SKIP\n    1..1\n'
const goEvents = (...tests) =>
  [...tests.map(([Action, Test]) => ({Action, Package: 'a/b', Test})), {Action: 'pass', Package: 'a/b'}]
    .map(each => `${JSON.stringify(each)}\n`)
    .join('')

test.each([
  ['a test file', nodeTap(point('lib/a.test.js'), point('adds')), ['passed adds']],
  ['scripts of any name', nodeTap(point('check.js')), []],
  [
    'tests named after files',
    nodeTap(point('index.js'), point('reads a.test.js')),
    ['passed index.js', 'passed reads a.test.js']
  ],
  ['a file that fails', nodeTap(point('a.test.js', 'not ok')), ['failed a.test.js']],
  ['a file in the TAP of another runner', '1..1\nok 1 - a.test.js\n', ['passed a.test.js']],
  ['a parent of skips', nodeTap(point('parent', 'ok', SKIPPED_CHILD)), []],
  ['a parent of nothing', nodeTap(point('parent', 'ok', '    1..0\n')), []],
  ['a parent of skips that fails', nodeTap(point('parent', 'not ok', SKIPPED_CHILD)), ['failed parent']],
  [
    'a file in XML',
    nodeXml(2, '<testcase name="a.js" file="/r/a.js"/><testcase name="b.js" file="/r/c.js"/>'),
    ['passed b.js']
  ],
  ['an empty suite in XML', nodeXml(0, '<testcase name="cart"/>'), []],
  ['a nested case', suite('<testcase name="p"><testcase name="c"><skipped/></testcase></testcase>'), []],
  ['Go parents of skips', goEvents(['skip', 'TestA/b/c'], ['pass', 'TestA/b'], ['pass', 'TestA']), []],
  [
    'a Go parent of one that ran',
    goEvents(['skip', 'TestA/b'], ['pass', 'TestA/c'], ['pass', 'TestA']),
    ['passed a/b.TestA/c', 'passed a/b.TestA']
  ],
  ['a Go parent in XML', suite('<testcase name="TestA"/><testcase name="TestA/b"><skipped/></testcase>'), []]
])('%s', (_, text, expected) => {
  expect(read(text).verdict).not.toBe('unreadable')
  expect(executed(text)).toEqual(expected)
})

test.each(['tap', 'junit'])("this Node's %s report of a file without tests is empty", reporter => {
  const cwd = mkdtempSync(join(tmpdir(), 'merge-train-test-'))
  try {
    writeFileSync(join(cwd, 'a.test.js'), '// No tests.\n')
    const {stdout} = spawnSync(process.execPath, ['--test', `--test-reporter=${reporter}`], {cwd, encoding: 'utf8'})
    expect(read(stdout)).toMatchObject({verdict: 'empty', cases: [{status: 'skipped'}]})
  } finally {
    rmSync(cwd, {recursive: true})
  }
})

test('a module that pytest skips at collection counts as skipped', () => {
  const collectors = [{nodeid: 'test_db.py', outcome: 'skipped', result: []}]
  const report = read(JSON.stringify({created: 1, exitcode: 5, root: '/r', summary: {total: 0}, collectors, tests: []}))
  expect(report).toMatchObject({verdict: 'empty', cases: [{id: 'test_db.py', status: 'skipped'}]})
})
