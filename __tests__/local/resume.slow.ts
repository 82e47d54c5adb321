import {mkdirSync, readdirSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {pathsOf} from '../../src/local/files.js'
import {takeLock} from '../../src/local/lock.js'
import {localPrune, localStatus} from '../../src/local/maintenance.js'
import {GATE, isRunning, Project, until, WAIT} from './project.js'

const ARGS = ['--json', '--merge-method', 'squash', '--gate', `if test -e b; then ${WAIT}; fi`, 'a', 'b']

/** A train that has landed `a`, and is testing `b`. */
async function midway() {
  const project = new Project().branches('a', 'b')
  const train = project.start(ARGS)
  await until(() => train.output.stderr.includes('Landed a') && project.noted('pids').length > 0)
  return {project, train}
}

test('a second train is busy, and Ctrl-C leaves nothing behind', async () => {
  const {project, train} = await midway()
  expect(await project.run('--gate', GATE, 'b')).toMatchObject({status: 75, errors: [{code: 'busy'}]})
  expect(await project.run('--dry-run', '--gate', GATE, 'b')).toMatchObject({status: 0, order: ['b']})
  expect(await localStatus({repo: project.folder})).toMatchObject({status: 'running', pid: train.pid})
  await expect(localPrune({repo: project.folder}, {dryRun: false})).rejects.toThrow('[busy]')
  train.kill('SIGINT')
  expect(await train.ended).toMatchObject({
    status: 130,
    json: {landed: ['a'], held: [{id: 'b', reason: 'interrupted'}]}
  })
  expect(project.noted('pids').filter(isRunning)).toEqual([])
  expect(project.leftovers()).toEqual([])
  project.open()
  expect(await project.run(...ARGS)).toMatchObject({status: 0, landed: ['a', 'b'], runs: 1})
  expect(project.history()).toEqual(['Change a', 'Change b'])
})

test('after a kill the gates end by themselves, and the same command resumes', async () => {
  const {project, train} = await midway()
  train.kill('SIGKILL')
  await train.ended
  await until(() => !project.noted('pids').some(isRunning))
  expect(project.leftovers()).not.toEqual([])
  project.open()
  expect(await project.run(...ARGS)).toMatchObject({status: 0, landed: ['a', 'b'], runs: 1})
  expect(project.history()).toEqual(['Change a', 'Change b'])
  expect(project.leftovers()).toEqual([])
})

test('prune clears what a killed train left, unless it is a dry run', async () => {
  const {project, train} = await midway()
  train.kill('SIGKILL')
  await train.ended
  const where = {repo: project.folder}
  const {logs} = pathsOf(`${project.folder}/.git`, 'main')
  project.write(`${logs}/old.log`, '')
  expect(await localStatus(where)).toMatchObject({status: 'interrupted'})
  const found = await localPrune(where, {dryRun: true})
  expect(found.logs).toEqual([`${logs}/old.log`])
  expect(project.leftovers()).not.toEqual([])
  expect(await localPrune(where, {dryRun: false})).toEqual(found)
  expect(project.leftovers()).toEqual([])
  expect(readdirSync(logs)).toHaveLength(2)
})

test.each([
  ['the remote', 'refs/remotes/origin/main'],
  ['the base', 'refs/heads/main']
])('a kill just after %s has moved lands once, and the work tree follows', async (_, ref) => {
  const project = new Project().branches('a')
  project.git('clone', '--quiet', '--bare', '.', '../remote.git')
  project.git('remote', 'add', 'origin', '../remote.git')
  const hook = `#!/bin/sh\ntest $1 = committed && grep -q ' ${ref}$' && rm "$0" && kill -KILL 0\nexit 0\n`
  project.write('.git/hooks/reference-transaction', hook, 0o755)
  const args = ['--push', '--merge-method', 'squash', '--gate', GATE, 'a']
  expect(await project.run(...args)).toMatchObject({status: null})
  expect(await project.run(...args)).toMatchObject({status: 0, landed: ['a'], runs: 0})
  expect(project.history()).toEqual(['Change a'])
  expect(project.git('-C', '../remote.git', 'rev-parse', 'main')).toBe(project.git('rev-parse', 'main'))
  expect(project.git('status', '--porcelain')).toBe('')
})

test('Ctrl-C at a question lands nothing', async () => {
  const project = new Project().branches('a')
  const train = project.start(['--confirm', '--gate', GATE, 'a'], {input: null})
  await until(() => train.output.stderr.includes('[y/N]'))
  train.kill('SIGINT')
  expect(await train.ended).toMatchObject({status: 130})
  expect(project.history()).toEqual([])
})

test('of many that want the lock at once, no two get it', async () => {
  const folder = `${new Project().scratch}/locks`
  const tries = await Promise.allSettled(Array.from({length: 6}, () => takeLock(folder, 'main')))
  const winners = tries.filter(({status}) => status === 'fulfilled')
  expect(winners.length).toBeLessThan(2)
  expect(readdirSync(folder)).toHaveLength(winners.length)
})

test('a lock is taken over when its process id has gone to another process', async () => {
  const project = new Project()
  const folder = `${project.scratch}/locks`
  mkdirSync(folder)
  const release = await takeLock(folder, 'main')
  const [pid, , host] = readdirSync(folder)[0]?.split('.') ?? []
  await release()
  project.write(`${folder}/${pid}.earlier.${host}.0`, '')
  await takeLock(folder, 'main')
  expect(readdirSync(folder)).toEqual([expect.not.stringContaining('earlier')])
})
