import {readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {junit, startTrain} from '../support/train.js'

const files = {'.github/workflows/merge-train-gate.yml': readFileSync('examples/merge-train-gate.yml', 'utf8')}
const gate = {command: 'make test', records: 'out/*.xml', timeout: '5m', 'incomplete-exit-codes': 75}

test.each([
  ['green', {}, 'success', []],
  ['red totals', {exitCode: 1}, 'failure', ['totals']],
  ['red totals', {}, 'success', ['totals']],
  ['incomplete could-not-measure', {exitCode: 75}, 'failure', []],
  ['incomplete timeout', {exitCode: 124, timedOut: true}, 'failure', []],
  ['incomplete wrong-content', {tree: 'f'.repeat(40), exitCode: null}, 'failure', []],
  ['incomplete no-steps', {}, 'failure', []],
  ['incomplete no-steps', {tree: undefined}, 'success', []]
])('%s, when the attestation has %j and the job ends in %s', async (expected, attested, conclusion, failed) => {
  const train = (await startTrain({files, policy: {gates: {test: gate}}})).queue('a')
  await train.tick()
  const run = train.run('a', 'merge-train-gate.yml')
  const tree = train.repo.tree(run.sha)
  expect(run.inputs).toMatchObject({command: 'make test', tree, records: 'out/*.xml', 'timeout-seconds': '300'})

  const artifacts = {
    'merge-train-attestation': {'attestation.json': JSON.stringify({tree, exitCode: 0, timedOut: false, ...attested})},
    'merge-train-records': {'report.xml': junit(...failed)}
  }
  run.finish({jobs: [{name: 'gate', conclusion, artifacts}]})
  const {outcome, detail, cases} = (await train.tick()).result.events.find(({type}) => type === 'finished')
  expect(`${outcome} ${detail?.split(':')[0] ?? cases}`.trim()).toBe(expected)
  expect(train.landed()).toEqual(expected === 'green' ? ['a'] : [])
})

test('a secret that the runner workflow does not list is a setup error', async () => {
  const train = (await startTrain({files, policy: {gates: {test: {...gate, 'pass-env': 'UNLISTED'}}}})).queue('a')
  expect((await train.only('build-train')).result.problems.map(({code}) => code)).toEqual(['workflow-secret-unlisted'])
})

test('gates of both kinds each get the result of their own run', async () => {
  const gates = {first: {workflow: 'ci.yml'}, shell: {command: 'make test'}}
  const train = (await startTrain({files, policy: {gates}})).queue('a', 'b')
  await train.tick()
  const run = train.run('a', 'merge-train-gate.yml')
  const attestation = JSON.stringify({tree: train.repo.tree(run.sha), exitCode: 0, timedOut: false})
  const artifacts = {'merge-train-attestation': {'attestation.json': attestation}}
  run.finish({jobs: [{name: 'gate', conclusion: 'success', artifacts}]})
  train.run('a+b', 'ci.yml').finish({jobs: [{name: 'test', conclusion: 'failure'}]})

  const finished = (await train.tick()).result.events.filter(({type}) => type === 'finished')
  expect(finished.map(({gate, prefix, outcome}) => `${gate} ${prefix.length} ${outcome}`).sort()).toEqual([
    'first 2 red',
    'shell 1 green'
  ])
})

function attest(train, run, attested) {
  const attestation = JSON.stringify({tree: train.repo.tree(run.sha), exitCode: 0, timedOut: false, ...attested})
  const artifacts = {'merge-train-attestation': {'attestation.json': attestation}}
  run.finish({jobs: [{name: 'gate', conclusion: attested.exitCode ? 'failure' : 'success', artifacts}]})
}

test('a command with no `timeout` gets six hours once it has been cut', async () => {
  const train = (await startTrain({files, policy: {gates: {test: {command: 'make test'}}}})).queue('a')
  await train.tick()
  attest(train, train.run('a'), {exitCode: 124, timedOut: true})
  await train.tick()
  const limits = train.gateRuns().map(run => `${train.contents(run.sha)} ${run.inputs['timeout-seconds']}`)
  expect(limits).toEqual(['a 3600', 'base 21600', 'a 21600'])
  expect(train.comments('a').at(-1)).toContain('set `timeout` for `test`')
})

test('each execution of a command that a person has rerun is judged by its own attestation', async () => {
  const train = (await startTrain({files, policy: {gates: {test: {command: 'make test'}}}})).queue('a')
  await train.tick()
  const run = train.run('a')
  attest(train, run, {exitCode: 1})
  run.rerun('failed')
  attest(train, run, {})
  const finished = (await train.tick()).result.events.filter(({type}) => type === 'finished')
  expect([finished.map(({outcome}) => outcome), train.landed()]).toEqual([['red', 'green'], ['a']])
})
