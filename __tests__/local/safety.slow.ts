import {existsSync, renameSync, symlinkSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {fetchStatusReport} from '../../src/cli/status-report.js'
import {logText, statusText} from '../../src/cli/status-view.js'
import {GATE, Project, until, WAIT} from './project.js'

test('no ignored file makes way for a landing, whatever takes its place', async () => {
  const project = new Project({'folder/tracked': ''}).branches('link')
  project.commit('over-file', {'out/new': ''})
  project.commit('over-folder', {'folder/tracked': null, folder: ''})
  project.commit('beside', {'cache/new': ''})
  project.write('.git/info/exclude', 'out\n.env\nlink\ncache\n')
  for (const path of ['out', 'folder/.env', 'cache/old']) project.write(path, 'mine')
  symlinkSync('nowhere', `${project.folder}/link`)
  expect(await project.run('--gate', GATE, 'over-file', 'over-folder', 'link', 'beside')).toMatchObject({
    landed: ['beside'],
    held: ['out', 'folder/.env', 'link'].map(file => ({
      reason: 'uncommitted-changes',
      files: expect.arrayContaining([file])
    }))
  })
  expect(['out', 'folder/.env', 'cache/old'].map(project.read)).toEqual(['mine', 'mine', 'mine'])
})

test('the base stays while its work tree cannot be found', async () => {
  const project = new Project().branches('a', 'b')
  project.git('switch', 'b')
  project.git('worktree', 'add', '../trunk', 'main')
  renameSync(`${project.scratch}/trunk`, `${project.scratch}/moved`)
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({held: [{reason: 'landing-refused'}]})
  project.git('worktree', 'repair', '../moved')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0})
  expect(project.read('../moved/a')).toBe('a\n')
})

test('the work tree follows when its git folder is elsewhere', async () => {
  const project = new Project({}, ['--separate-git-dir=../store']).branches('a')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0})
  expect(project.read('a')).toBe('a\n')
})

test('a locked index ends the run, and is not waited for', async () => {
  const project = new Project().branches('a')
  project.write('.git/index.lock', '')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 1, held: [{id: 'a', reason: 'merge-delayed'}]})
})

test('--delete-merged spares work that git status does not show, and a branch that was just begun', async () => {
  const project = new Project().branches('outer', 'inner', 'hidden', 'clean')
  project.git('branch', 'begun')
  project.write('.git/info/exclude', 'trees\n')
  for (const name of ['outer', 'hidden', 'begun', 'clean']) project.git('worktree', 'add', `../${name}`, name)
  project.git('worktree', 'add', '../outer/trees/inner', 'inner')
  project.git('-C', '../hidden', 'update-index', '--skip-worktree', 'readme.txt')
  const mine = ['../outer/trees/inner/notes', '../hidden/readme.txt']
  for (const path of mine) project.write(path, 'mine')
  const result = await project.run('--delete-merged', '--gate', GATE, 'outer', 'hidden', 'begun', 'clean')
  expect(result).toMatchObject({deleted: ['clean'], kept: [{id: 'outer'}, {id: 'hidden'}, {id: 'begun'}]})
  expect(mine.map(project.read)).toEqual(['mine', 'mine'])
  expect(existsSync(`${project.scratch}/begun`)).toBe(true)
})

test('--delete-merged spares a branch whose landing was undone during the run', async () => {
  const project = new Project().branches('a', 'b')
  const train = project.start(['--json', '--delete-merged', '--gate', `if test -e b; then ${WAIT}; fi`, 'a', 'b'])
  await until(() => train.output.stderr.includes('Landed a'))
  project.git('reset', '--hard', 'main~')
  project.open()
  expect((await train.ended).json).toMatchObject({deleted: ['b'], kept: [{id: 'a'}]})
})

test('a child that forked midway does not carry in part of a parent that an earlier run ejected', async () => {
  const project = new Project().branches('parent')
  project.commit('child', {child: ''}, {from: 'parent'})
  project.commit('parent', {bad: ''})
  expect(await project.run('--gate', GATE, 'parent')).toMatchObject({ejected: [{id: 'parent'}]})
  expect(await project.run('--gate', GATE, 'child')).toMatchObject({held: [{id: 'child', reason: 'contains-other'}]})
})

test('shared commits belong to the older branch, whichever is named first', async () => {
  const project = new Project()
  Object.assign(project.env, {GIT_COMMITTER_DATE: '1700000000 +0000'})
  project.branches('parent')
  Object.assign(project.env, {GIT_COMMITTER_DATE: '1700000060 +0000'})
  project.commit('child', {child: ''}, {from: 'parent'})
  project.commit('parent', {bad: ''})
  expect(await project.run('--gate', GATE, 'child', 'parent')).toMatchObject({
    ejected: [{id: 'parent'}],
    held: [{id: 'child', reason: 'contains-other'}]
  })
})

test('a branch whose name is a number is not shown as a pull request', async () => {
  const project = new Project().branches('7')
  project.commit('12', {bad: ''})
  project.commit('13', {child: ''}, {from: '12'})
  const {stdout, stderr} = await project.start(['--gate', GATE, '7', '12', '13']).ended
  const report = await fetchStatusReport({repo: project.folder, local: true})
  expect(stderr).toContain('Landed 7 as')
  expect(stdout).toContain('unlanded commits of 12.')
  expect(stdout + stderr + statusText(report) + logText(report)).not.toMatch(/#\d/)
})

test('a relative temporary folder is taken from where the command runs', async () => {
  const project = new Project().branches('a')
  project.git('clone', '--quiet', '--bare', '.', '../deep/clone')
  const args = ['--repo', '../deep/clone', '--gate', 'test -e readme.txt', 'a']
  expect(await project.start(args, {env: {TMPDIR: '../tmp dir'}}).ended).toMatchObject({status: 0})
})
