import type {Files} from '../index.js'

export interface Proposal {
  head: string
  title: string
  files: Files
}

const POLICY = `gates:
  test:
    workflow: ci.yml
    artifacts: [junit]
merge-method: squash
`

const CI = `name: CI
on: workflow_dispatch
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: node --test --test-reporter=junit --test-reporter-destination=junit.xml all.test.js
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: junit, path: junit.xml}
`

// Ticks and gates take turns in the demo, so verdict has nothing to wait for.
const TRAIN = `name: merge-train
on:
  workflow_dispatch:
  schedule: [{cron: '*/5 * * * *'}]
jobs:
  tick:
    runs-on: ubuntu-slim
    permissions: {actions: write, checks: read, contents: write, issues: write, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/merge-train/actions/build-train@v1
      - uses: OWNER/merge-train/actions/verdict@v1
        with: {wait: 0}
      - uses: OWNER/merge-train/actions/land@v1
`

/** One process for all the tests, where `node --test` would start one for each file. */
const ALL_TESTS = `for (const file of require('node:fs').readdirSync('test').sort()) require('./test/' + file)\n`

const testFile = (name: string, body: string): string =>
  `const assert = require('node:assert')\nrequire('node:test').test('${name}', () => {\n  ${body}\n})\n`

const shipping = (freeFrom: number): string => `exports.shipping = cents => (cents >= ${freeFrom} ? 0 : 499)\n`
const cart = (name: string): string => `exports.${name} = items => items.reduce((sum, item) => sum + item.cents, 0)\n`
const cartTest = (name: string): string =>
  testFile('the cart adds up', `assert.equal(require('../src/cart').${name}([{cents: 250}, {cents: 100}]), 350)`)

// A real flake strikes at random. So that the demo ends the same each time, this one strikes on the first attempt of a
// run that holds the receipts, which have nothing to do with it.
const FLAKY_TEST = testFile(
  'the warehouse answers in time',
  `const isUnlucky = process.env.GITHUB_RUN_ATTEMPT === '1' && require('node:fs').existsSync('src/receipt.js')
  assert.ok(!isUnlucky, 'no answer from the warehouse')`
)

/** The base: a small shop with a test suite, and a train. */
export const SHOP: Files = {
  '.github/merge-train.yml': POLICY,
  '.github/workflows/ci.yml': CI,
  '.github/workflows/merge-train.yml': TRAIN,
  'package.json': '{"type": "commonjs"}\n',
  'all.test.js': ALL_TESTS,
  'src/cart.js': cart('total'),
  'src/coupon.js': 'exports.redeem = (items, cents) => items[0].cents - cents\n',
  'src/shipping.js': shipping(10_000),
  'test/cart.js': cartTest('total'),
  'test/coupon.js': testFile(
    'a coupon lowers the price',
    `assert.equal(require('../src/coupon').redeem([{cents: 900}], 200), 700)`
  ),
  'test/shipping.js': testFile('a small order pays', `assert.equal(require('../src/shipping').shipping(100), 499)`),
  'test/warehouse.js': FLAKY_TEST
}

/** Each is good on the base alone. The fourth edits the first one's line, and the third calls what the second renames. */
export const PROPOSALS: Proposal[] = [
  {head: 'free-from-50', title: 'Ship for free from 50', files: {'src/shipping.js': shipping(5000)}},
  {
    head: 'subtotal',
    title: 'Rename total to subtotal',
    files: {'src/cart.js': cart('subtotal'), 'test/cart.js': cartTest('subtotal')}
  },
  {
    head: 'coupons',
    title: 'Take coupons off the total',
    files: {'src/coupon.js': `exports.redeem = (items, cents) => require('./cart').total(items) - cents\n`}
  },
  {head: 'free-from-75', title: 'Ship for free from 75', files: {'src/shipping.js': shipping(7500)}},
  {
    head: 'tax',
    title: 'Add sales tax',
    files: {
      'src/tax.js': 'exports.withTax = cents => Math.round(cents * 1.2)\n',
      'test/tax.js': testFile('tax is a fifth', `assert.equal(require('../src/tax').withTax(1000), 1200)`)
    }
  },
  {
    head: 'receipts',
    title: 'Print receipts',
    files: {
      'src/receipt.js': 'exports.line = item => `${item.name} ${(item.cents / 100).toFixed(2)}`\n',
      'test/receipt.js': testFile(
        'a receipt shows cents',
        `assert.equal(require('../src/receipt').line({name: 'Tea', cents: 350}), 'Tea 3.50')`
      )
    }
  }
]
