/**
 * How each test runner lists its failed tests on the console. A reader takes the runner's own summary where there is
 * one, which leaves out tests that passed on a retry, and it never takes a message or the values of parameters.
 */

type Lines = readonly string[]
type Reader = (lines: Lines) => Iterable<string>

const OUTSIDE_TESTS = '(outside any test)'

/** The matches of `item` in the lines after one that matches `start`, up to one that matches `end`. */
function* listed(lines: Lines, start: RegExp, item: RegExp, end: RegExp): Iterable<string[]> {
  let isInside = false
  for (const line of lines) {
    const match = isInside && item.exec(line)
    if (match) yield match.slice(1)
    else isInside = start.test(line) || (isInside && !end.test(line))
  }
}

/** The matches of `item` in the lines that directly follow one that matches `before`. */
function* following(lines: Lines, before: RegExp, item: RegExp): Iterable<string[]> {
  for (let at = 1; at < lines.length; at++) {
    const match = before.test(lines[at - 1] ?? '') && item.exec(lines[at] ?? '')
    if (match) yield match.slice(1)
  }
}

function* jest(lines: Lines): Iterable<string> {
  let file: string | undefined
  for (const line of lines) {
    if (/^ ?FAIL |^(?:::group::)?Errors thrown in /.test(line))
      file = line.split(' ').findLast(word => /\.[cm]?[jt]sx?$/.test(word))
    else if (/^ ?PASS |^Test Suites: /.test(line)) file = undefined
    const title = file && /^ {2}● (?!Console$|Cannot log after)(\S.*)/.exec(line)?.[1]
    if (title === 'Test suite failed to run') yield `${file} ${OUTSIDE_TESTS}`
    else if (title) yield `${file} > ${title.replaceAll(' › ', ' > ')}`
  }
}

function* vitest(lines: Lines): Iterable<string> {
  for (const [text = ''] of listed(lines, /^⎯+ Failed (?:Tests|Suites) \d/, /^ FAIL +(\S.*)/, /^ Test Files /)) {
    // A project's name has bars around it only where there is no colour.
    const name = text.replace(/^\|([^|]+)\|/, '$1')
    yield name.includes(' > ') ? name : `${name.split(' [ ')[0]} ${OUTSIDE_TESTS}`
  }
}

/** Each level of a title has its own line, two spaces further in, and the last ends with a colon. */
function* mocha(lines: Lines): Iterable<string> {
  let [next, count] = [1, 0]
  for (const [at, line] of lines.entries()) {
    const failing = /^ {2}(\d+) failing$/.exec(line)
    if (failing) [next, count] = [1, Number(failing[1])]
    if (next > count || !line.startsWith(`  ${next}) `)) continue
    const titles = [line.slice(`  ${next++}) `.length)]
    const indentOf = (level: number): number | undefined => lines[at + level]?.search(/\S/)
    while (indentOf(titles.length) === 5 + 2 * titles.length) titles.push(lines[at + titles.length]?.trim() ?? '')
    const title = titles.join(' > ')
    if (title.endsWith(':')) yield title.slice(0, -1)
  }
}

/** A parent is reported after its subtests, and fails with them. Only its two innermost parents are part of a name. */
function* tap(lines: Lines): Iterable<string> {
  const open: {indent: number; name: string}[] = []
  let explainedAbove = 0
  for (const line of lines) {
    const [, spaces, kind, text = ''] = /^( *)(# Subtest:|(?:not )?ok \d+)(?: -)? (.+)/.exec(line) ?? []
    if (spaces === undefined) continue
    const indent = spaces.length
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop()
    const [name = '', directive = ''] = text.split(' # ')
    const isFailure = kind?.startsWith('not') && !/^(?:todo|skip)/i.test(directive)
    if (kind === '# Subtest:') open.push({indent, name})
    if (isFailure && indent >= explainedAbove)
      yield [...open.slice(-2).map(parent => parent.name), name].join(' > ').replaceAll('\\#', '#')
    explainedAbove = isFailure ? indent : Math.min(explainedAbove, indent)
  }
}

function* nodeSpec(lines: Lines): Iterable<string> {
  for (const [name = ''] of listed(lines, /^✖ failing tests:$/, /^✖ (.+) \([\d.]+ms\)$/, /^ℹ tests /)) yield name
}

function* playwright(lines: Lines): Iterable<string> {
  for (const [text = ''] of listed(lines, /^ {2}\d+ failed$/, /^ {4}(\S[^─]*)/, /^/))
    if (text.includes(' › ')) yield text.replace(/:\d+:\d+ › /, ' > ').replaceAll(' › ', ' > ')
}

function* jasmine(lines: Lines): Iterable<string> {
  for (const [name = ''] of listed(lines, /^Failures:$/, /^\d+\) (.+)/, /^\S/)) yield name
}

function* pytest(lines: Lines): Iterable<string> {
  const item = /^(?:FAILED|ERROR) ([\w./\\-]+\.\w+)(::[\w:.-]+)?(?:[ []|$)/
  for (const [file, test] of listed(lines, /^=+ short test summary info =/, item, /^=+ \d+ \w+.* in \d/))
    yield `${file}${test ?? ` ${OUTSIDE_TESTS}`}`
}

/** Since Python 3.11 the part in brackets ends with the method too. */
function* unittest(lines: Lines): Iterable<string> {
  for (const [method, owner] of following(lines, /^={70}$/, /^(?:FAIL|ERROR): ([\w.]+) \(([\w.]+)\)/))
    yield owner?.endsWith(`.${method}`) ? owner : `${owner}.${method}`
}

/** A package is named after its tests, and a failed subtest directly after its parent. */
function* go(lines: Lines): Iterable<string> {
  let tests: string[] = []
  let hasTimedOut = false
  for (const line of lines) {
    hasTimedOut = line === '\trunning tests:' || (hasTimedOut && line.startsWith('\t\t'))
    const test = (hasTimedOut ? /^\t\t(\S+) \(\d/ : /^ *--- FAIL: (\S+) \(\d/).exec(line)?.[1]
    if (test?.startsWith(`${tests.at(-1)}/`)) tests.pop()
    if (test) tests.push(test)
    const owner = /^FAIL\t(\S+)\t/.exec(line)?.[1]
    if (!owner) continue
    yield* tests.map(name => `${owner}.${name}`)
    tests = []
  }
  yield* tests
}

/** A parent follows its failed subtests. A test that was run again is listed once for each failure. */
function* gotestsum(lines: Lines): Iterable<string> {
  let last = ''
  for (const [owner, test] of listed(lines, /^=== Failed$/, /^=== FAIL: (\S+) (\S+) \(/, /^DONE /)) {
    const name = `${owner}.${test}`
    if (!last.startsWith(`${name}/`)) yield name
    last = name
  }
}

/** A test in a doc comment is named with its line, which other changes move. */
function* cargo(lines: Lines): Iterable<string> {
  for (const [name = ''] of listed(lines, /^failures:$/, /^ {4}(\S+$|\S+ - .*\(line \d+\))/, /^/))
    yield name.replace(/ \(line \d+\)$/, '')
}

function* nextest(lines: Lines): Iterable<string> {
  const item = /^ *(?:TRY \d+ )?(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+) \[[^\]]*\] (?:\([^)]*\) )?(\S+ \S+)$/
  for (const [name = ''] of listed(lines, /^ *Summary \[/, item, /^error: /)) yield name
}

function* rspec(lines: Lines): Iterable<string> {
  const item = /^rspec '?(?:\.\/)?([^\s:[]+)[:[]\S* # (.+)/
  for (const [file, title] of listed(lines, /^Failed examples:$/, item, /^\S/)) yield `${file} > ${title}`
}

/** A spec's tests are numbered in the order of the file, which other changes move. */
function* minitest(lines: Lines): Iterable<string> {
  for (const [owner, test = ''] of following(lines, /^(?: *\d+\) )?(?:Failure|Error):$/, /^(\S.*?)#(test_.*)/))
    yield `${owner}#${(test.split(' [')[0] ?? '').replace(/:$/, '').replace(/^test_\d{4}_/, '')}`
}

function* surefire(lines: Lines): Iterable<string> {
  const item = /^\[ERROR\] {3}(?:Run \d+: )?([\w$]+[.>][\w$.>]+)/
  for (const [name = ''] of listed(lines, /^\[ERROR\] (?:Failures|Errors):$/, item, /^\[\w+\] (?:Tests run|Flakes):/))
    yield name
}

/** What follows a method's brackets describes its parameters. */
function* gradle(lines: Lines): Iterable<string> {
  for (const line of lines)
    if (line.endsWith(' FAILED') && /^[\w$][^>]* > /.test(line))
      yield line.slice(0, -' FAILED'.length).replace(/(?<=\)) > .*|(?: > )?\[.*/, '')
}

function* vstest(lines: Lines): Iterable<string> {
  for (const [at, line] of lines.entries()) {
    const name = lines[at + 1] === '  Error Message:' && /^ {2}Failed ([^([]+)/.exec(line)?.[1]
    if (name) yield name
  }
}

function* phpunit(lines: Lines): Iterable<string> {
  const start = /^There (?:was|were) \d+ (?:error|failure)s?:$/
  for (const [name = ''] of listed(
    lines,
    start,
    /^\d+\) ([\w\\]+::\w+)/,
    /^There (?:was|were) \d|^\d+ tests? |^Tests: /
  ))
    yield name
}

function* ctest(lines: Lines): Iterable<string> {
  for (const [name = ''] of listed(lines, /^The following tests FAILED:$/, /^\s+\d+ - (.+?) \([A-Z][\w ]{0,40}\)/, /^/))
    yield name
}

function* googleTest(lines: Lines): Iterable<string> {
  const start = /^\[ {2}FAILED {2}\] \d+ tests?, listed below:$/
  for (const [name = ''] of listed(lines, start, /^\[ {2}FAILED {2}\] ([\w/]+\.[\w/]+)/, /^/)) yield name
}

export const RUNNERS: readonly Reader[] = [
  ...[jest, vitest, mocha, tap, nodeSpec, playwright, jasmine],
  ...[pytest, unittest, go, gotestsum, cargo, nextest, rspec, minitest],
  ...[surefire, gradle, vstest, phpunit, ctest, googleTest]
]
