import {existsSync, mkdirSync, readdirSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {describe, expect, test} from '@jest/globals'
import {startSandbox} from '../../sandbox/index.js'
import {withOrigin} from '../../src/release/already-picked.js'
import {isRunning, Project, until, WAIT} from '../local/project.js'
import {Releasing, startCli} from './repository.js'

const lines = (...words: string[]) => words.map(word => `${word}\n`).join('')
const short = (commit: string) => commit.slice(0, 7)

describe('a cut', () => {
  test('makes a branch and extends it, from a clone that is behind and has work in progress', async () => {
    const project = new Releasing({list: lines('1', '2', '3', '4', '5')})
    project.commit('main', {list: lines('unwanted', '2', '3', '4', '5')})
    const fix = project.commit(
      'main',
      {list: lines('unwanted', '2', '3', '4', 'fixed')},
      {message: 'Fix $(it)\n\n# Why'}
    )
    const [later] = project.add('später')
    project.publish()
    project.git('reset', '--quiet', '--hard', project.first)
    project.git('update-ref', 'refs/remotes/origin/main', project.first)
    project.git('reflog', 'expire', '--expire=now', '--all')
    project.git('prune')
    project.write('list', 'staged\n')
    project.git('add', 'list')
    project.write('list', 'edited\n')
    const before = project.checkout()

    const created = await project.cut('--from', project.first, '--pick', short(fix))
    expect(created).toMatchObject({
      exit: 0,
      outcome: 'created',
      base: 'main',
      picks: [{commit: fix, as: project.released()}]
    })
    expect(project.there('show', 'release:list')).toBe('1\n2\n3\n4\nfixed')
    expect(project.there('log', '-1', '--date=raw', '--format=%P|%an <%ae> %ad|%cn|%B', 'release')).toBe(
      `${project.first}|author <author@example.com> 1700000000 +0100|writer|Fix $(it)\n\n# Why\n\n(cherry picked from commit ${fix})`
    )

    const extended = await project.cut('--append', '--from', project.first, '--pick', later)
    expect(extended).toMatchObject({exit: 0, outcome: 'extended', start: created.tip, tip: project.released()})
    expect(project.there('rev-parse', 'release^')).toBe(created.tip)
    expect(project.there('show', 'release:später')).toBe('später')
    expect(project.checkout()).toEqual(before)
    expect(existsSync(join(project.folder, '.git/FETCH_HEAD'))).toBe(false)
  })

  test('runs no gate and pushes nothing in a dry run', async () => {
    const project = new Releasing()
    const [a] = project.add('a')
    project.publish()
    const args = ['cut', 'release', '--from', project.first, '--pick', a, '--gate', 'false', '--dry-run']
    const {exit, stdout} = await startCli(project, args).ended
    expect(exit).toBe(0)
    expect(stdout).toContain(`pick ${short(a)} (Add a)\nrelease can be built on ${short(project.first)}.`)
    expect(project.released()).toBe('')
  })

  test('takes a patch again that was picked and then reverted', async () => {
    const project = new Releasing()
    const picks = [...project.add('a'), project.commit('main', {a: null})]
    const [again] = project.add('a')
    project.publish()
    await project.cut('--from', project.first, '--pick', ...picks)
    expect(await project.cut('--append', '--pick', again)).toMatchObject({exit: 0, outcome: 'extended'})
    expect(project.there('show', 'release:a')).toBe('a')
  })

  test.each([
    ['', ''],
    ['Fix: it', 'Fix: it\n\n'],
    ['Fix\n\nBecause.\n', 'Fix\n\nBecause.\n\n'],
    ['Fix\n\nSigned-off-by: writer\n', 'Fix\n\nSigned-off-by: writer\n']
  ])('names the origin after %j', (message, lead) => {
    expect(withOrigin(message, 'abc')).toBe(`${lead}(cherry picked from commit abc)\n`)
  })
})

describe('refusals', () => {
  test('all come together, before any gate or push', async () => {
    const project = new Releasing({'readme.txt': lines('1', '2', '3', '4', '5')})
    const [old, good] = project.add('old', 'good')
    project.commit('main', {'readme.txt': null, renamed: lines('1', '2', '3', '4', '5')})
    const needed = project.commit('main', {renamed: lines('1', '2', '3', '4', 'x')})
    const clashing = project.commit('main', {renamed: lines('1', '2', '3', '4', 'y')})
    project.branches('side', 'unlanded').git('merge', '--quiet', '--no-ff', 'side')
    project.publish()
    const picks = [good, short(good), 'unlanded', 'main', '^main', old, clashing]
    const result = await project.cut('--from', old, '--pick', ...picks, '--gate', 'echo ran > "$SCRATCH/gate"')
    expect(result).toMatchObject({
      exit: 2,
      codes: ['pick-repeated', 'pick-not-on-base', 'pick-is-merge', 'commit-unknown', 'pick-present', 'pick-conflict']
    })
    expect(result.errors.at(-1)).toMatchObject({
      message: expect.stringContaining('conflicts in readme.txt'),
      hint: expect.stringContaining(short(needed))
    })
    expect([project.released(), project.noted('gate'), project.leftovers()]).toEqual(['', [], []])
  })

  test('a pick is present as an earlier pick, as an equal patch, or inside a larger commit', async () => {
    const project = new Releasing()
    const picks = project.add('a', 'b', 'c')
    const message = `Backport\n\n(cherry picked from commit ${picks[0]})`
    const copy = project.commit('release', {a: 'adapted\n'}, {from: project.first, message})
    const twin = project.commit('release', {b: 'b\n'})
    const tip = project.commit('release', {b: 'changed since\n', c: 'c\n'})
    project.publish('release')
    const {errors} = await project.cut('--append', '--from', tip, '--pick', ...picks)
    expect(errors.map(error => error.message.split('already present: ')[1])).toEqual([
      `it was picked as ${short(copy)}.`,
      `${short(twin)} has the same patch.`,
      'it would change nothing.'
    ])
    expect(project.released()).toBe(tip)
  })

  test('the branch and its start must be as the command says', async () => {
    const project = new Releasing()
    const [a] = project.add('a')
    const seen = project.commit('release', {x: 'x'}, {from: project.first})
    project.commit('release', {y: 'y'})
    project.publish('release')
    const refs = project.there('for-each-ref')
    const cases = {
      [`release --from ${seen}`]: ['branch-exists', 'start-not-on-base'],
      [`release --append --from ${seen}`]: ['tip-moved'],
      [`release --append --from ${a}`]: ['start-not-on-branch'],
      'relaese --append': ['branch-missing'],
      'release/1 --base mian': ['branch-invalid', 'usage', 'base-missing'],
      [`a:main --from ${project.first}`]: ['branch-invalid']
    }
    const run = (args: string) => startCli(project, ['cut', ...args.split(' '), '--json', '--pick', a]).ended
    const results = await Promise.all(Object.keys(cases).map(run))
    expect(results.map(({codes}) => codes)).toEqual(Object.values(cases))
    expect(project.there('for-each-ref')).toBe(refs)
  })
})

describe('gates', () => {
  test('the first pick that fails is named, unless the start fails by itself', async () => {
    const project = new Releasing()
    const picks = project.add('a', 'bad', 'c')
    project.publish()
    const gate = 'echo $(ls) >> "$SCRATCH/seen"; echo why; test ! -e bad'
    const red = await project.cut('--from', project.first, '--pick', ...picks, '--gate', gate)
    expect(red).toMatchObject({exit: 1, outcome: 'gate-failed', failure: {pick: {commit: picks[1]}, outcome: 'red'}})
    expect(project.noted('seen')).toEqual(['a readme.txt', 'a bad readme.txt'])
    expect(project.read(red.failure.log)).toMatch(/\nwhy\n$/)

    const args = ['cut', 'release', '--from', picks[1], '--pick', picks[2], '--gate', gate]
    const {exit, stdout} = await startCli(project, args).ended
    expect([exit, stdout]).toEqual([1, expect.stringContaining(`red on the start ${short(picks[1])} itself`)])
    expect([project.released(), project.leftovers()]).toEqual(['', []])
  })

  test('an interruption ends the gate and pushes nothing', async () => {
    const project = new Releasing()
    project.publish()
    const {child, ended} = startCli(project, ['cut', 'release', '--from', 'main', '--gate', WAIT, '--json'])
    await until(() => project.noted('pids').length > 0)
    child.kill('SIGTERM')
    expect(await ended).toMatchObject({exit: 143, outcome: 'interrupted'})
    expect([project.released(), project.leftovers(), project.noted('pids').filter(isRunning)]).toEqual(['', [], []])
  })

  // In both, a plain push would go through as a fast-forward.
  test.each(['appears', 'moves backwards'])('nothing is pushed if the branch %s during the gate', async change => {
    const project = new Releasing()
    const [a, b] = project.add('a', 'b')
    const append = change === 'appears' ? [] : ['--append']
    project.publish(...append.map(() => `${a}:refs/heads/release`))
    const gate = `git --git-dir "$SCRATCH/origin.git" update-ref refs/heads/release ${project.first}`
    expect(await project.cut('--from', a, ...append, '--pick', b, '--gate', gate)).toMatchObject({
      exit: 2,
      codes: ['tip-moved']
    })
    expect(project.released()).toBe(project.first)
  })
})

test('over HTTP, it obeys the rules of a protected release branch and survives a lost reply', async () => {
  const github = await startSandbox()
  const project = new Project()
  project.beforeRemoval.push(() => github.close())
  const repo = github.createRepo('acme/app', {files: {'readme.txt': 'one\n'}})
  const start = repo.sha()
  const [a, b] = ['a', 'b'].map(name => (repo.commit('main', {[name]: name}), repo.sha()))
  const credentials = Buffer.from(`writer:${github.userToken('writer')}`).toString('base64')
  project.git('remote', 'add', 'origin', repo.cloneUrl)
  project.git('config', 'http.extraHeader', `Authorization: basic ${credentials}`)
  const cut = (...args: string[]) => startCli(project, ['cut', 'release/1', '--json', ...args]).ended

  repo.protect('release/*', {linearHistory: true, allowForcePushes: false})
  const lost = github.intercept('git push', {failAfter: 502})
  const created = await cut('--from', start, '--pick', a, '--gate', 'test -e a')
  expect(created).toMatchObject({exit: 0, outcome: 'created', runs: 1, tip: repo.sha('release/1')})
  expect(lost.hits).toBe(1)

  repo.protect('release/1', {requirePullRequest: true})
  const refused = await cut('--append', '--pick', b)
  expect(refused).toMatchObject({
    exit: 2,
    errors: [{code: 'push-failed', message: expect.stringMatching(/pull request/)}]
  })
  expect(repo.sha('release/1')).toBe(created.tip)
})

describe('the same command again, after', () => {
  const hook = (project: Releasing, name: string, script: string) => {
    mkdirSync(join(project.origin, 'hooks'), {recursive: true})
    writeFileSync(join(project.origin, 'hooks', name), `#!/bin/sh\n${script}\n`, {mode: 0o755})
  }
  const picked = (project: Releasing) => project.there('log', '--format=%s', `${project.first}..release`)

  test('a kill during the gate, clears away what that left and makes the cut', async () => {
    const project = new Releasing()
    const args = ['cut', 'release', '--from', project.first, '--pick', ...project.add('a'), '--gate', WAIT]
    project.publish()
    const before = project.checkout()
    const {child, ended} = startCli(project, args)
    await until(() => project.noted('pids').length > 0)
    expect((await project.cut('--from', 'main', '--dry-run')).exit).toBe(0)
    expect(project.leftovers()).not.toEqual([])
    child.kill('SIGKILL')
    await ended
    expect(project.released()).toBe('')

    writeFileSync(join(project.scratch, 'open'), '')
    expect((await startCli(project, args).ended).exit).toBe(0)
    expect([picked(project), project.checkout()]).toEqual(['Add a', before])
    expect(readdirSync(join(project.folder, '.git/merge-train/cuts')).filter(name => !name.endsWith('.log'))).toEqual(
      []
    )
  })

  test.each([
    [[], 'branch-exists'],
    [['--append'], 'pick-present']
  ])('a kill once the push of a cut with %j has taken effect, picks nothing twice', async (append, code) => {
    const project = new Releasing()
    const args = ['--from', project.first, ...append, '--pick', ...project.add('a')]
    project.publish(...append.map(() => `${project.first}:refs/heads/release`))
    hook(project, 'post-receive', WAIT)
    const {child, ended} = startCli(project, ['cut', 'release', ...args])
    await until(() => project.noted('pids').length > 0)
    child.kill('SIGKILL')
    await ended
    writeFileSync(join(project.scratch, 'open'), '')
    expect(await project.cut(...args)).toMatchObject({exit: 2, codes: [code]})
    expect([picked(project), project.leftovers()]).toEqual(['Add a', []])
  })

  test.each([
    ['', 'Add a'],
    [' and a push on top of it', 'Later\nAdd a']
  ])('a lost reply%s, which counts as done, picks nothing twice', async (later, log) => {
    const project = new Releasing()
    const args = ['--append', '--pick', ...project.add('a')]
    project.publish(`${project.first}:refs/heads/release`)
    const commit = 'git -c user.name=n -c user.email=e commit-tree -m Later -p release release^{tree}'
    const onTop = later && `git update-ref refs/heads/release "$(${commit})"`
    // This hook runs after the branch has moved, and before the reply.
    const script = ['test "$1" = committed || exit 0', 'rm "$0"', onTop, 'kill -KILL $PPID']
    hook(project, 'reference-transaction', script.join('\n'))
    expect(await project.cut(...args)).toMatchObject({exit: 0, outcome: 'extended'})
    expect(await project.cut(...args)).toMatchObject({exit: 2, codes: ['pick-present']})
    expect(picked(project)).toBe(log)
  })
})
