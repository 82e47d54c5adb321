import {execSync} from 'node:child_process'
import {cpSync, existsSync, mkdirSync, rmSync, symlinkSync} from 'node:fs'
import {describe, expect, test} from '@jest/globals'
import {expandPatterns} from '../../src/local/branch-names.js'
import {readCopies, writeCopies} from '../../src/local/copies.js'
import {isDeciding} from '../../src/local/deciding-runs.js'
import {findLeaks} from '../../src/local/leaks.js'
import {Repository} from '../../src/local/repository.js'
import {remember, withRemembered} from '../../src/local/settings.js'
import {squashMessage} from '../../src/local/squash-message.js'
import {Turns} from '../../src/local/turns.js'
import {WarmTrees} from '../../src/local/warm-trees.js'
import {blame} from '../../src/train/blame/blame.js'
import {Rig} from '../train/rig.js'
import {Project} from './project.js'

test('a warm work tree keeps what setup left and nothing else, and says when that is not enough', async () => {
  const project = new Project({'src/a': 'a', 'api/package-lock.json': '1', 'tools/get.sh': '1'})
  const tree = await new WarmTrees(await Repository.open(project.folder), `${project.scratch}/trees`).open('test', 0)
  project.beforeRemoval.push(async () => execSync(`rm -rf '${tree.folder}'`))
  const sh = (script: string) => execSync(script, {cwd: tree.folder, env: project.env, encoding: 'utf8'})
  const prepare = async (branch: string, isClean = false) => {
    const order = {commit: project.git('rev-parse', branch), setup: 'sh ./tools/get.sh', copies: [], isClean}
    const cause = await tree.prepare(order)
    if (cause) sh('mkdir -p deps && echo 1 > deps/lib && git config from.setup yes')
    if (cause) await tree.keepInstallation()
    return cause
  }
  expect(await prepare('main')).toBe('the work tree is new')
  sh(`git update-index --skip-worktree src/a && printf b > src/a && rm -r tools && ln -s '${project.scratch}' tools
    git tag mess; git config from.gate yes; git init -q nested; touch deps/cache src/new; rm readme.txt`)
  project.branches('next')
  expect(await prepare('next')).toBeUndefined()
  expect(sh('cat src/a; git status --porcelain -uall; git tag; git config --get-regexp ^from')).toBe(
    'a?? deps/lib\nfrom.setup yes\n'
  )
  expect(existsSync(`${project.scratch}/.gitconfig`)).toBe(true)

  sh('echo 2 >> deps/lib')
  expect(await prepare('main')).toBe('deps/lib is no longer as the setup left it')
  expect(await prepare('main', true)).toMatch(/starts clean/)
  for (const path of ['deps/lib', 'api/package-lock.json', 'tools/get.sh']) {
    project.commit('main', {[path]: 'changed'})
    expect(await prepare('main')).toBe(`${path} has changed`)
  }
})

test('a warm work tree is made anew when a file that setup copied has changed', async () => {
  const project = new Project({'src/app/main.py': 'one', 'tests/main.py': 'two'})
  const tree = await new WarmTrees(await Repository.open(project.folder), `${project.scratch}/trees`).open('test', 0)
  project.beforeRemoval.push(async () => rmSync(tree.folder, {recursive: true}))
  const prepare = (commit: string) => tree.prepare({commit, setup: 'pip install .', copies: [], isClean: false})
  await prepare(project.git('rev-parse', 'main'))
  cpSync(`${tree.folder}/src`, `${tree.folder}/.venv/site-packages`, {recursive: true})
  await tree.keepInstallation()
  expect(await prepare(project.commit('main', {'tests/main.py': 'new'}))).toBeUndefined()
  expect(await prepare(project.commit('main', {'src/app/main.py': 'new'}))).toBe('src/app/main.py has changed')
})

test.each([
  ['package-lock.json', undefined],
  ['settings.ini', expect.stringContaining('changes the tracked file settings.ini')]
])('a warm work tree does not lose what setup did to a tracked file, but for a lock file: %s', async (path, cause) => {
  const project = new Project({[path]: 'lenient'})
  const tree = await new WarmTrees(await Repository.open(project.folder), `${project.scratch}/trees`).open('test', 0)
  project.beforeRemoval.push(async () => rmSync(tree.folder, {recursive: true}))
  const order = {commit: project.git('rev-parse', 'main'), setup: 'configure', copies: [], isClean: false}
  await tree.prepare(order)
  project.write(`${tree.folder}/${path}`, 'strict')
  await tree.keepInstallation()
  expect(await tree.prepare(order)).toEqual(cause)
})

test('a copy of a repository neither uses nor removes the warm work trees of the original', async () => {
  const project = new Project()
  const repository = await Repository.open(project.folder)
  const treesIn = (name: string) => new WarmTrees(repository, `${project.scratch}/${name}`)
  const tree = await treesIn('original').open('test', 0)
  mkdirSync(tree.folder)
  project.beforeRemoval.push(async () => rmSync(tree.folder, {recursive: true, force: true}))
  cpSync(`${project.scratch}/original`, `${project.scratch}/copy`, {recursive: true})
  expect(await treesIn('copy').remove({dryRun: true})).toMatchObject({folders: []})
  expect((await treesIn('copy').open('test', 0)).folder).not.toBe(tree.folder)
  expect((await treesIn('original').open('test', 0)).folder).toBe(tree.folder)
})

test('a command that names a folder or a script of another checkout is found', async () => {
  const project = new Project()
  for (const path of ['.env', 'test.sh']) project.write(path, '')
  for (const path of ['check', 'node_modules/.bin/lint']) project.write(path, '', 0o755)
  const {folder, scratch} = project
  const targetsOf = async (script: string, checkout = folder) =>
    (await findLeaks({folder: '/nowhere/tree', checkouts: [checkout], env: {}, script})).map(({target}) => target)
  expect(await targetsOf(`cd '${folder}' && make`)).toEqual([folder])
  expect(await targetsOf(`make -C ${scratch};`, scratch)).toEqual([scratch])
  expect(await targetsOf(`"${folder}/check"`)).toEqual([`${folder}/check`])
  expect(await targetsOf(`sh "${folder}/test.sh"`)).toEqual([`${folder}/test.sh`])
  expect(await targetsOf(`cp "${folder}/.env" . && "${folder}/node_modules/.bin/lint" /bin`)).toEqual([])
})

test('a copy replaces nothing of the commit, follows no link, and stays inside', async () => {
  const project = new Project()
  for (const path of ['.env', 'readme.txt', 'link/key']) project.write(`../mine/${path}`, 'mine')
  symlinkSync(project.env.TMPDIR, `${project.folder}/link`)
  await writeCopies(project.folder, await readCopies(['.env', 'readme.txt', 'link/key'], [`${project.scratch}/mine`]))
  expect([project.read('.env'), project.read('readme.txt'), project.leftovers()]).toEqual(['mine', 'one\n', []])
  await expect(readCopies(['../.gitconfig'], [project.folder])).rejects.toThrow('[copy-missing]')
})

test('links, editable installs and search paths that lead into another checkout are found', async () => {
  const project = new Project()
  const [checkout, folder] = [project.folder, `${project.scratch}/gate`]
  mkdirSync(`${folder}/node_modules/@own`, {recursive: true})
  symlinkSync(checkout, `${folder}/node_modules/@own/lib`)
  symlinkSync('..', `${folder}/node_modules/inside`)
  project.write(`${folder}/.venv/lib/python3.12/site-packages/own.pth`, `${folder}/src\n`)
  project.write(`${folder}/.venv/lib/python3.12/site-packages/app.pth`, `${checkout}/src\n`)
  const finder = `${project.scratch}/env/lib/python3.12/site-packages/__editable___app_finder.py`
  project.write(finder, `MAPPING = {'app': '${checkout}/app'}`)
  const env = {PATH: `${project.scratch}/env/bin`, NODE_PATH: `lib:${checkout}`, PYTHONPATH: `${checkout}-other`}
  const leaks = await findLeaks({folder, checkouts: [checkout], env, script: ''})
  const sources = ['node_modules/@own/lib', '.venv/lib/python3.12/site-packages/app.pth', finder, '$NODE_PATH']
  expect(leaks.map(({source}) => source)).toEqual(sources)
})

test('a run that needs the machine waits for those under way, and later ones wait for it', async () => {
  const turns = new Turns()
  const given: string[] = []
  const take = (name: string, {isAlone = false, slots = [] as number[], signal = new AbortController().signal} = {}) =>
    turns.take({isAlone, slots, signal}).then(turn => {
      given.push(`${name} ${turn?.slot}`)
      return turn
    })
  const cancellation = new AbortController()
  const [a, b] = [await take('a', {slots: [1]}), await take('b', {slots: [1]})]
  const [gone, alone, later] = [
    take('gone', {isAlone: true, signal: cancellation.signal}),
    take('alone', {isAlone: true}),
    take('later')
  ]
  cancellation.abort()
  a.release()
  await gone
  expect(given).toEqual(['a 1', 'b 0', 'gone undefined'])
  b.release()
  expect([a.isCrowded, await alone, given.length]).toMatchObject([true, {hasWaited: true, isCrowded: false}, 4])
  ;(await alone).release()
  expect(await later).toMatchObject({slot: 0, isCrowded: false})
})

describe('deciding runs', () => {
  test.each([
    ['a first run', 'AB', ['AB pending 1'], false],
    ['a rerun', 'AB', ['AB red:x 0-1', 'AB pending 1'], true],
    ['a run of the base', 'A', ['- pending 1'], true],
    ['a suspect on a new prefix', 'B', ['A green 0-1', 'AB red:x 0-1', 'B pending 1'], true],
    ['one that failed behind a culprit', 'B', ['A red:x 0-1', 'AB red:x 0-1', 'B pending 1'], false]
  ])('%s', (_, line, runs, expected) => {
    const {attempts} = new Rig(runs).history
    const state = {entries: [...line].map(id => ({id, head: 'h'})), landed: []}
    expect(isDeciding(attempts.at(-1), attempts, state as never)).toBe(expected)
  })

  test('a failure that shared its machine is run again before anyone is ejected', () => {
    const rig = new Rig(['A red:x 0-1', '- green 1-2'], {policy: {reruns: 0}})
    const verdict = () => blame(rig.prefixes('A'), rig.history, rig.nowMs, rig.policy).at(-1).verdict
    expect(verdict()).toMatchObject({kind: 'at-fault'})
    rig.history.attempts[0].isShared = true
    expect(verdict()).toMatchObject({kind: 'suspect', rerun: true})
  })
})

test('a squash keeps bodies, and gathers trailers and authors at its end', () => {
  const [ann, bob] = ['Ann <ann@example.com>', 'Bob <bob@example.com>']
  const first = {
    author: ann,
    message: `feat: add f\n\nNote: a body\nof two lines.\n\nFixes #12\nSigned-off-by: ${ann}\n`
  }
  const second = {author: bob, message: `fix: typo\n\nSigned-off-by: ${ann}\nRefs: one,\n  two\n`}
  expect(squashMessage('x', [first, second], bob)).toBe(`Squash branch 'x'

* feat: add f

Note: a body
of two lines.

Fixes #12

* fix: typo

Signed-off-by: ${ann}
Refs: one,
  two
Co-authored-by: ${ann}`)
  expect(squashMessage('x', [first], ann)).toBe(first.message.trim())
  expect(squashMessage('x', [{author: ann, message: 'One'}], bob)).toBe(`One\n\nCo-authored-by: ${ann}`)
})

test.each([
  ['agent/*', 'agent/2 agent/10 agent/deep/x'],
  ['agent/10 *', 'agent/10 agent/2 agent/deep/x'],
  ['origin/*', 'origin/b'],
  ['agent/? none/*', 'agent/2 none/*']
])('the patterns %j stand for %j', (given, expected) => {
  const local = ['main', 'agent/10', 'agent/2', 'agent/deep/x'].map(name => [name, {ref: `refs/heads/${name}`}])
  const remote = ['origin/b', 'origin/main'].map(name => [name, {ref: `refs/remotes/${name}`}])
  const branches = new Map([...local, ...remote] as never)
  expect(expandPatterns(given.split(' '), 'main', branches as never).join(' ')).toBe(expected)
})

test('flags override what is remembered one by one, unless they name a gate', async () => {
  const repository = await Repository.open(new Project().folder)
  const gates = [{command: 'make', records: []}]
  await remember(repository, {gates, setup: 'npm ci', reruns: 2})
  expect(await withRemembered(repository, {gates: [], setup: undefined, reruns: 0})).toEqual({
    gates,
    setup: 'npm ci',
    reruns: 0
  })
  expect(await withRemembered(repository, {gates})).toEqual({gates})
})
