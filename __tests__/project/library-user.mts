/**
 * A user of the installed package. scripts/check-package.sh compiles it outside the checkout, with only Node's types,
 * and runs it on a repository that has the branches "good" and "bad".
 */
import assert from 'node:assert/strict'
import {createRequire} from 'node:module'
import type {Board, Candidate, RunOptions} from 'merge-train'

const traces = () => ({
  // Every copy of zod in a process shares two globals.
  globals: Reflect.ownKeys(globalThis).filter(key => !String(key).startsWith('__zod_')),
  listeners: process.eventNames().map(name => [name, process.listeners(name as 'exit').length]),
  env: {...process.env},
  exitCode: process.exitCode
})
const before = traces()
const library = await import('merge-train')
assert.deepEqual(traces(), before)
const {admit, buildTrain, evidenceOf, openLocalPorts, parsePolicy, readReport, runLocalTrain, TrainError} = library

const policy = parsePolicy('gates: {test: {workflow: ci.yml}}\nmerge-method: squash\n')
assert.equal(policy.mergeMethod, 'squash')
assert.throws(
  () => parsePolicy('gatse: {}'),
  error => error instanceof TrainError && error.problems[0]?.code === 'policy-invalid'
)

const report = readReport('unit.xml', Buffer.from('<testsuite><testcase name="adds"><failure/></testcase></testsuite>'))
assert.equal(report.verdict, 'red')
assert.equal(
  evidenceOf(policy.gates[0]!, {kind: 'jobs', jobs: [{name: 'test', outcome: 'success'}], reports: [report]}).state,
  'red'
)

const candidate = (id: string, askedBy: Candidate['askedBy']): Candidate => ({
  id,
  askedBy,
  head: id.repeat(40),
  title: id,
  message: id,
  request: {id, by: askedBy, atMs: 0, order: 0, priority: false, fixesBase: false},
  after: [],
  alreadyApplied: [],
  headStatus: 'named',
  fork: false,
  ejections: 0,
  contains: [],
  reorders: []
})
const {line, refused} = admit([candidate('1', 'writer'), candidate('2', 'other')], policy)
assert.deepEqual([line.map(({id}) => id), refused.map(({reason}) => reason.code)], [['1'], ['not-a-writer']])

// @ts-expect-error A type that comes from a zod schema is exact, and has not decayed to `any`.
export const phase: Board['line'][number]['phase'] = 'no such phase'

const options: RunOptions = {
  repo: process.argv[2]!,
  branches: ['good', 'bad'],
  overrides: {gates: [{command: 'test ! -e bad', records: []}]},
  log: {info() {}, warn() {}},
  signal: new AbortController().signal
}
const {ports, close} = await openLocalPorts({...options, dryRun: true})
const {board} = await buildTrain(ports, {dryRun: true}).finally(close)
assert.deepEqual(
  board.line.map(({id}) => id),
  ['good', 'bad']
)
const {landed, ejected} = await runLocalTrain(options)
assert.deepEqual([landed, ejected.map(({id}) => id)], [['good'], ['bad']])

// These paths resolved before the package had "exports".
const {resolve} = createRequire(import.meta.url)
for (const path of ['package.json', 'dist/cli', 'dist/cli/index', 'dist/cli/index.js']) resolve(`merge-train/${path}`)

console.log('done')
