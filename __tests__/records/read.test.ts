import {describe, expect, test} from '@jest/globals'
import fc from 'fast-check'
import {XMLValidator} from 'fast-xml-parser'
import {LIMITS, readReport} from '../../src/records/index.js'
import {event, GREEN, json, lines, read, RED, rows, SAMPLES, suite} from './samples.js'

const SEED = 20_240_229
const BOM = '\uFEFF'

describe.each(SAMPLES)('$format', ({text}) => {
  test('reads the same however it was saved', () => {
    const saved = [
      Buffer.from(BOM + text),
      Buffer.from(text.replaceAll('\n', '\r\n')),
      Buffer.from(`\n\n${text}\n\n`),
      Buffer.from(BOM + text, 'utf16le'),
      Buffer.from(BOM + text, 'utf16le').swap16(),
      Buffer.from(text, 'utf16le'),
      Buffer.from(text, 'latin1')
    ]
    for (const bytes of saved) expect(readReport('report', bytes)).toEqual(read(text))
  })

  test('cut at any byte, is red or unreadable, and is never passed over', () => {
    const bytes = Buffer.from(text)
    const cuts = Array.from(bytes, (_, end) => readReport(`cut at ${end}`, bytes.subarray(0, end)))
    expect(cuts.filter(({verdict, foreign}) => foreign || !['red', 'unreadable'].includes(verdict))).toEqual([])
  })
})

describe('properties', () => {
  const escape = name => name.replace(/[&<"]/g, character => `&#${character.charCodeAt(0)};`)
  const writers = [
    tests => suite(tests.map(t => `<testcase name="${escape(t.id)}">${t.ok ? '' : '<error/>'}</testcase>`).join('')),
    tests => json({tests: tests.map(t => ({id: t.id, status: t.ok ? 'pass' : 'fail'}))}),
    tests => lines(...tests.map(t => event(t.ok ? 'pass' : 'fail', t.id)), event('fail')),
    ...[plan => [plan, ''], plan => ['', plan]].map(place => tests => {
      const [before, after] = place(`1..${tests.length}`)
      const points = tests.map((t, n) => `${t.ok ? '' : 'not '}ok ${n + 1} - ${t.id.replace(/[\\#]/g, '\\$&')}`)
      return lines(before, ...points, after)
    })
  ]

  test('no cut of a red report is green', () => {
    const passes = fc.array(fc.record({id: fc.string().map(name => `t${name}`), ok: fc.constant(true)}), {
      maxLength: 12
    })
    const property = fc.property(fc.constantFrom(...writers), passes, fc.nat(), (write, tests, place) => {
      const bytes = Buffer.from(write(tests.toSpliced(place % (tests.length + 1), 0, {id: 'bad', ok: false})))
      expect(readReport('report', bytes).verdict).toBe('red')
      const verdicts = Array.from(bytes, (_, end) => readReport('report', bytes.subarray(0, end)).verdict)
      expect(verdicts).not.toContain('green')
    })
    fc.assert(property, {seed: SEED, numRuns: 40})
  })

  // A reader's own crash is caught and reported too, so this looks for the engine's words in the problem.
  function expectNoCrash(report) {
    expect(report.problem ?? '').not.toMatch(
      /Cannot (read|destructure|convert)|is not (a function|iterable)|call stack/
    )
    expect(report.problem !== undefined).toBe(report.verdict === 'unreadable')
  }

  test('no damage crashes a reader', () => {
    const edit = fc.tuple(fc.nat(), fc.nat(20), fc.oneof(fc.string({unit: 'binary'}), fc.constantFrom(...'<>"{}[]\n&')))
    const property = fc.property(fc.constantFrom(...SAMPLES), fc.array(edit, {maxLength: 3}), ({text}, edits) => {
      for (const [at, length, insert] of edits) {
        text = text.slice(0, at % text.length) + insert + text.slice((at % text.length) + length)
      }
      expectNoCrash(read(text))
    })
    fc.assert(property, {seed: SEED, numRuns: 2000})
  })

  test("XML whose structure the parser's own validator rejects is unreadable", () => {
    const reports = SAMPLES.filter(({text}) => text.startsWith('<'))
    const property = fc.property(fc.constantFrom(...reports), fc.nat(), fc.nat(60), ({text}, place, length) => {
      // A damaged first line would count as output before the report.
      const first = text.indexOf('\n') + 2
      const at = first + (place % (text.length - first))
      const damaged = text.slice(0, at) + text.slice(at + length)
      const {err} = XMLValidator.validate(damaged)
      // Odd characters and names are tolerated on purpose.
      fc.pre(err !== undefined && !/char '&'|invalid name|is repeated/.test(err.msg))
      expect(read(damaged).verdict).toBe('unreadable')
    })
    fc.assert(property, {seed: SEED, numRuns: 1500})
  })

  test('no value of the wrong type crashes a JSON reader', () => {
    const reports = SAMPLES.filter(({text}) => text.startsWith('{\n'))
    const property = fc.property(fc.constantFrom(...reports), fc.nat(30), fc.jsonValue(), ({text}, at, wrong) => {
      expectNoCrash(read(JSON.stringify(JSON.parse(text), (_, value) => (at-- === 0 ? wrong : value))))
    })
    fc.assert(property, {seed: SEED, numRuns: 1000})
  })

  test('random bytes are unreadable', () => {
    const property = fc.property(fc.uint8Array({maxLength: 200}), bytes => {
      const report = readReport('report', bytes)
      expectNoCrash(report)
      expect(report.verdict).toBe('unreadable')
    })
    fc.assert(property, {seed: SEED, numRuns: 500})
  })
})

test.each([
  ['coverage.xml', '<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "c.dtd"><coverage/>'],
  ['coverage.json', '{"total": {"lines": 3}}'],
  ['index.html', '<!DOCTYPE html><p>not ok <testcase >'],
  ['shot.png', '\x89PNG\r\n\x1a\n\0\0'],
  ['video', '\0\0\0 ftypisom\0'],
  ['build.log', '[INFO] building\nok  \tshop\t0.1s\n'],
  ['server.jsonl', '{"level":30}\n{"level":40}\n'],
  ['.last-run.json', '{"status": "passed"}'],
  ['.gitkeep', '']
])('%s is foreign', (file, text) => expect(read(text, file)).toMatchObject({verdict: 'unreadable', foreign: true}))

test.each([
  ['junit.xml', '', /empty/],
  ['junit.xml', 'Out of memory', /plain text/],
  ['junit.xml', '<html>502</html>', /HTML/],
  ['zeroed', '\0'.repeat(600), /damaged/],
  ['two', GREEN + RED, /XML/],
  ['two bare roots', '<testsuite/><testsuite failures="1"/>', /after the end/],
  ['misnested', suite('<testcase name="a">\n</failure>'), /Line 2/],
  ['interrupted', suite('<testcase name="a"/><testcase/>'), /no name/],
  [
    'entities',
    `<!-- <a> --><!DOCTYPE a [<!ENTITY f "<failure/>">]>${suite('<testcase name="a">&f;</testcase>')}`,
    /entit/
  ],
  ['deep', '<testsuite>'.repeat(200) + '</testsuite>'.repeat(200), /nested/],
  ['crowded', suite('<a/>'.repeat(LIMITS.nodes)), /tags is over the limit of 2,000,000/],
  ['nunit2', '<test-results failures="1"/>', /no supported format/],
  ['summary', '<summary><failures>2</failures></summary>', /no supported format/],
  ['unknown', '{"specs": [{"status": "failed"}]}', /no supported format/],
  ['list', '{"tests": [{"status": "pass"}]}', /no "id"/],
  ['list', '{"tests": null}', /not a list/],
  ['short plan', lines('ok 1', '1..2'), /plans 2/],
  ['second stream', lines('TAP version 13', 'ok 1', '1..1', 'TAP version 13'), /no plan/],
  ['after a cut report', `${RED.slice(0, -5).replace('<', 'x <')}\n${GREEN}`, /cut short/]
])('%s is unreadable, and not foreign (%#)', (file, text, problem) => {
  const report = read(text, file)
  expect(report).toMatchObject({verdict: 'unreadable', problem: expect.stringMatching(problem)})
  expect(report.foreign).toBeUndefined()
})

test.each([RED, json({tests: [{id: 'a', status: 'fail'}]}), lines('not ok 1', '1..1')])(
  'finds a report after other output (%#)',
  text => expect(read(`\n> shop@1.0.0 test\nlistening {port: 0}\n${text}`).verdict).toBe('red')
)

test('markup or NUL that a test printed does not hide a TAP stream', () => {
  for (const noise of ['<div>x</div>', 'a\0b\0']) expect(read(lines(noise, 'not ok 1', '1..1')).verdict).toBe('red')
})

test('a stray byte does not respell the names in a UTF-8 file', () => {
  const bytes = Buffer.concat([Buffer.from(RED), Buffer.from('<!-- \xff -->', 'latin1')])
  expect(rows(readReport('report', bytes))).toEqual(['failed cart.größe'])
})

describe('ids and messages', () => {
  const caseOf = (id, message?) => read(json({tests: [{id, status: 'fail', message}]})).cases[0]

  test.each([
    ['/home/runner/work/shop/shop/src/a.test.js > b', 'src/a.test.js > b'],
    ['/__w/shop/shop/src/a.test.js', 'src/a.test.js'],
    ['/srv/runner-2/_work/shop/shop/src/a.test.js', 'src/a.test.js'],
    ['D:\\a\\shop\\shop\\src\\a.test.js', 'src\\a.test.js'],
    ['test./builds/x81/a.test.js', 'test.a.test.js'],
    ['reads /tmp/case-Ab3x/in.txt', 'reads /tmp/*/in.txt'],
    ['[1] shop.Cart@1b6d3586', '[1] shop.Cart@*'],
    ['GET /assets/app.js', 'GET /assets/app.js'],
    ['\x1b[31ma\x1b[0m\nb\x07', 'a b']
  ])('%j becomes %j', (id, stable) => expect(caseOf(id).id).toBe(stable))

  test('long ones are shortened, and ids stay distinct', () => {
    const [first, second] = ['1', '2'].map(end => caseOf('x'.repeat(900) + end, 'y'.repeat(9000)))
    expect(first.id).toHaveLength(LIMITS.idChars)
    expect(first.id).not.toBe(second.id)
    expect(first.message).toHaveLength(LIMITS.messageChars)
  })
})
