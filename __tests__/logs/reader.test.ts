import {describe, expect, test} from '@jest/globals'
import {readJobLog, readOutput, TAIL_BYTES} from '../../src/logs/index.js'

/** Text that opens with a time is a job's log. */
const read = (text: string, stepStartMs?: number) =>
  text.startsWith('2027') ? readJobLog(Buffer.from(text), stepStartMs) : readOutput(Buffer.from(text))
const nameOf = (name: string) => read(`not ok 1 - ${name}`).tests[0]
const signature = (text: string) => read(text).signature

const at = (second: number, ...lines: string[]) =>
  lines.map(line => `2027-01-01T10:00:${second}.1234567Z ${line}\n`).join('')
const step = (second: number, output: string[], script = 'npm test') =>
  at(second, `##[group]Run ${script}`, script, 'shell: /usr/bin/bash -e {0}', '##[endgroup]', ...output)
const FAILED = '##[error]Process completed with exit code 1.'

describe('the failed step', () => {
  test('is read without the steps around it, or its own script', () => {
    const log =
      step(10, ['not ok 1 - before']) +
      step(11, ['not ok 1 - own', FAILED], 'not ok 1 - script') +
      step(12, ['not ok 1 - after', FAILED]) +
      at(13, 'Post job cleanup.', 'not ok 1 - cleanup')
    expect(read(log).tests).toEqual(['own'])
  })

  test('ends where the cleanup begins', () => {
    expect(read(step(11, [FAILED]) + at(13, 'Post job cleanup.', 'fatal: no such remote'))).toEqual({tests: []})
  })

  test('ends where an action without inputs begins', () => {
    const log = step(11, [FAILED]) + at(12, '##[group]Run acme/notify@v1', '##[endgroup]', 'Error: no channel')
    expect(read(log)).toEqual({tests: []})
  })

  test('is told by its time from an earlier one that may fail', () => {
    const log = step(10, ['not ok 1 - allowed', FAILED]) + step(20, ['not ok 1 - own', FAILED])
    expect(read(log, Date.parse('2027-01-01T10:00:20Z')).tests).toEqual(['own'])
  })

  test('goes on through groups that it opens itself', () => {
    const output = ['##[group]Run unit tests', 'not ok 1 - a', '##[endgroup]', '##[group]Run more', 'not ok 1 - b']
    expect(read(step(10, [...output, '##[endgroup]', FAILED])).tests).toEqual(['a', 'b'])
  })

  test('is read past the byte-order mark of a new block, and the tag of a problem matcher', () => {
    const log = `${step(10, [])}\uFEFF${at(10, 'not ok 1 - a', '##[error]not ok 2 - b', FAILED)}`
    expect(read(log).tests).toEqual(['a', 'b'])
  })

  test('gives nothing if later steps have pushed it out of the end', () => {
    const noise = at(12, 'x'.repeat(400)).repeat(TAIL_BYTES / 400)
    expect(read(step(10, ['not ok 1 - own', FAILED]) + step(12, []) + noise + at(12, 'Error: noise'))).toEqual({
      tests: []
    })
  })

  test('loses the line that the limit cuts', () => {
    const end = 'not ok 1 - cut\nnot ok 2 - whole\n'.padEnd(TAIL_BYTES, 'x')
    expect(read(`# ${end}`).tests).toEqual(['whole'])
    expect(read(end).tests).toEqual(['cut', 'whole'])
  })

  test('is read from UTF-16, and among bytes that are no text', () => {
    expect(readOutput(Buffer.from('\uFEFFnot ok 1 - größe\r\n', 'utf16le')).tests).toEqual(['größe'])
    const mixed = Buffer.concat([Buffer.from([0x41, 0xff, 0xc3, 10]), Buffer.from('not ok 1 - größe')])
    expect(readOutput(mixed).tests).toEqual(['größe'])
  })
})

describe('a name', () => {
  test.each([
    ['opens postgres://admin:hunter2@db/shop', 'opens postgres://*@db/shop'],
    ['gets /cart?sig=abc&id=7 twice', 'gets /cart?sig=*&id=* twice'],
    ['logs in with password=hunter2 once', 'logs in with password=* once'],
    ['sends {"apiKey": "hunter2"}', 'sends {"apiKey": *'],
    [`accepts ghp_${'a'.repeat(36)}`, 'accepts *'],
    ['accepts q8Zr2LmX0vTb7KpW4nYc', 'accepts *'],
    ['finds 3f2b8c1e-9a4d-4e7f-b6a1-0c5d2e8f7a91', 'finds *'],
    ['is due 2027-01-01T10:05:18.439Z or 1798797950123', 'is due * or *'],
    ['reaches localhost:43565 from /tmp/tmpifha6o61/a', 'reaches localhost:* from /tmp/*/a'],
    ['/builds/7/shop/test/cart.test.mjs', 'cart.test.mjs']
  ])('%j becomes %j', (name, expected) => expect(nameOf(name)).toBe(expected))

  test.each([
    'TestSha256WithAes128Encryption',
    'TestParseIPv6AddressWithZone',
    'rejects a token that has expired',
    'token: is refreshed',
    'answers 404 for /api/users/7'
  ])('%j stays', name => expect(nameOf(name)).toBe(name))

  test('loses control characters, and those that hide text', () => {
    expect(nameOf('hides\u202E its\u0007 \u200Btext')).toBe('hides its text')
  })

  test('is bounded, and stays apart from another that is shortened', () => {
    const [one, other] = ['x', 'y'].map(middle => nameOf(`${'long '.repeat(40)}${middle}${' long'.repeat(40)}`))
    expect(one).toHaveLength(200)
    expect(one).not.toBe(other)
  })

  test('is one of the same ten, in whatever order the tests ran', () => {
    const lines = Array.from({length: 500}, (_, index) => `not ok 1 - case ${index}`)
    const {tests} = read(lines.join('\n'))
    expect(tests).toHaveLength(10)
    expect(read(lines.reverse().join('\n')).tests).toEqual(tests)
  })

  test('is not taken from an expected failure, or from what an application logs', () => {
    const log = [
      'not ok 1 - later # TODO',
      'ERROR: connect (db.main)',
      'ERROR app.py - down',
      '  ● a',
      '  1) b:',
      'FAILED x'
    ]
    expect(read(log.join('\n')).tests).toEqual([])
  })

  test('is found for a parent that fails by itself, after one that failed with its subtest', () => {
    const log = [
      '# Subtest: a',
      '    not ok 1 - inner',
      'not ok 1 - a',
      '# Subtest: b',
      '    ok 1 - inner',
      'not ok 2 - b'
    ]
    expect(read(log.join('\n')).tests).toEqual(['a > inner', 'b'])
  })
})

describe('a signature', () => {
  test.each([
    ['Error: timed out after 5003ms', 'Error: timed out after 1.2 s'],
    ['Error: connect ECONNREFUSED 10.1.0.4:5432', 'Error: connect ECONNREFUSED 10.1.0.17:40123'],
    ['error: Fri Jan  1 10:06:03 UTC 2027: no lock', 'error: Sat Feb 13 08:00:00 UTC 2027: no lock'],
    ['fatal: bad object 9a4d4e7', 'fatal: bad object 0c5d2e8f7a91'],
    ['panic: nil at 0x7faeffec46f0', 'panic: nil at 0x7fb722f42bd0'],
    ['D:\\a\\shop\\shop\\a.ts(1,2): error TS1: x', '/home/runner/work/shop/shop/a.ts(9,2): error TS1: x'],
    ['a.c:1:1: error: x\nb.c:1:1: error: y', 'b.c:1:1: error: y\na.c:1:1: error: x\na.c:5:1: error: x'],
    ['a.c:1:1: error: x', 'Error: a passing test said this\nb.c:1:1: warning: y\na.c:1:1: error: x']
  ])('is the same for %j and %j', (one, other) => {
    expect(signature(one)).toMatch(/^[0-9a-f]{16}$/)
    expect(signature(other)).toBe(signature(one))
  })

  test.each([
    ['a.ts(1,2): error TS2322: x', 'a.ts(1,2): error TS2345: x'],
    ['api/a.c:1:1: error: x', 'web/a.c:1:1: error: x'],
    ['a.c:1:1: error: x', 'a.c:1:1: error: x\nb.c:1:1: error: x']
  ])('differs for %j and %j', (one, other) => expect(signature(one)).not.toBe(signature(other)))

  test("is made from an action's annotation", () => {
    const [one, other] = ['The bundle is 12 kB too large', 'A licence is missing'].map(text =>
      signature(step(10, [`##[error]${text}`]))
    )
    expect([one, other]).toEqual([expect.any(String), expect.any(String)])
    expect(one).not.toBe(other)
  })

  test.each(['', 'make: *** [all] Error 1', 'npm error code 1\nnpm error path /shop', step(10, ['working', FAILED])])(
    'is not made from %j',
    log => expect(read(log)).toEqual({tests: []})
  )
})
