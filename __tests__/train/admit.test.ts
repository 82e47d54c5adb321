import {describe, expect, test} from '@jest/globals'
import {policyFrom} from '../../src/policy/parse.js'
import {admit} from '../../src/train/admission/admit.js'
import {openWindow} from '../../src/train/landing/freeze-window.js'
import {findSharedCommits} from '../../src/train/admission/shared-commits.js'

const policyWith = (keys = {}) => policyFrom({gates: {test: {workflow: 'ci.yml'}}, ...keys})

const candidate = (id, {request = {}, ...facts} = {}) => ({
  id,
  head: `head-${id}`,
  title: id,
  message: id,
  request: {id, by: 'writer', atMs: id.charCodeAt(0), order: 0, priority: false, fixesBase: false, ...request},
  after: [],
  alreadyApplied: [],
  contains: [],
  reorders: [],
  askedBy: 'writer',
  headStatus: 'older',
  fork: false,
  ejections: 0,
  ...facts
})

function decide(candidates, keys = {}) {
  const {line, waiting, refused} = admit(candidates, policyWith(keys))
  const named = exclusions => exclusions.map(({entry, reason}) => `${entry.id} ${reason.code}`)
  return {line: line.map(({id}) => id).join(''), waiting: named(waiting), refused: named(refused)}
}

test.each([
  [{askedBy: 'other'}, {}, {refused: ['a not-a-writer']}],
  [{headStatus: 'changed'}, {readmit: true}, {refused: ['a head-changed']}],
  [{headStatus: 'writer-push'}, {}, {refused: ['a head-changed']}],
  [{headStatus: 'writer-push'}, {readmit: true}, {line: 'a'}],
  [{headStatus: 'undated'}, {}, {waiting: ['a head-undated']}],
  [{fork: true, headStatus: 'named'}, {}, {refused: ['a fork-not-allowed']}],
  [{fork: true}, {forks: true}, {refused: ['a fork-needs-sha']}],
  [{fork: true, headStatus: 'named', askedBy: 'bot'}, {forks: true}, {refused: ['a fork-needs-sha']}],
  [{fork: true, headStatus: 'named'}, {forks: true}, {line: 'a'}],
  [{askedBy: 'bot', ejections: 2}, {}, {waiting: ['a asked-too-often']}],
  [{ejections: 2}, {}, {line: 'a'}],
  [{blocker: {code: 'draft'}}, {}, {waiting: ['a draft']}]
])('%j under %j', (facts, keys, expected) => {
  expect(decide([candidate('a', facts)], keys)).toEqual({line: '', waiting: [], refused: [], ...expected})
})

test('the order is fixers, priority, time of asking, with dependencies first', () => {
  const candidates = [
    candidate('b'),
    candidate('a'),
    candidate('c', {request: {priority: true}, after: ['e']}),
    candidate('d', {request: {fixesBase: true}}),
    candidate('e')
  ]
  expect(decide(candidates).line).toBe('decab')
})

test('whoever needs an absent change waits, all the way down', () => {
  const candidates = [candidate('a', {contains: ['x']}), candidate('b', {after: ['a']}), candidate('c')]
  expect(decide(candidates)).toEqual({line: 'c', waiting: ['a contains-other', 'b dependency-waiting'], refused: []})
})

test('a cycle is refused, naming the chain', () => {
  const {refused} = admit([candidate('a', {after: ['b']}), candidate('b', {after: ['a']})], policyWith())
  expect(refused.map(({reason}) => reason.ids.join(''))).toEqual(['aba', 'bab'])
})

describe('kinship', () => {
  // a1 - a2, and b1 on a1, and c1 on a2
  const graph = new Map([
    ['a1', ['base']],
    ['a2', ['a1']],
    ['b1', ['a1']],
    ['c1', ['a2']]
  ])
  const [a, b, c] = [
    {id: 'a', head: 'a2'},
    {id: 'b', head: 'b1'},
    {id: 'c', head: 'c1'}
  ]

  test("a change holds another when it has that one's head, whichever is older", () => {
    expect([a, c].map(findSharedCommits(graph, [c, a], []))).toEqual([
      {contains: [], alreadyApplied: []},
      {contains: ['a'], alreadyApplied: ['a2']}
    ])
  })

  test('shared commits belong to the older change', () => {
    expect([a, b].map(findSharedCommits(graph, [a, b], []))).toEqual([
      {contains: [], alreadyApplied: []},
      {contains: ['a'], alreadyApplied: ['a1']}
    ])
  })

  test('the commits of a change that landed squashed belong to nobody', () => {
    expect(findSharedCommits(graph, [b, c], ['a2'])(c)).toEqual({contains: [], alreadyApplied: ['a2']})
  })
})

test.each([
  ['2026-03-27T16:59:00Z', false],
  ['2026-03-27T17:00:00Z', true],
  ['2026-03-28T06:59:00Z', true],
  ['2026-03-28T07:00:00Z', false],
  ['2026-03-26T18:00:00Z', false],
  ['2026-04-03T16:00:00Z', true]
])('a window from Friday 18:00 to 08:00 in Berlin, at %s', (time, isOpen) => {
  const {freezeWindows} = policyWith({
    'freeze-windows': [{days: 'fri', from: '18:00', to: '08:00', 'time-zone': 'Europe/Berlin'}]
  })
  expect(openWindow(freezeWindows, Date.parse(time)) !== undefined).toBe(isOpen)
})
