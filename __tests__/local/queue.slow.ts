import {existsSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {localStatus} from '../../src/local/maintenance.js'
import {GATE, isRunning, Project, until, WAIT} from './project.js'

const statusOf = (project: Project) => localStatus({repo: project.folder})

/** A project whose background train is ended with the test. */
function withQueue(...branches: string[]) {
  const project = new Project().branches(...branches)
  project.beforeRemoval.push(async () => {
    const {pid} = await statusOf(project)
    if (pid === undefined || !isRunning(String(pid))) return
    process.kill(pid, 'SIGTERM')
    await until(() => !isRunning(String(pid)))
  })
  return project
}

async function untilStatus(project: Project, isSo: (status: Awaited<ReturnType<typeof statusOf>>) => unknown) {
  while (!isSo(await statusOf(project)));
}
const idle = (project: Project) => untilStatus(project, ({status}) => status === 'idle')
const inLine = (project: Project, id: string) =>
  untilStatus(project, ({board}) => board.line.some(each => each.id === id))

test('twenty work trees join at once, and each hears what became of its own branch', async () => {
  const names = [...Array.from({length: 19}, (_, index) => `w${index}`), 'bad']
  const project = withQueue(...names)
  for (const name of names) project.git('worktree', 'add', `../${name}`, name)
  expect(await project.cli('remember', ['--gate', GATE])).toMatchObject({status: 0})
  const results = await Promise.all(names.map(name => project.cli('add', ['--wait'], `../${name}`)))
  expect(results).toMatchObject(
    names.map(id =>
      id === 'bad'
        ? {status: 1, landed: [], ejected: [{id, reason: 'culprit', failure: {exitCode: 1}}]}
        : {status: 0, landed: [id], ejected: []}
    )
  )
  expect(project.history()).toHaveLength(19)
  expect(project.noted('green')).toEqual(expect.arrayContaining(project.history('%T')))
  await idle(project)
  expect(await statusOf(project)).toMatchObject({queued: [], ejected: [{id: 'bad'}]})
  expect(project.leftovers()).toEqual([])
}, 600_000)

test('a waiting caller takes over from a train that was killed, for the others too', async () => {
  const project = withQueue('a', 'b')
  expect(await project.cli('add', ['--gate', WAIT, 'a'])).toMatchObject({status: 0, queued: [{id: 'a'}]})
  const waiting = project.cli('add', ['--wait', 'b'])
  await until(() => project.noted('pids').length === 2)
  process.kill((await statusOf(project)).pid as number, 'SIGKILL')
  await until(() => project.noted('pids').length === 4)
  project.open()
  expect(await waiting).toMatchObject({status: 0, landed: ['b']})
  expect(project.history()).toEqual(["Merge branch 'a'", "Merge branch 'b'"])
})

test('a branch that is removed never lands, nor does its child carry it in', async () => {
  const project = withQueue('parent', 'other')
  project.commit('child', {child: ''}, {from: 'parent'})
  const waiting = project.cli('add', ['--wait', '--gate', WAIT, 'parent', 'child', 'other'])
  await until(() => project.noted('pids').length === 3)
  expect(await project.cli('remove', ['par*'])).toMatchObject({status: 0, removed: ['parent']})
  project.open()
  expect(await waiting).toMatchObject({
    status: 1,
    landed: ['other'],
    ejected: [{id: 'parent', reason: 'withdrawn'}],
    held: [{id: 'child', reason: 'contains-other'}]
  })
  expect(await project.cli('remove', ['other'])).toMatchObject({status: 2, errors: [{code: 'not-in-train'}]})
  expect(await project.cli('add', ['--wait', '--gate', WAIT, 'parent'])).toMatchObject({status: 0})
})

test('a branch that is removed before a train has taken it is not carried in either', async () => {
  const project = withQueue('first', 'parent')
  project.commit('child', {child: ''}, {from: 'parent'})
  const run = project.run('--gate', WAIT, 'first')
  await until(() => project.noted('pids').length > 0)
  const flags = ['--gate', GATE, '--merge-method', 'squash']
  await project.cli('add', [...flags, 'parent'])
  expect(await project.cli('remove', ['parent'])).toMatchObject({status: 0})
  project.open()
  await run
  const add = (branch: string) => project.cli('add', ['--wait', ...flags, branch])
  expect(await add('child')).toMatchObject({held: [{id: 'child', reason: 'contains-other'}]})
  expect([await add('parent'), await add('child')]).toMatchObject([{status: 0}, {status: 0}])
})

test('a new head replaces the old one, and a second caller for one head shares its outcome', async () => {
  const project = withQueue('a')
  const old = project.cli('add', ['--wait', '--gate', WAIT, 'a'])
  await inLine(project, 'a')
  project.commit('a', {later: ''})
  const args = ['--gate', WAIT, 'a']
  await project.cli('add', args)
  const waiting = project.cli('add', ['--wait', ...args])
  expect(await old).toMatchObject({status: 1, ejected: [{reason: 'head-changed'}]})
  project.open()
  expect(await waiting).toMatchObject({status: 0, landed: ['a']})
  expect([project.history().length, project.files()]).toEqual([1, ['a', 'later', 'readme.txt']])
})

test('a request is tested by the gate that it named, whatever train is running', async () => {
  const project = withQueue('a', 'b', 'c', 'bad')
  const run = project.run('--gate', WAIT, 'a', 'c')
  await until(() => project.noted('pids').length === 2)
  await project.cli('add', ['b'])
  const strict = project.cli('add', ['--wait', '--gate', GATE, 'bad'])
  expect(await project.cli('remove', ['c'])).toMatchObject({status: 0})
  await untilStatus(project, ({queued}) => queued.length === 2)
  project.open()
  expect(await run).toMatchObject({landed: ['a'], ejected: [{id: 'c', reason: 'withdrawn'}]})
  expect(await strict).toMatchObject({status: 1, ejected: [{id: 'bad', reason: 'culprit'}]})
  expect(project.files()).toEqual(['a', 'b', 'readme.txt'])
})

test('a hold that only a person can lift is reported while the train goes on', async () => {
  const project = withQueue('clash', 'slow')
  project.write('clash', 'mine')
  const gate = ['--gate', `if test -e slow; then ${WAIT}; fi; until test -e "$SCRATCH/pids"; do sleep 0.05; done`]
  const waiting = project.cli('add', ['--wait', ...gate, 'clash'])
  await inLine(project, 'clash')
  await project.cli('add', [...gate, 'slow'])
  expect(await waiting).toMatchObject({status: 1, held: [{id: 'clash', reason: 'uncommitted-changes'}]})
  project.open()
  await idle(project)
  expect([project.read('clash'), project.files()]).toEqual(['mine', ['readme.txt', 'slow']])
})

test('in a linked work tree, the branch of the main one can be the base', async () => {
  const project = withQueue('a')
  project.git('branch', '-m', 'main', 'trunk')
  project.git('worktree', 'add', '../a', 'a')
  expect(await project.cli('add', ['--wait', '--gate', GATE], '../a')).toMatchObject({base: 'trunk', landed: ['a']})
  expect(await localStatus({repo: `${project.scratch}/a`})).toMatchObject({base: 'trunk', landed: [{id: 'a'}]})
})

test('an error of the train reaches the caller', async () => {
  const project = withQueue('a')
  project.git('config', 'commit.gpgsign', 'true')
  project.git('config', 'gpg.program', 'false')
  const result = await project.cli('add', ['--wait', '--gate', GATE, 'a'])
  expect(result).toMatchObject({status: 2, errors: [{code: 'signing-failed'}]})
  await idle(project)
})

test('Ctrl-C ends the wait, and not the request', async () => {
  const project = withQueue('a')
  const caller = project.start(['--wait', '--json', '--gate', WAIT, 'a'], {command: 'add'})
  await until(() => project.noted('pids').length > 0)
  caller.kill('SIGINT')
  expect(await caller.ended).toMatchObject({status: 130, json: {held: [{id: 'a', reason: 'interrupted'}]}})
  project.open()
  await idle(project)
  expect(project.files()).toContain('a')
})

test('a request that cannot work is refused before it is queued', async () => {
  const project = withQueue('a')
  expect(await project.cli('add', ['--copy', '.env'])).toMatchObject({
    status: 2,
    errors: [{code: 'branch-is-base'}, {code: 'policy-no-gate'}, {code: 'copy-missing'}]
  })
  expect(await project.cli('remember', ['--gate', 'true', '--timeout', '5'])).toMatchObject({status: 2})
  expect(existsSync(`${project.folder}/.git/merge-train`)).toBe(false)
})
