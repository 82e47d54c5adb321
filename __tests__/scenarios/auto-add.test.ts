import {describe, expect, test} from '@jest/globals'
import {readPolicy} from '../../src/policy/parse.js'
import {setupFiles, startTrain} from '../support/train.js'

const MINUTE = 60_000
const BOT = {as: 'renovate[bot]'}
const APPROVED = {approved: true}
const LABELLED = {labels: ['automerge']}
const BY_BOT = {authors: ['renovate[bot]']}

const adding = (rule, policy = {}, settings = {}) => startTrain({policy: {'auto-add': rule, ...policy}, ...settings})
const red = names => (names.includes('a') ? ['x'] : [])

/** Ticks now, and again when no lag is left. */
async function expectNotAdded(train) {
  const runs = train.gateRuns().length
  await train.drain()
  train.github.clock.advance(10 * MINUTE)
  await train.drain()
  expect([train.landed(), train.gateRuns().length, train.pulls.a.labels.includes('merge-train')]).toEqual([
    [],
    runs,
    false
  ])
}

async function requestsOfTick(train) {
  const from = train.github.requests.length
  await train.tick()
  return train.github.requests.slice(from).filter(({kind}) => kind !== 'git')
}

describe('auto-add', () => {
  test('adds a pull request once all conditions hold, and says why', async () => {
    const train = await adding({...APPROVED, labels: ['AutoMerge', 'deps'], ...BY_BOT})
    const pull = train.open('a', BOT).label('automerge')
    pull.review()
    await expectNotAdded(train)
    pull.label('deps')
    await train.drain()
    expect(train.landed()).toEqual(['a'])
    expect(train.comments('a')[0]).toContain(
      '`renovate[bot]` pushed it, `reviewer` approved it, `writer` added the label'
    )
  })

  test.each([
    ["a reader's approval", APPROVED, train => train.open('a').review('APPROVED', {as: 'reader'})],
    ["a bot's approval", APPROVED, train => train.open('a').review('APPROVED', BOT)],
    ['an approval of an earlier head', APPROVED, train => (train.open('a').review(), train.pulls.a.commit({b: ''}))],
    [
      'an approval that GitHub carried over a rebase',
      APPROVED,
      train => {
        train.open('a').review()
        train.pulls.a.commit({'a.txt': 'a\n'}, {from: 'main', force: true, message: 'Again', dateMs: 0})
      }
    ],
    [
      'an approval that was given for another target',
      APPROVED,
      train => {
        train.repo.push('old', 'main')
        train.open('a', {base: 'old'}).review()
        train.pulls.a.retarget('main')
      }
    ],
    ['an approved fork', APPROVED, train => train.open('a', {fork: train.repo.fork()}).review()],
    ['an approved draft', APPROVED, train => train.open('a', {draft: true}).review()],
    ["the triage role's label", LABELLED, train => train.open('a').label('automerge', {as: 'triager'})],
    ["a bot's label", LABELLED, train => train.open('a', BOT).label('automerge', BOT)],
    [
      'a label from before the head',
      LABELLED,
      train => train.open('a').label('automerge').commit({b: ''}, {dateMs: 0})
    ],
    ["someone else's push to a bot's branch", BY_BOT, train => train.open('a', BOT).commit({b: ''}, {as: 'writer'})],
    ["a bot's push to someone else's branch", BY_BOT, train => train.open('a').commit({b: ''}, BOT)],
    ['another bot', BY_BOT, train => train.open('a', {as: 'stranger[bot]'})],
    ['a head that a writer removed beforehand', BY_BOT, train => train.open('a', BOT).comment('/train remove')]
  ])('passes over %s', async (_, rule, arrange) => {
    const train = await adding(rule, {forks: true, bots: ['renovate']}, {private: false})
    arrange(train)
    await expectNotAdded(train)
  })

  test.each([
    ['ejected', train => train.drain(red)],
    ['removed', train => void train.pulls.a.comment('/train remove')],
    ['removed by a manual run', train => train.tick({prs: '1', command: 'remove'})],
    ['unlabelled', train => void train.pulls.a.unlabel('merge-train')]
  ])('never adds again a head that was %s, even with no state and no comments, but adds the next', async (_, end) => {
    const train = await adding(APPROVED)
    const pull = train.open('a')
    pull.review()
    await train.tick()
    expect(train.running()).toEqual(['a'])
    await end(train)
    await train.tick()
    pull.review()
    await expectNotAdded(train)

    for (const ref of Object.keys(train.repo.refs('refs/merge-train/'))) train.repo.push(ref, null)
    for (const comment of pull.comments()) pull.deleteComment(comment)
    await expectNotAdded(train)

    pull.commit({'fix.txt': ''})
    pull.review()
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test.each([
    ['ejected', train => train.drain(red)],
    ['removed', train => void train.pulls.a.comment('/train remove')]
  ])('does not add a head that was %s when a bot opens another pull request for it', async (_, end) => {
    const train = await adding(BY_BOT)
    train.open('a', BOT)
    await train.tick()
    await end(train)
    await train.tick()
    train.pulls.a.close()
    train.pulls.a = train.repo.openPull({head: 'a', ...BOT})
    await expectNotAdded(train)
    train.pulls.a.commit({'fix.txt': ''}, BOT)
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('does not add a head that was ejected after a writer had asked for it', async () => {
    const train = await adding(APPROVED)
    await train.queue('a').drain(red)
    train.pulls.a.review()
    await expectNotAdded(train)
  })

  test.each([
    ['approved', pull => pull.dismiss(pull.model.reviews[0])],
    ['labels: automerge', pull => pull.unlabel('automerge')],
    ['labels: automerge', pull => pull.unlabel('automerge').label('automerge', {as: 'triager'})]
  ])('ends its request when %s stops holding, and a writer can still ask', async (condition, act) => {
    const train = await adding({...APPROVED, ...LABELLED})
    const pull = train.open('a').label('automerge')
    pull.review()
    await train.tick()
    train.finish('a')
    act(pull)
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['auto-add-lapsed']])
    expect(train.comments('a').at(-1)).toContain(`\`${condition}\` does not hold any more`)
    await train.queue('a').drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('ends its requests when it is taken out of the policy', async () => {
    const train = await adding(BY_BOT)
    train.open('a', BOT)
    await train.tick()
    train.repo.commit('main', setupFiles())
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['auto-add-lapsed']])
  })

  test('with readmit, a push still needs a new approval', async () => {
    const train = await adding(APPROVED, {readmit: true})
    train.open('a').review()
    await train.tick()
    train.pulls.a.commit({'late.txt': ''})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['head-changed']])
    train.pulls.a.review()
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test("follows a bot's new head and description with no ejection", async () => {
    const train = await adding({authors: 'renovate'})
    const pull = train.open('a', BOT)
    await train.tick()
    pull.commit({'late.txt': 'x'})
    pull.edit({body: 'Now to 2.0'}, BOT)
    await train.drain()
    expect([train.repo.file('late.txt'), train.outcomes('a')]).toEqual(['x', []])
  })

  test('gives a named bot no right to ask for anything else', async () => {
    const train = await adding(BY_BOT)
    train.open('a').label('merge-train', BOT)
    await train.drain()
    expect(train.outcomes('a')).toEqual(['not-a-writer'])
  })

  test("waits for a label's event and for the log of pushes", async () => {
    const train = await adding(LABELLED)
    Object.assign(train.github.quirks, {labelEventLagMs: 25_000, activityLagMs: 45_000})
    train.open('a').label('automerge')
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test('joins at the end of the line, however old its approval', async () => {
    const train = await adding(APPROVED)
    train.open('a', {draft: true}).review()
    await train.queue('b').tick()
    train.pulls.a.setDraft(false)
    await train.drain()
    expect(train.landed()).toEqual(['b', 'a'])
  })

  test('leaves alone what had not changed for a day when it was turned on', async () => {
    const train = await adding(APPROVED)
    train.open('a').review()
    train.github.clock.advance(25 * 60 * MINUTE)
    await expectNotAdded(train)
  })

  test('adds a flood over several ticks', async () => {
    const train = await adding(BY_BOT)
    for (let count = 0; count < 13; count++) train.open(`p${count}`, BOT)
    expect((await train.tick()).outputs['next-tick']).toBe('true')
    expect((await train.tick()).result.line).toHaveLength(13)
  })

  test('shows in a dry run, which changes nothing', async () => {
    const train = await adding(APPROVED)
    train.open('a').review()
    const before = train.everything()
    const {outputs} = await train.only('build-train', {'dry-run': true})
    expect([outputs.line, train.everything()]).toEqual(['1', before])
  })

  test('costs the same however many pull requests it has passed over', async () => {
    const costs = []
    for (const count of [1, 130]) {
      const train = await adding(LABELLED)
      for (let index = 0; index < count; index++) {
        const pull = train.open(`other${index}`)
        if (index % 10 === 0) pull.label('automerge', {as: 'triager'})
      }
      train.github.clock.advance(10 * MINUTE)
      await train.queue('first').drain()
      train.github.clock.advance(10 * MINUTE)
      const idle = await requestsOfTick(train)
      expect(idle.filter(({write}) => write)).toEqual([])
      await train.queue('a').tick()
      costs.push([idle.length, (await requestsOfTick(train)).length])
    }
    expect(costs[1]).toEqual(costs[0])
    expect(costs[0][0]).toBeLessThanOrEqual(6)
  })
})

describe('block-labels', () => {
  const blocking = (policy = {}) => startTrain({policy: {'block-labels': ['do-not-merge*'], ...policy}})

  test('hold a request and what is stacked on it until the label is off, and let others pass', async () => {
    const train = await blocking()
    train.open('a').label('Do-Not-Merge/WIP', {as: 'triager'})
    train.open('b', {base: 'a'})
    await train.queue('a', 'b', 'c').drain()
    expect([train.landed(), train.gateRuns().length]).toEqual([['c'], 1])
    expect(train.comments('a')).toEqual([expect.stringMatching(/`Do-Not-Merge\/WIP`[^]*Take that label off/)])
    train.pulls.a.unlabel('Do-Not-Merge/WIP')
    await train.drain()
    expect(train.landed()).toEqual(['c', 'a', 'b'])
  })

  test('keep auto-add from adding, until the label is off', async () => {
    const train = await blocking({'auto-add': APPROVED})
    train.open('a').label('do-not-merge').review()
    await expectNotAdded(train)
    train.pulls.a.unlabel('do-not-merge')
    await train.drain()
    expect(train.landed()).toEqual(['a'])
  })

  test.each(['api', 'push'])(
    'hold at the last look before a landing by %s, though lists and timelines lag',
    async via => {
      const train = (await blocking({'land-via': via})).queue('a')
      await train.tick()
      train.finish('a')
      const job = train.startTick()
      for (const name of ['build-train', 'verdict']) await train.step(job, name)
      Object.assign(train.github.quirks, {labelFilterLagMs: MINUTE, labelEventLagMs: MINUTE})
      train.pulls.a.model.events.at(-1).writtenAtMs -= MINUTE
      // The step has read the line and decided when it saves its intent to land.
      train.github.intercept('git push', {before: () => train.pulls.a.label('do-not-merge')})
      const {log} = await train.step(job, 'land')
      expect([train.landed(), log]).toEqual([[], expect.stringContaining('may not land now: blocked-by-label')])
    }
  )
})

test.each([
  ['auto-add: {}', '"auto-add" has no condition'],
  ['auto-add: {approved: false, labels: []}', '"auto-add" has no condition'],
  ['auto-add:', '"auto-add" is wrong'],
  ['auto-add: {approve: true}', 'Did you mean "approved"?'],
  ['auto-add: {labels: Merge-Train}', 'cannot name "merge-train"'],
  ["block-labels: ['merge*']", 'matches "merge-train"'],
  ['auto-add: {labels: ship}\nblock-labels: SHIP', 'matches "ship"']
])('the policy %j is refused', (text, said) => {
  const {problems} = readPolicy(`gates: {test: {workflow: ci.yml}}\n${text}`)
  expect(problems.map(({message, hint}) => `${message} ${hint}`)).toEqual([expect.stringContaining(said)])
})
