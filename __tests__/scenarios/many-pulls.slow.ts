import {describe, expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

const MINUTE = 60_000
const names = (prefix: string, length: number) => Array.from({length}, (_, index) => `${prefix}${index}`)

const start = (options = {}) => startTrain({bundles: false, ...options})

/** What some work costs of both quotas. */
async function costOf({github}, work: () => Promise<unknown>) {
  const from = github.requests.length
  await work()
  return github.requests.slice(from).reduce((sum, {points}) => sum + points, 0)
}

const reasonOf = ({result}, pull) => result.waiting.find(({id}) => id === String(pull.number))?.reason

describe('more open pull requests than a page holds', () => {
  /** A train that has listed them once, and has since been idle. */
  async function crowded(count: number) {
    const train = await start()
    for (const name of names('idle', count)) train.open(name)
    train.github.clock.advance(10 * MINUTE)
    await train.queue('first').drain()
    return train
  }

  test('add only one glance to what a landing costs', async () => {
    const [quiet, busy] = [await crowded(0), await crowded(310)]
    const cost = await costOf(quiet, () => quiet.queue('a').drain())
    expect(await costOf(busy, () => busy.queue('a').drain())).toBeLessThanOrEqual(cost + 1)
    expect(busy.landed()).toEqual(['first', 'a'])
  })

  test('keep their commits to themselves, however they got them', async () => {
    const train = await crowded(105)
    const {idle0, idle1, idle2, idle3} = train.pulls
    const {updatedAt} = idle1.model
    for (const pull of [idle0, idle1]) {
      train.repo.commit(pull.head, {[`${pull.head}.md`]: ''}, {from: 'main', force: true})
      train.open(`on-${pull.head}`, {from: pull.head})
    }
    idle1.model.updatedAt = updatedAt
    train.open('late')
    train.open('on-late', {from: 'late'})
    train.open('on-closed', {from: idle2.head})
    idle2.close()
    train.open('on-old', {from: idle3.head})
    // These push the changes above off the first page.
    for (const name of names('idle', 105).slice(4)) train.pulls[name].comment('Any news?')
    const tick = await train.queue('on-idle0', 'on-idle1', 'on-late', 'on-old', 'on-closed').tick()
    for (const [name, other] of Object.entries({idle0, idle1, late: train.pulls.late, old: idle3}))
      expect(reasonOf(tick, train.pulls[`on-${name}`])).toEqual({code: 'contains-other', ids: [String(other.number)]})
    expect(tick.result.line.map(({id}) => id)).toEqual([String(train.pulls['on-closed'].number)])
  })

  test('are listed anew when one has been deleted', async () => {
    const train = await crowded(105)
    const {model} = train.repo
    train.open('a', {from: 'idle0'})
    model.issues = model.issues.filter(issue => issue !== train.pulls.idle0.model)
    train.github.clock.advance(20 * MINUTE)
    await train.queue('a').drain()
    expect(train.pulls.a.state).toBe('merged')
  })
})

describe('a flood of requests', () => {
  const all = names('p', 60)

  async function flooded(prepare = undefined) {
    const train = await start({policy: {'max-prefixes': 1}})
    for (const name of all) train.open(name)
    prepare?.(train)
    train.queue(...all)
    return {train, tick: await settle(train)}
  }

  async function settle(train) {
    for (let ticks = 0; ticks < 10; ticks++) {
      const tick = await train.tick()
      if (tick.outputs['next-tick'] !== 'true') return tick
    }
    throw new Error('The ticks do not end.')
  }

  const lineOf = ({pulls}, {result}) => result.line.map(({id}) => all.find(name => String(pulls[name].number) === id))

  test('waits in a backlog that is told so, is not read again, and moves up in order', async () => {
    const {train, tick} = await flooded()
    expect(lineOf(train, tick)).toEqual(all.slice(0, 40))
    expect(train.comments('p59')).toEqual([expect.stringContaining('keeps its turn')])
    await train.tick()
    const from = train.github.requests.length
    await train.tick()
    expect(
      JSON.stringify(
        train.github.requests
          .slice(from)
          .filter(({kind}) => kind === 'graphql')
          .map(({reply}) => reply)
      )
    ).not.toContain('"title":"Add p59"')
    train.finish('p0')
    expect(lineOf(train, await settle(train))).toEqual(all.slice(1, 41))
  })

  test('is still obeyed when one in the backlog is urgent, removed or pushed to', async () => {
    const {train} = await flooded()
    train.pulls.p59.comment('/train add --priority')
    train.pulls.p58.comment('/train remove')
    train.pulls.p57.unlabel('merge-train')
    train.pulls.p40.commit({'later.txt': ''})
    for (const name of ['p1', 'p2']) train.pulls[name].close()
    const tick = await settle(train)
    expect(lineOf(train, tick)[0]).toBe('p59')
    expect([train.outcomes('p58'), train.outcomes('p40')]).toEqual([['withdrawn'], ['head-changed']])
    expect(reasonOf(tick, train.pulls.p57)).toBeUndefined()
  })

  test('is not held up by those ahead that wait, nor by a dependency in the backlog', async () => {
    const drafts = await flooded(({pulls}) => all.slice(0, 50).forEach(name => pulls[name].setDraft(true)))
    expect(lineOf(drafts.train, drafts.tick)).toEqual(all.slice(50))

    const {train} = await flooded(({pulls}) => pulls.p0.edit({body: `Depends-On: #${pulls.p59.number}`}))
    for (let round = 0; round < 2; round++)
      expect(lineOf(train, await settle(train)).slice(0, 2)).toEqual(['p59', 'p0'])
  })
})
