import {existsSync, readdirSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {tolerateClosedPipes} from '../../src/cli/output.js'
import {Screen} from '../../src/cli/run-screen.js'
import {frameOf} from '../../src/cli/run-view.js'
import {localPolicy} from '../../src/local/policy.js'
import type {Board} from '../../src/state/schema.js'
import {GATE, Project} from './project.js'

const POLICY = '.github/merge-train.yml'

test.each([
  [['--repo', '..', '--gate', 'true', 'a'], ['repository-missing']],
  [['--base', 'mian', '--gate', 'true', 'a'], ['base-missing']],
  [
    ['--push', 'aa', 'main'],
    ['branch-missing', 'branch-is-base', 'policy-no-gate', 'remote-missing']
  ],
  [
    ['--gate', 'true', '--timeout', '5', '--max-prefixes', '0', 'a'],
    ['policy-invalid', 'policy-invalid']
  ],
  [['--gate', ' ', 'a'], ['usage']]
])('%j is refused before any effect', async (args, codes) => {
  const project = new Project().branches('a')
  expect(await project.run(...args)).toMatchObject({status: 2, errors: codes.map(code => ({code}))})
  expect(existsSync(`${project.folder}/.git/merge-train`)).toBe(false)
})

test('an old git is refused', async () => {
  const project = new Project()
  project.write('../bin/git', '#!/bin/sh\necho git version 2.34.1\n', 0o755)
  const {status, stderr} = await project.start(['--gate', 'true', 'a'], {env: {PATH: `${project.scratch}/bin`}}).ended
  expect([status, stderr]).toEqual([2, expect.stringContaining('[git-too-old]')])
})

test('a dry run prints the order and the conflicts, and writes nothing', async () => {
  const project = new Project({old: '1'}).branches('parent')
  project.commit('child', {child: ''}, {from: 'parent'})
  for (const name of ['a', 'b']) project.commit(name, {'readme.txt': name})
  project.commit('stale', {old: '2'})
  project.commit('main', {old: '3'})
  const everything = () => [project.git('for-each-ref'), readdirSync(project.folder, {recursive: true})]
  const before = everything()
  const {status, stdout} = await project.start(['--dry-run', '--gate', GATE, 'child', 'a', 'b', 'stale', 'parent'])
    .ended
  expect(stdout.split('\n').filter(line => /^\w/.test(line))).toEqual([
    'slot 1   parent',
    'slot 2   child',
    'slot 3   a',
    'ejected  stale (conflict)',
    'held     b (conflict-ahead)',
    'This was a dry run: no gate was run, and nothing was changed.'
  ])
  expect(status).toBe(1)
  expect(everything()).toEqual(before)
  expect([...project.noted('green'), ...project.leftovers()]).toEqual([])
})

test('only the policy of the base is obeyed, and its workflow gates are named as not run', async () => {
  const policy = (command: string) => `gates: {ci: {workflow: ci.yml}, unit: {command: "${command}", needs: ci}}`
  const project = new Project({[POLICY]: `${policy('test ! -e bad; true')}\nmerge-method: squash`}).branches('a')
  project.commit('bad', {bad: '', [POLICY]: policy('true')})
  project.commit('broken', {[POLICY]: 'gates: 1'})
  project.write(POLICY, policy('true'))
  expect(await project.run('broken', 'bad', 'a')).toMatchObject({
    landed: ['a'],
    ejected: [{id: 'bad', reason: 'culprit', failedCases: ['unit']}],
    held: [{id: 'broken', reason: 'policy-invalid'}],
    gatesNotRun: ['ci'],
    stderr: expect.stringContaining('not run: ci')
  })
  expect(project.history()).toEqual(['Change a'])
})

test('flags override the policy one by one', () => {
  const file = Buffer.from('gates: {unit: {command: make, records: a.xml, timeout: 5m}}\nverify: batch\nreruns: 3')
  expect(localPolicy(file, {reruns: 0, records: ['b.xml']}).policy).toMatchObject({
    gates: [{name: 'unit', records: ['b.xml'], timeoutMs: 300_000}],
    verify: 'batch',
    reruns: 0
  })
})

test('every --gate must pass, each in a clean work tree, with the --records that follow it', async () => {
  const project = new Project().branches('a', '$(bad)')
  project.write('untracked', '')
  project.write('.git/hooks/post-checkout', '#!/bin/sh\ntouch hooked\n', 0o755)
  const clean = 'test -z "$(git status --porcelain)$(git branch --show-current)" && test ! -e untracked && touch mess'
  const tap = `${clean} && printf '1..1\\nok 1 a\\n' > out.tap`
  const picky = `${clean} && test "$MERGE_TRAIN_BRANCHES" != '$(bad)'`
  const args = ['--gate', tap, '--records', 'out.tap', '--gate', picky, '--max-prefixes', '1', '$(bad)', 'a']
  const {status, stdout, stderr} = await project.start(args).ended
  expect(stdout).toMatch(/^landed {3}a\nejected {2}\$\(bad\) \(culprit\)\n.*\n +Failed: gate-2\n +Log: \.git\//)
  expect([status, stdout + stderr]).toEqual([1, expect.not.stringContaining('\x1b')])
})

test('a closed terminal does not end the process before it has cleaned up', () => {
  tolerateClosedPipes()
  expect(() => process.stderr.emit('error', Object.assign(new Error('write EIO'), {code: 'EIO'}))).not.toThrow()
})

const standing = {head: '', title: '', edits: []}
const board: Board = {
  line: [
    {
      ...standing,
      id: 'fix',
      slot: 1,
      phase: 'suspect',
      gates: [{name: 'unit', state: 'rerunning', url: 'one', cases: []}]
    }
  ],
  waiting: [{...standing, id: 'later', phase: 'waiting', reason: {code: 'conflict-ahead'}, gates: []}]
}

test('the live view shows slots, gates and elapsed time, and fits the terminal', () => {
  const run = {gate: 'unit', outcome: 'running' as const, startedAtMs: 60_000}
  const runs = [
    {...run, prefix: ['fix'], log: 'one'},
    {...run, prefix: [], log: 'two'}
  ]
  const scene = {base: 'main', board, runs, startedAtMs: 0, nowMs: 65_000, rowsMax: 20, colour: false}
  expect(frameOf(scene)).toEqual([
    '',
    'Train on main  1:05  2 running',
    '  1  fix    suspect  unit rerunning 0:05',
    '  -  later  waiting  conflict-ahead',
    '  +  unit 0:05 on main'
  ])
  expect(frameOf({...scene, rowsMax: 4}).slice(3)).toEqual(['     and 2 more'])
})

test.each([
  [{}, true],
  [{NO_COLOR: '1'}, false]
])('on a terminal with %j, colour is %s, and the view is erased at the end', (env, isColoured) => {
  const written: string[] = []
  const screen = new Screen({isTTY: true, rows: 24, write: text => written.push(text)}, env)
  screen.watch('main', () => [])
  screen.show(board)
  screen.close()
  expect(written).toEqual([expect.stringContaining('conflict-ahead'), '\r\x1b[4A\x1b[J'])
  expect(written.join('').includes('\x1b[31m')).toBe(isColoured)
})
