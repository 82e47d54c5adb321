import {readReport} from '../../src/records/index.js'

export const read = (text, file = 'report') => readReport(file, Buffer.from(text))
export const rows = report => report.cases.map(({id, status}) => `${status} ${id}`)
export const suite = (body, attributes = '') => `<testsuite name="shop" ${attributes}>${body}</testsuite>`
export const json = value => JSON.stringify(value, null, 2)
export const lines = (...all) => `${all.join('\n')}\n`
export const event = (Action, Test?, more?) => JSON.stringify({Action, Package: 'shop', Test, ...more})

export const GREEN = suite('<testcase classname="cart" name="adds"/>')
export const RED = suite('<testcase classname="cart" name="größe"><failure message="off by one"/></testcase>')

const playwrightSpec = (title, status, result) => ({
  title,
  tests: [{projectName: 'web', expectedStatus: 'passed', status, results: [result]}]
})

/**
 * One run in every format: a pass, a skip and, last so that a cut would lose it, a failure with the message
 * "off by one".
 */
export const SAMPLES = [
  {
    format: 'junit',
    failed: 'cart.größe',
    text: `<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="shop">
  <testcase classname="cart" name="adds"><system-out>a &lt; b</system-out></testcase>
  <testcase classname="cart" name="later"><skipped/></testcase>
</testsuite><testsuite name="more">
  <testcase classname="cart" name="größe"><failure><![CDATA[off by one]]></failure></testcase>
</testsuite></testsuites>`
  },
  {
    format: 'trx',
    failed: 'Cart.Größe',
    text: `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
  <UnitTestResult testName="Adds" outcome="Passed"/>
  <UnitTestResult testName="Later" outcome="NotExecuted"/>
  <UnitTestResult testId="3" testName="Größe" outcome="Failed">
    <Output><ErrorInfo><Message>off by one</Message></ErrorInfo></Output>
  </UnitTestResult></Results>
  <TestDefinitions><UnitTest id="3"><TestMethod className="Cart, Shop, Version=1.0"/></UnitTest></TestDefinitions>
  <ResultSummary outcome="Failed"/></TestRun>`
  },
  {
    format: 'nunit3',
    failed: 'Cart.Größe',
    text: `<test-run result="Failed"><test-suite fullname="Cart" result="Failed">
  <test-case fullname="Cart.Adds" result="Passed"/><test-case fullname="Cart.Later" result="Skipped"/>
  <test-case fullname="Cart.Größe" result="Failed"><failure><message>off by one</message></failure></test-case>
</test-suite></test-run>`
  },
  {
    format: 'xunit-net',
    failed: 'Cart.Größe',
    text: `<assemblies><assembly failed="1"><errors/><collection>
  <test name="Cart.Adds" result="Pass"/><test name="Cart.Later" result="Skip"/>
  <test name="Cart.Größe" result="Fail"><failure><message>off by one</message></failure></test>
</collection></assembly></assemblies>`
  },
  {
    format: 'list',
    failed: 'größe',
    text: json({
      tests: [
        {id: 'adds', status: 'pass'},
        {id: 'later', status: 'skipped'},
        {id: 'größe', status: 'fail', message: 'off by one'}
      ]
    })
  },
  {
    format: 'ctrf',
    failed: 'cart > größe',
    text: json({
      results: {
        tests: [
          {name: 'adds', status: 'passed'},
          {name: 'later', status: 'other', rawStatus: 'todo'},
          {name: 'größe', suite: ['cart'], status: 'failed', message: 'off by one'}
        ]
      }
    })
  },
  {
    format: 'jest-json',
    failed: 'test/cart.test.js > größe',
    text: json({
      testResults: [
        {
          name: '/home/runner/work/shop/shop/test/cart.test.js',
          status: 'failed',
          assertionResults: [
            {fullName: 'adds', status: 'passed', failureMessages: []},
            {fullName: 'later', status: 'todo'},
            {fullName: 'größe', status: 'failed', failureMessages: ['off by one']}
          ]
        }
      ]
    })
  },
  {
    format: 'mocha-json',
    failed: 'cart größe',
    text: json({
      stats: {failures: 1},
      passes: [{fullTitle: 'cart adds'}],
      pending: [{fullTitle: 'cart later'}],
      failures: [{fullTitle: 'cart größe', err: {message: 'off by one'}}]
    })
  },
  {
    format: 'playwright-json',
    failed: '[web] > cart.spec.ts > größe',
    text: json({
      config: {},
      suites: [
        {
          title: 'cart.spec.ts',
          specs: [
            playwrightSpec('adds', 'expected', {status: 'passed'}),
            playwrightSpec('later', 'skipped', {status: 'skipped'}),
            playwrightSpec('größe', 'unexpected', {status: 'failed', error: {message: 'off by one'}})
          ]
        }
      ]
    })
  },
  {
    format: 'pytest-json',
    failed: 'cart.py::test_größe',
    text: json({
      exitcode: 1,
      summary: {},
      tests: [
        {nodeid: 'cart.py::test_adds', outcome: 'passed'},
        {nodeid: 'cart.py::test_later', outcome: 'xfailed'},
        {nodeid: 'cart.py::test_größe', outcome: 'rerun', call: {outcome: 'failed', crash: {message: 'off by one'}}}
      ]
    })
  },
  {
    format: 'rspec-json',
    failed: 'cart.rb > Cart größe',
    text: json({
      examples: [
        {full_description: 'Cart adds', status: 'passed'},
        {full_description: 'Cart later', status: 'pending'},
        {file_path: './cart.rb', full_description: 'Cart größe', status: 'failed', exception: {message: 'off by one'}}
      ],
      summary: {}
    })
  },
  {
    format: 'go-test-json',
    failed: 'shop.TestGröße',
    text: lines(
      event('start'),
      event('run', 'TestAdds'),
      event('pass', 'TestAdds'),
      event('run', 'TestLater'),
      event('skip', 'TestLater'),
      event('run', 'TestGröße'),
      event('output', 'TestGröße', {Output: 'off by one\n'}),
      event('fail', 'TestGröße'),
      event('fail')
    )
  },
  {
    format: 'tap',
    failed: 'größe',
    text: lines('TAP version 14', 'ok 1 - adds', 'ok 2 - later # SKIP', 'not ok 3 - größe', '# off by one', '1..3')
  },
  {
    format: 'bun-log',
    failed: 'cart.test.ts > größe',
    text: lines(
      'bun test v1.2.0',
      '::group::cart.test.ts:',
      '(pass) adds the (fail) marker [0.10ms]',
      '(skip) later',
      'error: off by one',
      '(fail) größe [1.20ms]',
      '1 tests failed:',
      '(fail) größe [1.20ms]',
      ' 1 pass',
      ' 1 fail',
      'Ran 3 tests across 1 file. [9.00ms]'
    )
  }
]
