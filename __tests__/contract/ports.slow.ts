import {describe, expect, test} from '@jest/globals'
import type {Context} from '../../src/ports.js'
import {buildTrain} from '../../src/steps/build-train.js'
import {refusalOf} from '../../src/train/admission/admit.js'
import {evidenceOf} from '../../src/train/evidence.js'
import type {Attempt, Entry, Prefix} from '../../src/train/model.js'
import {junit} from '../support/train.js'
import {onGitHub, onThisMachine, type World} from './worlds.js'

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value) Object.values(value).forEach(frozen)
  return Object.freeze(value)
}

/** What a step has when it begins. */
async function step(world: World) {
  const ports = await world.ports()
  const {state} = await ports.store.open()
  const baseCommit = await ports.host.baseTip()
  // The ports get a frozen copy, so one that writes to the state fails the test.
  const context: Context = {
    state: frozen(structuredClone(state)),
    baseCommit,
    policy: await ports.host.policyAt(baseCommit)
  }
  const read = async () => {
    const view = await ports.changes.read(context)
    await ports.repo.fetch(view.asked.map(({head}) => head))
    return {...view, asked: view.asked.map(asked => ({...asked, contains: [], alreadyApplied: [], reorders: []}))}
  }
  return {...ports, ...context, state, context, read}
}

/** The step after the runs of `a` and `a+b` have been started. */
async function underWay(world: World) {
  await buildTrain(await world.ports(), {dryRun: false})
  const next = await step(world)
  const [first, second] = next.context.state.attempts.toSorted((a, b) => a.members.length - b.members.length)
  return {...next, first, second}
}

async function endOf({gates, context}: Awaited<ReturnType<typeof step>>, attempt: Attempt) {
  for (;;) {
    const [progress] = await gates.poll([attempt], context)
    const gate = context.policy.gates.find(({name}) => name === attempt.gate)
    if (progress.kind === 'ended') return {...progress, evidence: evidenceOf(gate, progress.observation)}
    if (progress.kind === 'lost') return progress
    await gates.pause(100)
  }
}

async function prefixOf({repo, baseCommit, policy}: Awaited<ReturnType<typeof step>>, entry: Entry) {
  const built = await repo.combine(baseCommit, entry, policy.mergeMethod)
  return {...built, id: entry.id, entries: [entry], keys: {}, edits: []} as Prefix
}

describe.each([
  ['GitHub', onGitHub],
  ['local', onThisMachine]
])('the %s ports', (_, create) => {
  test('Host reads the tip afresh, and finds a sound setup sound', async () => {
    const world = await create({reruns: 3})
    const {host, baseCommit, state, policy} = await step(world)
    expect([host.base, policy.reruns, host.throttle()]).toEqual(['main', 3, undefined])
    expect(await host.check(baseCommit, frozen(state))).toEqual([])
    const moved = world.push('main')
    expect(await host.baseTip()).toBe(moved)
  })

  test('Store keeps what was saved and only that, and shuts out a rival', async () => {
    const world = await create({})
    const {store, state} = await step(world)
    await store.claim()
    state.minutes.today = 1
    state.checkpoint.pendingDispatches = ['deploy.yml']
    await store.save(state)
    state.minutes.today = 2
    await expect(world.rival().then(rival => rival.store.open())).rejects.toThrow('[busy]')

    await world.restart()
    const next = await step(world)
    expect(next.state.minutes).toEqual({today: 1})
    expect(await next.store.peek()).toMatchObject({pendingDispatches: ['deploy.yml']})
    await next.store.claim()
    expect(next.store.isReleased()).toBe(false)
    await next.store.release(next.state)
    expect(next.store.isReleased()).toBe(true)
  })

  test('Changes keeps requests across a restart, until Notifier ends one for good', async () => {
    const world = await create({})
    const {a, b} = world.ids
    const before = await step(world)
    expect(await before.changes.hasRequests(undefined)).toBe(true)
    const {asked, open} = await before.read()
    expect(open).toMatchObject(asked.map(({id, head}) => ({id, head})))
    expect(asked.map(each => [each.id, refusalOf(each, before.policy), each.blocker])).toEqual([
      [a, undefined, undefined],
      [b, undefined, undefined]
    ])
    await before.notifier.remove({entry: asked[0], reason: {code: 'culprit'}}, before.context)

    await world.restart()
    const after = await (await step(world)).read()
    expect(after.asked).toEqual([asked[1]])
    expect(after.open).toEqual(open)
  })

  test('Changes objects to a head that has moved, and to a request that was withdrawn', async () => {
    const world = await create({})
    const {changes, context, read, policy} = await underWay(world)
    const [a, b] = (await read()).asked
    expect(await changes.confirm([a, b], context)).toBeUndefined()
    expect(await changes.pollActivity(context)).toBe(false)
    world.push('b')
    expect(await changes.confirm([a, b], context)).toEqual({id: b.id, reason: {code: 'head-changed'}})
    world.withdraw('a')
    expect(await changes.pollActivity(context)).toBe(true)
    expect(await changes.confirm([a], context)).toEqual({id: a.id, reason: {code: 'withdrawn'}})
    const {asked} = await (await step(world)).read()
    expect(asked.filter(each => !refusalOf(each, policy))).toEqual([])
  })

  test('Gates runs each attempt on its own tree, and a record vetoes a green job', async () => {
    const world = await create({})
    const tick = await underWay(world)
    const {first, second} = tick
    expect([await world.treeUnderTest(first), await world.treeUnderTest(second)]).toEqual([first.tree, second.tree])
    world.finish(second, true, junit('totals'))
    expect(await endOf(tick, second)).toMatchObject({evidence: {state: 'red', cases: [{id: 'totals'}]}})
    expect(await tick.gates.poll([first], tick.context)).toMatchObject([{kind: 'running'}])
    world.finish(first, true, junit())
    expect(await endOf(tick, first)).toMatchObject({kind: 'ended', evidence: {state: 'green'}})
  })

  test('Gates takes no green without its record, and no record over a red job', async () => {
    const world = await create({})
    const tick = await underWay(world)
    world.finish(tick.first, true)
    world.finish(tick.second, false, junit())
    expect(await endOf(tick, tick.first)).toMatchObject({
      evidence: {state: 'incomplete', gap: {code: 'record-missing'}}
    })
    expect(await endOf(tick, tick.second)).toMatchObject({evidence: {state: 'red'}})
  })

  test('Gates cancels and prunes only what it is told to, and finds a run that never was lost', async () => {
    const world = await create({})
    const tick = await underWay(world)
    const {gates, context, first, second} = tick
    await world.treeUnderTest(second)
    await gates.cancel(second, context)
    await gates.cancel(second, context)
    await gates.prune([first], context)
    await world.ended(second)
    expect(await endOf(tick, second)).toMatchObject({evidence: {state: 'incomplete'}})
    const phantom = {
      ...first,
      nonce: tick.clock.nonce(),
      run: undefined,
      requestedAtMs: first.requestedAtMs - 1_800_000
    }
    const progress = await gates.poll([{...phantom, ref: gates.refFor(phantom, context)}, first], context)
    expect(progress).toMatchObject([{kind: 'lost'}, {kind: 'running'}])
  })

  test.each(['merge', 'squash', 'rebase'])('Lander puts the tested tree on the base by %s', async method => {
    const world = await create({'merge-method': method})
    const tick = await step(world)
    const [a] = (await tick.read()).asked
    const prefix = await prefixOf(tick, a)
    expect(await tick.lander.mergedAs(a)).toBeUndefined()
    const reply = await tick.lander.land([a], prefix, tick.baseCommit, tick.context)
    const tip = await tick.host.baseTip()
    expect(reply).toEqual({kind: 'merged', commit: tip})
    await tick.repo.fetch([tip])
    const parents = method === 'merge' ? [tick.baseCommit, a.head] : [tick.baseCommit]
    expect(await tick.repo.commit(tip)).toEqual({id: tip, tree: prefix.tree, parents})
  })

  test('Lander never moves a base that is not where it was', async () => {
    const world = await create({'land-via': 'push'})
    const tick = await step(world)
    const [a] = (await tick.read()).asked
    const prefix = await prefixOf(tick, a)
    const moved = world.push('main')
    expect(tick.lander.mode(tick.policy)).toBe('move')
    expect(await tick.lander.land([a], prefix, tick.baseCommit, tick.context)).toEqual({kind: 'raced'})
    expect(await tick.host.baseTip()).toBe(moved)
  })
})
