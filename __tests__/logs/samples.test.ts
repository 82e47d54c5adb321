/**
 * Each sample holds a tool's real output of three runs on a tiny project, with other paths and without stack frames:
 * `first`; `again`, the same failure in another folder, later, with colours, with GITHUB_ACTIONS set and, where it
 * has a line, further down in its file; and `other`, a different failure.
 */
import {readdirSync, readFileSync} from 'node:fs'
import {describe, expect, test} from '@jest/globals'
import {writeJobLog} from '../../sandbox/core/job-log.js'
import {readJobLog, readOutput} from '../../src/logs/index.js'

const FOLDER = new URL('../fixtures/logs/', import.meta.url)
const samplesIn = (folder: string) =>
  readdirSync(new URL(folder, FOLDER)).flatMap(file => (file.endsWith('.txt') ? folder + file.slice(0, -4) : []))
const outputsOf = (name: string) =>
  readFileSync(new URL(`${name}.txt`, FOLDER), 'utf8')
    .split(/^@@@ \w+\n/m)
    .slice(1)
const onGitHub = (log: string, atMs = 0) => writeJobLog({steps: [{name: 'Test', conclusion: 'failure'}], log, atMs})
const failuresOf = (name: string) => outputsOf(name).map((log, index) => readJobLog(onGitHub(log, index * 1e9)))

const [FORMATS, ROUNDS, TAX] = [
  'cart > formats EUR (2 digits)',
  'cart > total > rounds to cents',
  'cart > total > adds tax'
]
const under = (start: string) => [[start + FORMATS, start + ROUNDS], [start + TAX]]
const notLoaded = (name: (file: string) => string) => ['cart', 'ship'].map(file => [`${name(file)} (outside any test)`])
const each = (start: string, first: string[], other: string) => [first.map(name => start + name), [start + other]]
const PYTEST = each(
  'tests/test_cart.py::',
  ['TestTotal::test_rounds', 'test_formats', 'test_saves'],
  'TestTotal::test_tax'
)
const GO = [['cart.TestTotal/rounds_to_cents', 'ship.TestRate'], 'cart.TestTotal/adds_tax'] as [string[], string]

/** The tests that were made to fail in the first run, and in the other. */
const NAMED = {
  bats: [['rounds'], ['adds tax']],
  cargo: each('cart::', ['formats', 'rounds'], 'adds_tax'),
  'cargo-quiet': each('cart::', ['formats', 'rounds'], 'adds_tax'),
  concurrently: under('api > '),
  ctest: each('cart.', ['formats', 'rounds'], 'tax'),
  dotnet: each('Shop.CartTest.', ['Formats', 'Rounds'], 'AddsTax'),
  go: each('example.com/shop/', ...GO),
  'go-timeout': each('example.com/shop/cart.', ['TestTotal'], 'TestTax'),
  'go-verbose': each('example.com/shop/', ...GO),
  googletest: [['Cart.Rounds', 'Codes/Price.Formats/0'], ['Cart.AddsTax']],
  gotestsum: each('', ...GO),
  gradle: each('CartTest > ', ['formats(String)', 'rounds()'], 'addsTax()'),
  jasmine: each('cart ', ['formats EUR (2 digits)', 'total rounds to cents'], 'total adds tax'),
  jest: under('test/cart.test.js > '),
  'jest-load': notLoaded(file => `test/${file}.test.js`),
  'jest-verbose': under('test/cart.test.js > '),
  maven: each('CartTest.', ['formats', 'rounds'], 'addsTax'),
  minitest: [['CartTest#test_rounds', 'Price#has two digits'], ['CartTest#test_tax']],
  mocha: under(''),
  nextest: each('shop cart::', ['formats', 'rounds'], 'adds_tax'),
  'node-spec': [['formats EUR (2 digits)', 'rounds to cents'], ['adds tax']],
  'node-tap': under(''),
  phpunit: each('Shop\\CartTest::', ['testFormats', 'testRounds'], 'testTax'),
  playwright: under('[desktop] > test/cart.spec.mjs > '),
  pnpm: under('packages/api test > '),
  pytest: PYTEST,
  'pytest-load': notLoaded(file => `tests/test_${file}.py`),
  'pytest-xdist': PYTEST,
  rspec: each('spec/cart_spec.rb > Cart ', ['#total rounds to cents', 'formats EUR'], '#total adds tax'),
  tape: [['rounds to cents'], ['adds tax']],
  turbo: under('api:test > '),
  unittest: each('test_cart.TotalTest.', ['test_formats', 'test_rounds'], 'test_tax'),
  vitest: under('test/cart.test.js > '),
  'vitest-load': notLoaded(file => `test/${file}.test.js`)
}

describe.each(Object.entries(NAMED))('%s', (name, [first, other]) => {
  test('names the failed tests on GitHub', () => {
    expect(failuresOf(name)).toEqual([{tests: first}, {tests: first}, {tests: other}])
  })

  test('names them in plain output, with CRLF, and after a cut through the start', () => {
    const [, again] = outputsOf(name)
    const crlf = onGitHub(again).toString().replaceAll('\n', '\r\n')
    const logs = [
      readOutput(Buffer.from(again)),
      readJobLog(Buffer.from(crlf)),
      readJobLog(onGitHub(again).subarray(50))
    ]
    expect(logs.map(({tests}) => tests)).toEqual([first, first, first])
  })
})

/** What the reader makes of a sample: the first two runs should be alike, and the third unlike them. */
function gradeOf(name: string) {
  const failures = failuresOf(name)
  const [first, again, other] = failures.map(({tests, signature}) => signature ?? tests.join())
  if (first !== again) return 'unstable'
  if (!first) return 'nothing'
  if (first === other) return 'alike'
  return failures[0].signature ? 'hashed' : 'named'
}

/** Every sample that is not listed here or above is hashed. */
const GRADES = {
  silent: 'nothing',
  // Their two failures are in one file.
  rustfmt: 'alike',
  'unseen/doctest': 'alike',
  // These write in another format if GITHUB_ACTIONS is set.
  biome: 'unstable',
  oxlint: 'unstable',
  'unseen/black': 'nothing',
  'unseen/java-crash': 'nothing',
  'unseen/perl': 'nothing',
  'unseen/qunit': 'named'
}

test.each([...samplesIn(''), ...samplesIn('unseen/')].filter(name => !(name in NAMED)))('%s', name => {
  expect(gradeOf(name)).toBe(GRADES[name] ?? 'hashed')
})
