import {expect, test} from '@jest/globals'
import {GATE, isRunning, Project, until} from './project.js'

const report = (body = '') => `<testsuite><testcase classname="cart" name="total">${body}</testcase></testsuite>`
const RED = report('<failure/>')
const writes = (xml: string) => `echo '${xml}' > report.xml`

test('a culprit is ejected with its cases and its log, and the rest land', async () => {
  const project = new Project().branches('a', 'bad', 'c')
  const gate = `if test -e bad; then echo broken >&2; ${writes(RED)}; else ${writes(report())}; fi`
  const result = await project.run('--gate', gate, '--records', '*.xml', 'a', 'bad', 'c')
  expect(result).toMatchObject({
    status: 1,
    landed: ['a', 'c'],
    ejected: [{id: 'bad', reason: 'culprit', failedCases: ['cart.total']}],
    held: [],
    flakyCases: []
  })
  expect(project.read(result.ejected[0].log)).toMatch(/\nbroken\n$/)
  expect(result.logs).toHaveLength(result.runs)
  expect(project.files()).toEqual(['a', 'c', 'readme.txt'])
  expect(project.leftovers()).toEqual([])
})

test.each([
  ['squash', 'batch', 'HEAD^'],
  ['rebase', 'each', 'HEAD^'],
  ['merge', 'each', '"$MERGE_TRAIN_BASE_SHA"']
])('a gate that tests only what changed sees every unlanded change: %s, %s, %s', async (method, verify, since) => {
  const project = new Project().branches('bad', 'docs')
  project.commit('bad', {later: 'later'})
  const gate = `git diff --quiet ${since} HEAD -- bad || test ! -e bad`
  const result = await project.run(
    '--gate',
    gate,
    '--merge-method',
    method,
    '--verify',
    verify,
    '--no-reuse',
    'bad',
    'docs'
  )
  expect(result).toMatchObject({landed: ['docs'], ejected: [{id: 'bad', reason: 'culprit'}]})
})

test.each([
  ['passes', report(), {ejected: [{id: 'bad', why: 'It fails a gate that passes without it.'}]}],
  ['fails', RED, {ejected: [], held: [{id: 'bad', reason: 'base-red'}]}]
])('where the base alone runs no test, the control is a revert, which %s', async (_, reverted, expected) => {
  const project = new Project().branches('bad')
  const affected = `if test -e bad; then ${writes(RED)}; else ${writes(reverted)}; fi`
  const gate = `git diff --quiet "$MERGE_TRAIN_BASE_SHA" HEAD || ${affected}`
  expect(await project.run('--gate', gate, '--records', '*.xml', 'bad')).toMatchObject(expected)
  expect(project.leftovers()).toEqual([])
})

test('of two branches that fail only together, the later is ejected', async () => {
  const project = new Project().branches('a', 'b')
  const result = await project.run('--gate', '! test -e a -a -e b', '--max-prefixes', '1', 'a', 'b')
  expect(result).toMatchObject({landed: ['a'], ejected: [{id: 'b', reason: 'culprit'}]})
})

test('a flake is rerun, lands and is named', async () => {
  const project = new Project().branches('a')
  const gate = `if test -e a && mkdir "$SCRATCH/once"; then ${writes(RED)}; exit 1; fi; ${writes(report())}`
  const result = await project.run('--gate', gate, '--records', 'report.xml', 'a')
  expect(result).toMatchObject({status: 0, landed: ['a'], flakyCases: ['cart.total']})
})

test('a child never carries in its ejected parent, in this run or a later one', async () => {
  const project = new Project().branches('parent')
  project.commit('parent', {'readme.txt': 'parent\n'})
  project.commit('child', {'readme.txt': 'one\n'}, {from: 'parent'})
  project.commit('main', {'readme.txt': 'main\n'})
  const held = [{id: 'child', reason: 'contains-other'}]
  const ejected = [{id: 'parent', reason: 'conflict', files: ['readme.txt']}]
  expect(await project.run('--gate', GATE, 'parent', 'child')).toMatchObject({status: 1, landed: [], ejected, held})
  expect(await project.run('--gate', GATE, 'child')).toMatchObject({status: 1, landed: [], held})
  project.git('branch', '-D', 'parent')
  expect(await project.run('--gate', GATE, 'child')).toMatchObject({status: 0})
})

test('a branch that conflicts with one ahead is ejected once that has landed', async () => {
  const project = new Project().branches('c')
  for (const name of ['a', 'b']) project.commit(name, {'readme.txt': name})
  const result = await project.run('--gate', GATE, 'a', 'b', 'c')
  expect(result).toMatchObject({landed: ['a', 'c'], ejected: [{id: 'b', reason: 'conflict', failedCases: []}]})
})

test('a red base holds everyone, and the next run tests again', async () => {
  const project = new Project().branches('a', 'b')
  const args = ['--gate', 'test -e "$SCRATCH/open"', 'a', 'b']
  const held = ['a', 'b'].map(id => ({id, reason: 'base-red', log: expect.any(String)}))
  expect(await project.run(...args)).toMatchObject({status: 1, landed: [], ejected: [], held})
  project.open()
  expect(await project.run(...args)).toMatchObject({status: 0, landed: ['a', 'b'], flakyCases: []})
})

test('the branch that repairs a red base lands first', async () => {
  const project = new Project({bad: ''}).branches('a', 'b')
  project.commit('fix', {bad: null})
  const result = await project.run('--gate', GATE, '--max-prefixes', '2', 'a', 'b', 'fix')
  expect(result).toMatchObject({status: 0, landed: ['fix', 'a', 'b']})
})

test('an ejected branch is tested again when it is named again', async () => {
  const project = new Project().branches('a')
  const args = ['--gate', 'test ! -e a -o -e "$SCRATCH/open"', 'a']
  expect(await project.run(...args)).toMatchObject({ejected: [{id: 'a', reason: 'culprit'}]})
  project.open()
  expect(await project.run(...args)).toMatchObject({status: 0, runs: 1})
})

test('a report that the run did not write proves nothing', async () => {
  const project = new Project({'report.xml': report()}).branches('a')
  const result = await project.run('--gate', `test -e a || ${writes(report())}`, '--records', 'report.xml', 'a')
  expect(result).toMatchObject({status: 1, ejected: [{id: 'a', reason: 'incomplete'}]})
})

test('a gate that never writes its report blames nobody', async () => {
  const result = await new Project().branches('a').run('--gate', 'true', '--records', 'report.xml', 'a')
  expect(result).toMatchObject({status: 1, ejected: [], held: [{id: 'a', reason: 'base-incomplete'}]})
})

test('a timeout ends the whole process group, and so does the end of a gate', async () => {
  const project = new Project().branches('a')
  const gate = `(trap '' TERM; exec sleep 600) & echo $! >> "$SCRATCH/pids"; if mkdir "$SCRATCH/once"; then wait; fi`
  const result = await project.run('--gate', gate, '--timeout', '3s', 'a')
  expect(result.stderr).toMatch(/gave no result on .*: timeout/)
  expect(project.noted('pids').length).toBeGreaterThan(1)
  await until(() => !project.noted('pids').some(isRunning))
})

test('no more than --max-prefixes are under test at once', async () => {
  const project = new Project().branches('a', 'bad', 'c')
  const gate = `for pid in $(cat "$SCRATCH/pids"); do kill -0 $pid && echo $pid >> "$SCRATCH/beside"; done
    echo $$ >> "$SCRATCH/pids"; sleep 0.1; ${GATE}`
  expect(await project.run('--gate', gate, '--max-prefixes', '1', 'a', 'bad', 'c')).toMatchObject({landed: ['a', 'c']})
  expect(project.noted('beside')).toEqual([])
})
