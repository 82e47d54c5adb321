/**
 * Starts trains with the released bundles and finishes them with the current ones, as happens when the major tag moves.
 * It judges by pull requests, runs and `status --json`, and never opens the state.
 */
import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {existsSync, readdirSync, readFileSync} from 'node:fs'
import {join, resolve} from 'node:path'
import {beforeEach, describe, expect, test} from '@jest/globals'
import {Project, until, WAIT} from '../local/project.js'
import {startTrain, WITH_RECORDS} from '../support/train.js'

const MINUTE = 60_000
const MERGE = /\/pulls\/\d+\/merge$/

function findReleasedBundles() {
  const folder = process.env.MERGE_TRAIN_RELEASED_DIST
  const hint = 'Set it to a copy of the "dist" folder of the last release.'
  if (!folder) throw new Error(`MERGE_TRAIN_RELEASED_DIST is not set. ${hint}`)
  if (!existsSync(join(folder, 'cli/index.js')))
    throw new Error(`MERGE_TRAIN_RELEASED_DIST names ${folder}, which has no cli/index.js. ${hint}`)
  return resolve(folder)
}

const RELEASED = findReleasedBundles()
const CURRENT = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist')

/** The stand-in reads this variable each time that it starts an action, and so does `startCli`. */
function useBundles(folder: string) {
  process.env.MERGE_TRAIN_DIST = folder
}

beforeEach(() => useBundles(RELEASED))

function startCli(project: Project, args: string[], env = {}) {
  const child = spawn(process.execPath, [join(process.env.MERGE_TRAIN_DIST, 'cli/index.js'), ...args, '--json'], {
    cwd: project.folder,
    env: {...project.env, ...env}
  })
  const output = {stdout: '', stderr: ''}
  child.stdout.setEncoding('utf8').on('data', text => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', text => (output.stderr += text))
  const ended = once(child, 'close').then(([exit]) => ({exit, ...output, ...JSON.parse(output.stdout || '{}')}))
  project.beforeRemoval.push(() => (child.kill('SIGKILL'), ended.catch(() => undefined)))
  return {child, output, ended}
}

describe('a train on GitHub', () => {
  const start = (options = {}) => startTrain({...options, bundles: true})
  const runsOf = train => train.gateRuns().map(run => [run.id, run.attempt])
  const freezeIssues = train => train.repo.issues().filter(issue => issue.labels.includes('merge-train-freeze'))

  function fetchStatus({github}) {
    const env = {
      GITHUB_REPOSITORY: 'acme/app',
      GITHUB_SERVER_URL: github.url,
      GITHUB_API_URL: github.url,
      GH_TOKEN: github.userToken('reader')
    }
    return startCli(new Project(), ['status', '--log'], env).ended
  }

  test('keeps its pending runs, its hold and its history', async () => {
    const train = await start({gate: WITH_RECORDS})
    await train.queue('held').tick()
    train.finish('held', 'clock')
    await train.tick()
    for (const run of train.gateRuns('active')) train.finish(run)
    const refusal = train.github.intercept(MERGE, {times: Infinity, fail: {status: 405, message: 'Not mergeable'}})
    await train.tick()
    refusal.remove()
    await train.queue('a', 'b').tick()
    expect(train.running()).toEqual(['a', 'a+b'])
    const runs = runsOf(train)
    const {events} = await fetchStatus(train)
    const inMotion = {
      status: 'running',
      line: ['a', 'b'].map(name => ({id: String(train.pulls[name].number), phase: 'testing'})),
      waiting: [{id: String(train.pulls.held.number), reason: {code: 'merge-delayed'}}],
      flakes: [{id: 'clock', gate: 'test', count: 1}]
    }

    useBundles(CURRENT)
    expect(await fetchStatus(train)).toMatchObject(inMotion)
    await train.tick()
    expect(await fetchStatus(train)).toMatchObject(inMotion)
    train.finish('a')
    train.finish('a+b')
    await train.tick()
    await train.tick()
    // The released run of `a+b` had `a` as its first parent, so its green lands nothing.
    expect([train.landed(), runsOf(train).slice(0, -1), train.running()]).toEqual([['a'], runs, ['a+b']])
    await train.drain()

    train.github.clock.advance(10 * MINUTE)
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b', 'held'])
    train.expectNothingLeftOver()
    const after = await fetchStatus(train)
    expect(after).toMatchObject({status: 'idle', flakes: inMotion.flakes})
    expect(after.events.slice(0, events.length)).toMatchObject(events)
  })

  test.each(['verdict', 'land'])('ends a tick whose bundles change just before %s', async firstNewStep => {
    const train = await start()
    const job = train.queue('a', 'b').startTick()
    await train.step(job, 'build-train')
    const runs = runsOf(train)
    train.finish('a')
    train.finish('a+b')
    for (const step of ['verdict', 'land']) {
      if (step === firstNewStep) useBundles(CURRENT)
      await train.step(job, step)
    }
    job.run.finish()
    expect([train.landed(), runsOf(train)]).toEqual([['a'], runs])
    await train.drain()
    expect([train.landed(), runsOf(train).slice(0, -1)]).toEqual([['a', 'b'], runs])
  })

  test('runs a gate with paths again, since its fingerprints are new', async () => {
    const train = await start({gate: {paths: ['*.txt']}})
    await train.queue('a', 'b').tick()
    const [first, second] = [train.run('a'), train.run('a+b')]
    train.finish(first)
    useBundles(CURRENT)
    await train.tick()
    expect([train.landed(), train.running(), second.conclusion]).toEqual([[], ['a', 'a+b'], 'cancelled'])
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
    train.expectNothingLeftOver()
  })

  test.each(['kept', 'deleted'])('freezes when an overtaken merge comes late, with the artifacts %s', async fate => {
    const train = await start()
    train.repo.stack(train.open('slow'), train.open('child', {base: 'slow'}))
    train.github.quirks.asyncMergeMs = 60 * MINUTE
    await train.queue('slow').tick()
    train.finish('slow')
    // Given a reply, the bundle would poll the merge for four minutes of real time.
    train.github.intercept(/\/merge-async$/, {failAfter: 502})
    await train.tick()
    train.pulls.slow.unlabel('merge-train')
    await train.queue('other').tick()
    train.finish('other')
    train.github.clock.advance(10 * MINUTE)
    await train.tick()
    expect(train.landed()).toEqual(['other'])

    useBundles(CURRENT)
    await train.tick()
    expect(freezeIssues(train)).toEqual([])
    if (fate === 'deleted') train.repo.deleteArtifacts()
    train.github.clock.advance(60 * MINUTE)
    const {outputs} = await train.tick()
    expect([train.landed(), outputs.status, freezeIssues(train).length]).toEqual([['other', 'slow'], 'frozen', 1])
    expect(train.gateRuns('active').map(run => run.sha)).toContain(train.repo.sha())
  })

  test('stays under its own freeze until the issue is closed', async () => {
    const train = await start()
    await train.queue('a', 'b').tick()
    train.finish('a')
    train.github.intercept(MERGE, {before: () => train.repo.commit('main', {'untested.md': 'pushed\n'})})
    expect((await train.tick()).outputs.status).toBe('frozen')

    useBundles(CURRENT)
    await train.drain()
    expect([train.landed(), freezeIssues(train).length]).toEqual([['a'], 1])
    expect(await fetchStatus(train)).toMatchObject({status: 'frozen', hold: {code: 'tree-mismatch'}})
    freezeIssues(train)[0].close()
    await train.drain()
    expect(train.landed()).toEqual(['a', 'b'])
  })

  test('is refused untouched by the released bundles once the current ones have saved it', async () => {
    const train = await start()
    await train.queue('a').tick()
    useBundles(CURRENT)
    await train.queue('b').tick()
    train.finish('a')
    for (const run of train.repo.runs({workflow: 'merge-train.yml', status: 'queued'})) run.cancel()

    useBundles(RELEASED)
    const before = train.everything()
    for (const step of ['build-train', 'verdict', 'land']) {
      const {exitCode, result} = await train.only(step)
      expect([step, exitCode, result.problems.map(({code}) => code)]).toEqual([step, 1, ['state-too-new']])
    }
    expect(await fetchStatus(train)).toMatchObject({exit: 2, errors: [{code: 'state-too-new'}]})
    expect(train.everything()).toEqual(before)
  })
})

describe('a local train', () => {
  /** Notes the branches in each tree that it tests. Only the run of `a` and `b` without `c` waits. */
  const gate = `echo ? >> "$SCRATCH/tested"; if test -e b && test ! -e c; then ${WAIT}; fi`
  const run = ['run', '--gate', gate, 'a', 'b', 'c']
  const fetchStatus = (project: Project) => startCli(project, ['status', '--local']).ended

  /** Kills a train that has landed `a`, is still testing `b`, and has saved that `c` is green. */
  async function killMidway() {
    const project = new Project().branches('a', 'b', 'c')
    const {child, output, ended} = startCli(project, run)
    await until(() => child.exitCode !== null || project.noted('pids').length > 0)
    for (let isMidway = false; !isMidway;) {
      if (child.exitCode !== null) throw new Error(`The train ended before it could be killed:\n${output.stderr}`)
      const {landed, line} = await fetchStatus(project)
      isMidway = landed.length === 1 && line.some(({id, gates}) => id === 'c' && gates[0].state === 'green')
    }
    child.kill('SIGKILL')
    await ended
    project.open()
    return project
  }

  test('resumes after a kill, and repeats the run that was cut short and the one that was no test merge', async () => {
    const project = await killMidway()
    useBundles(CURRENT)
    expect(await fetchStatus(project)).toMatchObject({status: 'interrupted', landed: [{id: 'a'}]})
    expect(await startCli(project, run).ended).toMatchObject({exit: 0, landed: ['a', 'b', 'c'], runs: 2})
    expect(
      project
        .noted('tested')
        .filter(tree => tree !== 'a b c')
        .sort()
    ).toEqual(['a', 'a b', 'a b'])
    expect([project.files(), project.history().length]).toEqual([['a', 'b', 'c', 'readme.txt'], 3])
    expect(project.leftovers()).toEqual([])
  })

  test('is refused untouched by the released CLI once the current one has saved it', async () => {
    const project = new Project().branches('a', 'b', 'c')
    const land = (branch: string) => startCli(project, ['run', '--gate', 'true', branch]).ended
    expect(await land('a')).toMatchObject({exit: 0})
    useBundles(CURRENT)
    expect(await land('b')).toMatchObject({exit: 0})

    useBundles(RELEASED)
    const everything = () => ({
      refs: project.git('for-each-ref'),
      files: readdirSync(join(project.folder, '.git/merge-train'), {recursive: true, withFileTypes: true})
        .filter(entry => entry.isFile() && entry.name.endsWith('.json'))
        .map(({parentPath, name}) => [name, readFileSync(join(parentPath, name), 'base64')])
    })
    const before = everything()
    expect(await land('c')).toMatchObject({exit: 2, errors: [{code: 'state-too-new'}]})
    expect(everything()).toEqual(before)
  })
})
