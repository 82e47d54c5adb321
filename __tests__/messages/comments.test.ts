/** One snapshot for each state. After a change, read the difference as the author of the pull request would. */
import {expect, test} from '@jest/globals'
import {dashboard} from '../../src/messages/dashboard.js'
import {finalComment} from '../../src/messages/final-comment.js'
import {notice} from '../../src/messages/layout.js'
import {reasonNotice} from '../../src/messages/reasons/headlines.js'
import {removalComment} from '../../src/messages/removal-comment.js'
import {statusComment} from '../../src/messages/status-comment.js'
import {statuses} from '../../src/messages/statuses.js'
import {REASON_CODES} from '../../src/train/model.js'

const NOW = Date.parse('2030-01-01T12:00Z')
const sha = digit => digit.repeat(40)
const run = id => `https://github.com/acme/app/actions/runs/${id}`

const gate = (state, rest = {}) => ({
  name: 'ci',
  state,
  url: state === 'waiting' ? undefined : run(1),
  cases: [],
  ...rest
})
const JOB = {job: 'test (ubuntu, 22)', step: 'Run tests', tests: []}
const failure = (cause, ids = [], jobs = [JOB]) => ({cause, ids, url: run(1), jobs})
const failed = (cause, ids) => gate('red', {cases: ['cart adds up'], failure: failure(cause, ids)})
const entry = (id, slot, rest = {}) => ({
  ...{id, slot, head: sha('a'), title: 'Take coupons', phase: 'testing', gates: [gate('running')], edits: []},
  ...rest
})

const RED = {code: 'base-red', detail: 'ci: search', ids: ['5'], commit: sha('b'), url: run(9)}
const FROZEN = {code: 'frozen', ids: ['20'], detail: 'release day'}
const heldBy = reason => [{phase: 'held', reason}, {hold: reason}]

/** The fields of #8, which is second in line, then those of the board and of #7. */
const STATES = {
  queued: [{phase: 'queued', gates: [gate('waiting')]}],
  'waiting for a runner': [{remarks: [{kind: 'run-waits', gate: 'ci', waitsFor: 'runner'}]}],
  'waiting for an approval': [{remarks: [{kind: 'run-waits', gate: 'ci', waitsFor: 'approval'}]}],
  'read by no gate': [{phase: 'queued', gates: [gate('unaffected', {url: undefined})]}],
  testing: [{dueAtMs: NOW + 20 * 60_000}],
  'testing, after its estimate': [{dueAtMs: NOW}],
  'tested in a batch': [{phase: 'queued', gates: [gate('waiting', {batch: {id: '9', isGreen: false, url: run(2)}})]}],
  'outrun by the base': [{remarks: [{kind: 'base-moving', files: ['VERSION']}]}],
  passed: [{phase: 'ready', gates: [gate('green')]}],
  'a job has failed in a run that goes on': [
    {gates: [gate('running', {failure: failure('own', [], [{...JOB, tests: ['cart `@all`'], isFromLog: true}])})]}
  ],
  failed: [{phase: 'suspect', gates: [{...failed('own'), state: 'rerunning', url: run(2)}]}],
  'failed during a freeze': [{phase: 'held', reason: FROZEN, gates: [failed('own')]}, {hold: FROZEN}],
  'no result': [{phase: 'suspect', gates: [gate('incomplete', {failure: failure('own', [], [])})]}],
  'failed together with others': [{phase: 'suspect', gates: [failed('shared', ['7'])]}],
  'failed as the run ahead did': [{phase: 'queued', gates: [failed('ahead', ['7'])]}],
  'failed as the base did': [{phase: 'queued', gates: [failed('base')]}],
  'failed in an outage': [{phase: 'suspect', gates: [failed('outage')]}],
  'stepped aside': [
    {phase: 'suspect', gates: [failed('own')], remarks: [{kind: 'moved', why: 'suspect', behind: '7'}]}
  ],
  'passing one that stepped aside': [{remarks: [{kind: 'passes', ids: ['6']}]}],
  'held by a red base': heldBy(RED),
  'held by a red base, behind its fix': [...heldBy(RED), {isFixer: true}],
  'fixing the base': [{isFixer: true}, {hold: RED}, {isFixer: true}],
  'not fixing the base': [{isFixer: true, phase: 'queued', gates: [failed('base')]}, {hold: RED}],
  'held by a freeze': heldBy(FROZEN),
  'held by the budget': heldBy({code: 'day-budget', detail: '600'})
}

test.each(Object.keys(STATES))('in line: %s', state => {
  const [own, shared, ahead] = STATES[state]
  const line = [entry('7', 1, ahead), entry('8', 2, own)]
  const board = {line, waiting: [], ...shared}
  const comment = statusComment(line[1], {base: 'main', board, nowMs: NOW})
  expect(`${comment}\n\nStatus: ${statuses.of(line[1], board).description}`).toMatchSnapshot()
})

test('far back in the line, a landing at the front changes nothing', () => {
  const commentIn = length => {
    const line = Array.from({length}, (_, index) => entry(String(30 - length + index), index + 1, {dueAtMs: NOW * 2}))
    return statusComment(line.at(-1), {base: 'main', board: {line, waiting: []}, nowMs: NOW})
  }
  expect(commentIn(12)).toBe(commentIn(11))
  expect(commentIn(11)).toMatchSnapshot()
})

test('every reason', () => {
  const sample = {detail: 'DETAIL', ids: ['7'], files: ['FILE'], commands: ['COMMAND']}
  const comments = REASON_CODES.map(
    code => `${code}\n${notice(reasonNotice({code, ...sample})).replaceAll('\n\n', '\n')}`
  )
  expect(comments.join('\n\n')).toMatchSnapshot()
})

test('landed', () => {
  const failures = [
    {gate: 'ci', url: run(1), cases: ['login']},
    {gate: 'ci', url: run(2), cases: ['search']}
  ]
  const story = {runs: [{gate: 'ci', url: run(3)}], failures, passed: ['6']}
  expect(finalComment({type: 'landed', commit: sha('c'), flaky: ['login'], story}, 'main')).toMatchSnapshot()
})

const JOB_CASE = {id: `${JOB.job}: ${JOB.step}`, job: JOB.job, step: JOB.step}
const TEST_CASES = [{id: 'cart adds up', message: 'Expected 350, got NaN'}]
const EJECTIONS = {
  'a failed test': {last: {cases: TEST_CASES, failedJobs: [JOB_CASE]}},
  'tests named by the log, on a stamped tree': {
    last: {cases: [JOB_CASE], jobs: {failed: [{...JOB, tests: ['cart adds up'], isFromLog: true}]}},
    facts: {mergesGiveTree: false}
  },
  'a test that no run without it executes, from a fork': {
    reason: {detail: 'cart adds up'},
    last: {cases: TEST_CASES},
    isUnconfirmed: true,
    facts: {isFork: true}
  },
  'changing tests': {reason: {code: 'unstable'}, last: {cases: [...'abcde'].map(id => ({id}))}},
  'no result': {reason: {code: 'incomplete'}, last: {cases: [], gap: {code: 'job-skipped', detail: 'e2e'}}}
}

test.each(Object.keys(EJECTIONS))('ejected: %s', state => {
  const {reason, last, isUnconfirmed, facts} = EJECTIONS[state]
  const members = [`7@${sha('7')}`, `8@${sha('8')}`]
  const attempt = id => ({nonce: 'n', base: sha('b'), commit: sha('c'), tree: sha('d'), members, run: {url: run(id)}})
  const proof = {
    failures: [attempt(1), {...attempt(2), ...last}],
    control: attempt(3),
    cases: last.cases,
    isUnconfirmed
  }
  const removal = {
    entry: {id: '8', head: sha('8'), after: []},
    reason: {code: 'culprit', ids: ['5'], ...reason},
    blame: {gate: 'ci', proof}
  }
  expect(removalComment(removal, {base: 'main', isFork: false, mergesGiveTree: true, ...facts})).toMatchSnapshot()
})

test('the dashboard', () => {
  const board = {
    line: [entry('7', 1, {isFixer: true}), entry('8', 2, {phase: 'held', reason: RED, gates: [failed('base')]})],
    waiting: [entry('9', undefined, {phase: 'waiting', reason: {code: 'draft'}, gates: []})],
    hold: RED,
    recentEjections: [{id: '6', title: 'Add tax', atMs: NOW, reason: {code: 'culprit'}, cases: ['tax'], url: run(4)}]
  }
  const landed = [{id: '5', title: 'Search', commit: sha('b'), askedAtMs: NOW - 900_000, atMs: NOW, flaky: ['login']}]
  const flakes = [{id: 'login', gate: 'ci', count: 2, lastAtMs: NOW, runs: [run(5)]}]
  expect(dashboard({base: 'main', board, landed, flakes, minutes: {'2030-01-01': 48}})).toMatchSnapshot()
})
