import {existsSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {pathsOf} from '../../src/local/files.js'
import {GATE, Project, until, WAIT} from './project.js'

test.each([
  ['merge', ["Merge branch 'größe'", "Merge branch 'child'", "Merge branch 'other'"]],
  ['squash', ["Squash branch 'größe'", 'Third', 'Change other']],
  ['rebase', ['First', 'Second', 'Third', 'Change other']]
])('%s lands a stack in order, on tested trees, and never twice', async (method, subjects) => {
  const project = new Project().branches('other')
  project.commit('größe', {size: '1\n'}, {message: 'First'})
  project.commit('größe', {size: '2\n'}, {message: 'Second'})
  project.commit('child', {size: '3\n'}, {message: 'Third', from: 'größe'})
  const args = ['--gate', GATE, '--merge-method', method, 'child', 'größe', 'other']
  const landed = ['größe', 'child', 'other']
  expect(await project.run(...args)).toMatchObject({status: 0, landed, ejected: [], held: [], flakyCases: [], runs: 3})
  expect(project.history()).toEqual(subjects)
  expect(project.history('%T').slice(-3).sort()).toEqual(project.noted('green').sort())
  expect(new Set(project.history('%cn'))).toEqual(new Set(['writer']))
  expect(project.read('size')).toBe('3\n')
  expect(project.git('status', '--porcelain')).toBe('')
  expect(project.git('fsck', '--no-dangling')).toBe('')
  expect(project.leftovers()).toEqual([])

  expect(await project.run(...args)).toMatchObject({status: 0, landed, runs: 0})
  expect(project.history()).toEqual(subjects)
})

test('a child lands in a later run than its squashed parent', async () => {
  const project = new Project()
  project.commit('parent', {size: '1\n'})
  project.commit('child', {size: '2\n'}, {from: 'parent', message: 'Grow'})
  await project.run('--gate', GATE, '--merge-method', 'squash', '--delete-merged', 'parent')
  expect(await project.run('--gate', GATE, '--merge-method', 'squash', 'child')).toMatchObject({status: 0})
  expect(project.history()).toEqual(['Change size', 'Grow'])
})

test('a landing that was taken off the base can be made again', async () => {
  const project = new Project().branches('a')
  await project.run('--gate', GATE, '--merge-method', 'squash', 'a')
  project.git('reset', '--hard', 'main~')
  expect(await project.run('--gate', GATE, '--merge-method', 'squash', 'a')).toMatchObject({status: 0, runs: 0})
  expect(project.files()).toContain('a')
})

test('a branch lands once, even when the state has no room left to remember it', async () => {
  const project = new Project().branches('a')
  await project.run('--gate', GATE, '--merge-method', 'squash', 'a')
  project.commit('main', {a: null})
  const {state} = pathsOf(`${project.folder}/.git`, 'main')
  project.write(state, JSON.stringify({...JSON.parse(project.read(state)), landed: []}))
  expect(await project.run('--gate', GATE, '--merge-method', 'squash', 'a')).toMatchObject({status: 0, landed: ['a']})
  expect(project.files()).not.toContain('a')
})

test('an unnamed parent lands inside its child, and is named in a warning', async () => {
  const project = new Project().branches('parent')
  project.commit('child', {child: ''}, {from: 'parent'})
  const result = await project.run('--gate', GATE, 'child')
  expect(result).toMatchObject({status: 0, stderr: expect.stringContaining('The commits of parent are inside')})
  expect(await project.run('--gate', GATE, 'parent')).toMatchObject({status: 0, landed: ['parent'], runs: 0})
})

test('a batch lands on the green of its last prefix', async () => {
  const project = new Project().branches('a', 'b')
  const result = await project.run('--gate', `test -e b || { ${WAIT}; }`, '--verify', 'batch', 'a', 'b')
  expect(result).toMatchObject({status: 0, landed: ['a', 'b']})
  expect(project.leftovers()).toEqual([])
})

test('uncommitted changes stop only the landing that would touch them', async () => {
  const project = new Project().branches('new', 'env', 'apart')
  project.commit('edit', {'readme.txt': 'two\n'})
  project.write('readme.txt', 'mine\n')
  project.write('new', 'untracked\n')
  project.write('.git/info/exclude', 'env\n')
  project.write('env', 'ignored\n')
  expect(await project.run('--gate', GATE, 'edit', 'new', 'env', 'apart')).toMatchObject({
    status: 1,
    landed: ['apart'],
    held: [
      {id: 'edit', reason: 'uncommitted-changes', files: ['readme.txt']},
      {id: 'new', reason: 'uncommitted-changes', files: ['new']},
      {id: 'env', reason: 'uncommitted-changes', files: ['env']}
    ]
  })
  expect(['readme.txt', 'new', 'apart'].map(project.read)).toEqual(['mine\n', 'untracked\n', 'apart\n'])
  project.git('stash', '--include-untracked')
  expect(await project.run('--gate', GATE, 'edit', 'new')).toMatchObject({status: 0})
})

test('the base follows in a linked work tree, and the current one is left alone', async () => {
  const project = new Project().branches('a', 'b')
  project.git('switch', 'b')
  project.git('worktree', 'add', '../trunk', 'main')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0})
  expect(project.read('../trunk/a')).toBe('a\n')
  expect(existsSync(`${project.folder}/a`)).toBe(false)
})

test('a base that moves is tested again, and a branch that moves is put out', async () => {
  const project = new Project().branches('a', 'b')
  const train = project.start(['--json', '--gate', `${WAIT}; ${GATE}`, 'a', 'b'])
  await until(() => project.noted('pids').length === 2)
  project.commit('main', {outside: ''})
  project.commit('b', {late: ''})
  project.open()
  expect((await train.ended).json).toMatchObject({landed: ['a'], ejected: [{id: 'b', reason: 'head-changed'}]})
  expect(project.files()).toEqual(['a', 'outside', 'readme.txt'])
  expect(project.noted('green')).toContain(project.history('%T').at(-1))
})

test('--confirm lands only on a yes', async () => {
  const project = new Project().branches('a', 'b', 'c')
  const args = ['--json', '--confirm', '--gate', GATE, 'a', 'b', 'c']
  const {json, stderr} = await project.start(args, {input: 'n\nyes\n'}).ended
  expect(stderr.match(/Land \w\? /g)).toEqual(['Land a? ', 'Land b? ', 'Land c? '])
  expect(json).toMatchObject({landed: ['b'], held: ['a', 'c'].map(id => ({id, reason: 'declined'}))})
  expect(project.files()).toEqual(['b', 'readme.txt'])
})

test('--delete-merged spares a dirty work tree, and a branch that did not land', async () => {
  const project = new Project().branches('clean', 'dirty', 'bad')
  for (const name of ['clean', 'dirty']) project.git('worktree', 'add', `../${name}`, name)
  project.git('config', 'status.showUntrackedFiles', 'no')
  project.write('../dirty/notes', 'mine')
  const args = ['--delete-merged', '--gate', GATE, 'clean', 'dirty', 'bad']
  expect(await project.run(...args)).toMatchObject({deleted: ['clean'], kept: [{id: 'dirty'}]})
  expect(project.git('branch', '--format=%(refname:short)')).toBe('bad\ndirty\nmain')
  expect(existsSync(`${project.scratch}/clean`)).toBe(false)
  expect(project.read('../dirty/notes')).toBe('mine')
  expect(await project.run(...args.slice(0, -1))).toMatchObject({status: 0, landed: ['clean', 'dirty']})
})

test('--push keeps the remote in step, and never overwrites it', async () => {
  const project = new Project().branches('a', 'b', 'theirs')
  project.git('clone', '--quiet', '--bare', '.', '../remote.git')
  project.git('remote', 'add', 'origin', '../remote.git')
  const remoteTip = () => project.git('-C', '../remote.git', 'rev-parse', 'main')
  expect(await project.run('--push', '--gate', GATE, 'a')).toMatchObject({status: 0})
  const tip = project.git('rev-parse', 'main')
  expect(remoteTip()).toBe(tip)

  const train = project.start(['--json', '--push', '--gate', WAIT, 'b'])
  await until(() => project.noted('pids').length === 1)
  const theirs = project.commit('later', {later: ''})
  project.git('push', 'origin', 'later:main')
  project.open()
  expect((await train.ended).json).toMatchObject({landed: [], held: [{id: 'b', reason: 'landing-refused'}]})
  expect([project.git('rev-parse', 'main'), remoteTip()]).toEqual([tip, theirs])
  expect(await project.run('--push', '--gate', GATE, 'b')).toMatchObject({status: 2, errors: [{code: 'remote-ahead'}]})
})

test.each([
  ['bare', ['--bare'], 'a'],
  ['shallow', ['--depth=2', '--no-single-branch'], 'origin/a'],
  ['partial', ['--filter=blob:none'], 'origin/a'],
  ['sparse', ['--sparse'], 'origin/a']
])('a %s clone will do', async (_, flags, branch) => {
  const project = new Project({'deep/file': ''})
  project.commit('main', {list: '1\n2\n3\n'})
  project.commit('a', {list: 'a\n2\n3\n'})
  project.commit('main', {list: '1\n2\nmain\n'})
  project.git('config', 'uploadpack.allowFilter', 'true')
  project.git('config', 'uploadpack.allowAnySHA1InWant', 'true')
  project.git('clone', '--quiet', ...flags, `file://${project.folder}`, '../clone')
  expect(await project.run('--repo', '../clone', '--gate', 'test -e deep/file', branch)).toMatchObject({status: 0})
  expect(project.git('-C', '../clone', 'show', 'main:list')).toBe('a\n2\nmain')
})

test('a SHA-256 repository will do', async () => {
  const project = new Project({}, ['--object-format=sha256']).branches('a')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0, landed: ['a']})
})
