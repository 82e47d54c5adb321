import {describe, expect, test} from '@jest/globals'
import {event, json, lines, read, rows, SAMPLES, suite} from './samples.js'

const OUTSIDE = 'failed (outside any test)'
const PASS = '<testcase name="a"/>'
const one = (body, attributes = '') => suite(`<testcase name="a" ${attributes}>${body}</testcase>`)

test.each(SAMPLES)('reads $format', ({format, text, failed}) => {
  const report = read(text)
  expect(report).toMatchObject({format, verdict: 'red'})
  expect(report.cases.map(({status}) => status).sort()).toEqual(['failed', 'passed', 'skipped'])
  expect(report.cases).toContainEqual({id: failed, status: 'failed', message: expect.stringContaining('off by one')})
})

describe('JUnit XML', () => {
  test.each([
    ['a bare failure', one('<failure/>'), ['failed a']],
    ['an error', one('<error/>'), ['failed a']],
    ['several failures, once', one('<failure/><failure/><error/>'), ['failed a']],
    ['a failure beside a skip', one('<skipped/><failure/>'), ['failed a']],
    ['a failure in the status alone', one('', 'status="failed"'), ['failed a']],
    ['a failing todo', one('<skipped type="todo"/><failure/>'), ['skipped a']],
    ['a test that may fail', one('<skipped message="tagged with !mayfail"/><failure/>'), ['skipped a']],
    ['a disabled test', one('', 'status="notrun"'), ['skipped a']],
    ['a missing program', one('<skipped message="Unable to find executable"/>', 'status="notrun"'), ['failed a']],
    ['retries that never passed', one('<rerunFailure/>'), ['failed a']],
    ['a failure beside a retry', one('<flakyFailure/><failure/>'), ['failed a']],
    ['counted retries', suite('<testcase name="a"><flakyError/></testcase>', 'errors="1"'), ['flaky a']],
    ['an unmarked retry', suite(`<testcase name="a"><failure/></testcase>${PASS}`), ['failed a', 'passed a']],
    ['an error on the suite', suite('<error/>', 'errors="1"'), ['failed shop (outside any test)']],
    ['a header that no case explains', suite(PASS, 'errors="1"'), ['passed a', 'failed shop (outside any test)']],
    ['nesting under a clean header', suite(suite(one('<failure/>')), 'failures="0"'), ['failed a']],
    ['the closing comment of node:test', `<testsuites>${PASS}<!-- fail 1 --></testsuites>`, ['passed a', OUTSIDE]],
    ['a todo written as a pass', suite('<testcase name="a" time="0"/>', 'tests="0"'), ['skipped a']],
    ['markup in CDATA', one('<system-out><![CDATA[</system-out><failure/>]]></system-out>'), ['passed a']],
    ['markup in a comment', one('<!-- <failure/> -->'), ['passed a']],
    ['a comment that opens output', one('<!-- <system-out> --><failure/><system-out>x</system-out>'), ['failed a']],
    ['a tag end in a name', suite(`<testcase name='br/>'><failure/></testcase>`), ['failed br/>']],
    ['references, once', suite('<testcase name="&#233;&#x1F680;&amp;lt;"/>'), ['passed é🚀&lt;']],
    ['a name like a number', suite('<testcase name="007"/>'), ['passed 007']],
    ['thousands of entities', one(`<failure>${'&quot;'.repeat(5000)}</failure>`), ['failed a']],
    ['control characters in output', one('<system-out>\x1b[31m\0</system-out>'), ['passed a']]
  ])('%s', (_, text, expected) => expect(rows(read(text))).toEqual(expected))
})

describe('JSON', () => {
  const jest = (file, more = {}) => ({testResults: [{name: 'a.js', assertionResults: [], ...file}], ...more})
  const passed = more => ({assertionResults: [{fullName: 'a', status: 'passed', ...more}]})
  const playwright = test => ({config: {}, suites: [{specs: [{title: 'a', tests: [test]}]}]})
  const pytest = (exitcode, more = {}) => ({exitcode, summary: {}, tests: [{nodeid: 'a', outcome: 'passed'}], ...more})

  test.each([
    ['list: an unknown status', {tests: [{id: 'a', status: 'ok'}, {id: 'b'}]}, ['failed a', 'failed b']],
    ['Jest: a file that did not load', jest({status: 'failed'}), ['failed a.js (outside any test)']],
    ['Jest: a retry', jest(passed({invocations: 2})), ['flaky a.js > a']],
    ['Vitest: a retry', jest(passed({failureMessages: ['once']})), ['flaky a.js > a']],
    ['Jest: no success', jest(passed({}), {success: false}), ['passed a.js > a', OUTSIDE]],
    ['Mocha: a retry', {stats: {}, passes: [{title: 'a', currentRetry: 1}], failures: []}, ['flaky a']],
    ['Mocha: a total alone', {stats: {failures: 1}, passes: [], failures: []}, [OUTSIDE]],
    ['CTRF: a retry', {results: {tests: [{name: 'a', status: 'passed', retries: 1}]}}, ['flaky a']],
    ['CTRF: other', {results: {tests: [{name: 'a', status: 'other'}]}}, ['failed a']],
    ['Playwright: a global error', {config: {}, suites: [], errors: [{message: 'x'}]}, [OUTSIDE]],
    ['Playwright: an expected failure', playwright({status: 'expected', expectedStatus: 'failed'}), ['skipped a']],
    ['Playwright: an unexpected pass', playwright({status: 'unexpected', results: [{status: 'passed'}]}), ['failed a']],
    ['Playwright: a retry', playwright({status: 'flaky'}), ['flaky a']],
    ['pytest: a failing exit code', pytest(1), ['passed a', OUTSIDE]],
    ['pytest: a collection error', pytest(2, {collectors: [{outcome: 'failed'}]}), ['passed a', OUTSIDE]],
    ['pytest: a retry', pytest(0, {tests: [{nodeid: 'a', outcome: 'rerun'}]}), ['flaky a']],
    ['RSpec: a suite hook', {examples: [], summary: {errors_outside_of_examples_count: 1}}, [OUTSIDE]]
  ])('%s', (_, report, expected) => expect(rows(read(json(report)))).toEqual(expected))

  test.each([
    ['Jest', jest(passed({}), {wasInterrupted: true})],
    ['Playwright', playwright({status: 'skipped', results: [{status: 'interrupted'}]})],
    ['pytest', pytest(2)]
  ])('an interrupted %s run proves nothing', (_, report) => expect(read(json(report)).verdict).toBe('unreadable'))
})

describe('line formats', () => {
  const build = JSON.stringify({ImportPath: 'shop [shop.test]', Action: 'build-fail'})
  const unbuilt = ['failed shop (outside any test)']
  const bun = (...body) => lines('a.test.ts:', ...body, 'Ran 1 test across 1 file.')

  test.each([
    ['Go: a failed package', lines(event('pass', 'A'), event('fail')), ['passed shop.A', ...unbuilt]],
    ['Go: a build failure', lines(build, event('fail', undefined, {FailedBuild: 'shop [shop.test]'})), unbuilt],
    ['Go: an older build failure', lines('# shop', 'FAIL\tshop [build failed]', event('skip')), unbuilt],
    ['Go: a repeat', lines(event('fail', 'A'), event('pass', 'A'), event('fail')), ['failed shop.A', 'passed shop.A']],
    [
      'Go: a hang',
      lines(event('run', 'A'), event('pause', 'A'), event('run', 'B'), event('fail')),
      ['skipped shop.A', 'failed shop.B']
    ],
    ['TAP: directives', lines('1..2', 'not ok 1 a # TODO', 'not ok 2 b \\# TODO'), ['skipped a', 'failed b # TODO']],
    ['TAP: bailing out', lines('1..9', 'ok 1 a', 'Bail out!'), ['passed a', OUTSIDE]],
    ['TAP: subtests', lines('    not ok 1 - b', '    1..1', 'not ok 1 - a', '1..1'), ['failed a > b']],
    ['TAP: a passed parent', lines('    not ok 1 - b', 'ok 1 - a', '1..1'), ['failed a > b']],
    [
      'TAP: a failed parent',
      lines('    ok 1 - b', 'not ok 1 - a', '1..1'),
      ['passed a > b', 'failed a (outside any test)']
    ],
    ['TAP: braces', lines('1..1', 'ok 1 - a # time=3ms {', '    ok 1 - b # time=1ms', '}'), ['passed a > b']],
    ['TAP: a quoted point', lines('ok 1 - a', '  ---', '  x: |', '    not ok 1', '  ...', '1..1'), ['passed a']],
    ['TAP: tape', lines('# sums', 'ok 1 equal', '1..1', '# pass  1'), ['passed sums > equal']],
    ['Bun: a retry', bun('(pass) a (attempt 2) [1.00ms]', ' 1 pass', ' 0 fail'), ['flaky a.test.ts > a']],
    ['Bun: colours', bun('\x1b[31m✗\x1b[0m a', ' 0 pass', ' 1 fail'), ['failed a.test.ts > a']],
    ['Bun: totals alone', bun('1 pass', '0 fail', '1 error'), ['passed (unlisted)', OUTSIDE]],
    [
      'Bun: a file that did not load',
      bun('# Unhandled error between tests', ' 0 pass', ' 1 fail'),
      ['failed a.test.ts (outside any test)']
    ]
  ])('%s', (_, text, expected) => expect(rows(read(text))).toEqual(expected))
})

test.each([
  ['TRX', '<TestRun><ResultSummary outcome="Aborted"/></TestRun>', [OUTSIDE]],
  [
    'NUnit',
    '<test-run><test-suite type="Assembly" name="a.dll" fullname="/b/a.dll" result="Failed"/></test-run>',
    ['failed a.dll (outside any test)']
  ],
  ['xUnit.net', '<assemblies><assembly><errors><error/></errors></assembly></assemblies>', [OUTSIDE]]
])('%s shows a failure outside its tests', (_, text, expected) => expect(rows(read(text))).toEqual(expected))

test.each([
  '<testsuites/>',
  one('<skipped/>'),
  '{"tests": []}',
  '{"success": false, "testResults": []}',
  '1..0 # SKIP\n',
  lines(event('start'), event('pass'))
])('a run of nothing is empty: %j', text => expect(read(text).verdict).toBe('empty'))
