import {readFileSync} from 'node:fs'
import {describe, expect, test} from '@jest/globals'
import {localPolicy} from '../../src/local/policy.js'
import {readPolicy} from '../../src/policy/parse.js'
import {examineFiles} from '../../src/setup/doctor/doctor.js'
import {at, checkoutOf, POLICY, workflow} from '../setup/rig.js'

const policyOf = (gate, more = '') => `gates:\n  ci: {${gate}}\n${more}`

describe('the policy', () => {
  test('tells the word "required" from a check of that name', () => {
    const gateOf = gate => readPolicy(Buffer.from(policyOf(gate))).policy.gates[0]
    expect(gateOf('checks: required')).toMatchObject({kind: 'checks', checks: 'required', via: 'branch'})
    expect(gateOf('checks: [required], via: pull-request')).toMatchObject({checks: ['required'], via: 'pull-request'})
  })

  test.each([
    [policyOf('checks: []'), 'must name a check'],
    [policyOf('checks: a, workflow: ci.yml'), 'exactly one'],
    [policyOf('checks: a, via: draft'), 'pull-request'],
    [policyOf('checks: a, inputs: {a: b}'), 'does not apply to a checks gate'],
    [policyOf('checks: a, skips: as-on-pull-requests'), 'does not apply to a checks gate'],
    [policyOf('workflow: ci.yml, via: branch'), 'does not apply to a workflow gate'],
    [policyOf('checks: a', 'ride-behind-fixer: 2h'), '"workflow" gates']
  ])('refuses %j', (text, words) => {
    const [{message, hint}] = readPolicy(Buffer.from(text)).problems
    expect(`${message} ${hint}`).toContain(words)
  })
})

test('a local train says that it does not run a gate that goes by checks', () => {
  expect(() => localPolicy(Buffer.from(policyOf('checks: required')), {})).toThrow(
    'only checks gates (ci), which run only on GitHub'
  )
  expect(localPolicy(Buffer.from(policyOf('checks: a', '  unit: {command: make}')), {}).notRun).toEqual(['ci'])
})

describe('doctor', () => {
  const CODES =
    /^(token-starts|check-not-started|check-elsewhere|not-polled|wake-missing|required-checks|workflow-no-trigger)/
  const [APP, TOKEN] = ['-app', ''].map(kind => readFileSync(`examples/merge-train${kind}.yml`, 'utf8'))
  const DRAFT = 'via: pull-request'

  test.each([
    [`checks: test, ${DRAFT}`, APP, 'pull_request', undefined, ['note not-polled']],
    [`checks: test, ${DRAFT}`, TOKEN, 'pull_request', undefined, ['error token-starts-no-ci']],
    ['checks: test', TOKEN, 'push', undefined, ['warning token-starts-no-ci']],
    ['checks: buildkite/app', TOKEN, 'pull_request', undefined, ['unchecked check-elsewhere']],
    ['checks: buildkite/app', APP, 'pull_request', undefined, ['unchecked check-elsewhere', 'warning wake-missing']],
    [
      'checks: ci.yml',
      APP,
      '{push: {branches: [main]}, pull_request: null}',
      undefined,
      ['error check-not-started', 'note not-polled']
    ],
    [`checks: required, ${DRAFT}`, APP, 'pull_request', ['merge-train'], ['error required-checks-empty']],
    [
      `checks: required, ${DRAFT}`,
      APP,
      'pull_request',
      ['test', 'jenkins'],
      ['unchecked check-elsewhere', 'warning wake-missing']
    ]
  ])('on %s (case %#)', async (gate, controller, on, required, expected) => {
    const files = {[POLICY]: policyOf(gate), [at('merge-train.yml')]: controller, [at('ci.yml')]: workflow(on)}
    const findings = await examineFiles(checkoutOf(files), required)
    expect(findings.filter(({code}) => CODES.test(code)).map(({level, code}) => `${level} ${code}`)).toEqual(expected)
  })
})
