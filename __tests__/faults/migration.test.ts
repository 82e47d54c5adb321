// The fixtures were saved by released trains in motion. They are never edited: a new format adds a folder.
import {readdirSync, readFileSync} from 'node:fs'
import {fileURLToPath} from 'node:url'
import {describe, expect, test} from '@jest/globals'
import {parseArtifact, serializeArtifact} from '../../src/github/store/artifact.js'
import {entriesToCheckpoint, parseStateRef, serializeStateRef} from '../../src/github/store/state-ref.js'
import {readJournal} from '../../src/local/journal.js'
import {FileStore} from '../../src/local/store.js'
import {parseState, serializeState} from '../../src/state/state.js'
import {memoryTrain, plant, pointerOf, textOf} from './support.js'

const FOLDER = fileURLToPath(new URL('../fixtures/state-format-1/', import.meta.url))
const SNAPSHOTS = ['.', ...readdirSync(FOLDER).filter(name => name.startsWith('github-'))]
const textIn = (path: string) => readFileSync(FOLDER + path, 'utf8')
const jsonIn = (path: string) => JSON.parse(textIn(path))

function open(name: string, change = old => old) {
  const old = change(jsonIn(`${name}/state.json`))
  const stateRef = parseStateRef(textIn(`${name}/pointer.json`), 'main')
  const opened = parseArtifact(JSON.stringify(old), 1, stateRef.checkpoint)
  return {...opened, stateRef, old, notes: old.notes, oldRef: jsonIn(`${name}/pointer.json`)}
}

function expectHistoryKept(state, old) {
  for (const field of ['base', 'attempts', 'flakes', 'landed', 'events', 'outcomes', 'minutes', 'board'])
    expect(state[field]).toEqual(old[field])
  expect(state.entries).toMatchObject(old.entries.map(({seats, ...entry}) => ({...entry, reorders: seats})))
}

const family = (notes, name: string) =>
  Object.fromEntries(
    Object.entries<string>(notes).flatMap(([key, json]) =>
      key.startsWith(`${name} `) ? [[key.slice(name.length + 1), JSON.parse(json.replace('headIs', 'headStatus'))]] : []
    )
  )

test('the fixtures hold every family of notes', () => {
  const keys = SNAPSHOTS.flatMap(name => Object.keys(open(name).notes)).map(key => key.split(' ')[0])
  expect([...new Set(keys)].sort().join(' ')).toBe(
    'awaited doubts excuse farewell labelled lost moves overtaken pull races rules unfinished'
  )
})

describe.each(SNAPSHOTS)('the GitHub train of format 1 in %s', name => {
  test('opens whole', () => {
    const {state, cache, stateRef, old, notes, oldRef} = open(name)
    const {sequence, artifact, owner, entries, durable} = oldRef
    expectHistoryKept(state, old)
    expect(stateRef).toMatchObject({sequence, artifact, owner, entries})
    expect(stateRef.checkpoint.landing).toEqual(durable.landing)
    const {freeze, gateBase, cursor, idle, pendingDispatches, tick} = state.checkpoint
    expect([freeze, gateBase, cursor, idle]).toEqual([durable.freeze, durable.gateBase, durable.cursor, durable.idle])
    expect([pendingDispatches, tick.reasons.length > 0, tick.retryOwed]).toEqual([
      durable.owed,
      durable.tick.progress,
      'unfinished' in notes
    ])
    expect([state.lostRuns, state.outbox]).toEqual([family(notes, 'lost'), Object.values(family(notes, 'farewell'))])
    // Format 1's ref left out those that had landed or been ejected, and were yet to be told so.
    const omitted = state.outbox.filter(({type}) => type !== 'left').map(({id}) => id)
    expect(entriesToCheckpoint(state).filter(({id}) => !omitted.includes(id))).toMatchObject(entries)
    const {pulls, waivers, labelled, headUpdates, rules} = cache
    expect({pulls, waivers, labelled: labelled.join(' '), headUpdates, rules}).toEqual({
      pulls: family(notes, 'pull'),
      waivers: family(notes, 'excuse'),
      labelled: notes.labelled,
      headUpdates: JSON.parse(notes.moves ?? '[]'),
      rules: JSON.parse(notes.rules)
    })
  })

  test('is the same once it has been saved in the current format', () => {
    const {state, cache, stateRef} = open(name)
    const {checkpoint} = parseStateRef(serializeStateRef({...stateRef, checkpoint: state.checkpoint}), 'main')
    expect(parseArtifact(serializeArtifact(state, cache), 1, checkpoint)).toEqual({state, cache})
  })
})

describe('from the notes of format 1', () => {
  test('an awaited merge becomes a pending one, with its tree and its time', () => {
    const {state, notes, oldRef} = open('github-merge-awaited')
    const {base, entries} = oldRef.durable.landing
    expect(state.checkpoint.landing).toBeUndefined()
    expect(state.checkpoint.pendingMerges).toEqual([{...entries[0], base, requestedAtMs: Number(notes.awaited)}])
  })

  test('an overtaken merge becomes a pending one, unless the train has landed that entry since', () => {
    const {state, notes} = open('github-merge-overtaken')
    const [[entryRef, requestedAtMs]] = Object.entries(family(notes, 'overtaken'))
    const [id, head] = entryRef.split('@')
    expect(state.checkpoint.pendingMerges).toMatchObject([{id, head, requestedAtMs}])
    const landed = open('github-merge-overtaken', old => ({...old, landed: [{...old.landed[0], id}]}))
    expect(landed.state.checkpoint.pendingMerges).toEqual([])
  })

  test('the counts of races and unknown outcomes go to the entry that was landing', () => {
    expect(open('github-raced').state.entries).toMatchObject([{id: '2', races: 1}])
    const counted = open('github-merge-in-flight').state.entries.filter(({unknownOutcomes}) => unknownOutcomes)
    expect(counted).toMatchObject([{id: '1', unknownOutcomes: 2}])
  })
})

test('a train carries on from format 1, keeps its history, and saves the current format', async () => {
  const train = await memoryTrain()
  const [saved, pointer] = [jsonIn('state.json'), jsonIn('pointer.json')]
  // The fixture's landings are not in this repository. After a request, that would look like a force push.
  train.github.clock.advance(saved.events.at(-1).atMs - train.github.hub.now() + 1000)
  await train.queue('a').tick()
  // The commits of that landing are not in this repository.
  const durable = {...pointer.durable, landing: undefined}
  plant(train, textIn('state.json'), {...pointer, owner: {...pointer.owner, released: true}, durable})
  await train.drain()
  const now = JSON.parse(textOf(train))
  expect([train.landed(), now.version, pointerOf(train).version]).toEqual([['a'], 2, 2])
  expect([now.flakes, now.events.slice(0, saved.events.length)]).toEqual([saved.flakes, saved.events])
})

test('the files of a local train of format 1 open whole', async () => {
  const state = (await FileStore.load(`${FOLDER}local/state.json`, 'main')).read()
  const old = jsonIn('local/state.json')
  expectHistoryKept(state, old)
  expect(old.durable.landing).toBeDefined()
  expect(state.checkpoint.landing).toEqual(old.durable.landing)
  expect(parseState(serializeState(state), {name: '', remedy: ''})).toEqual(state)
  expect(await readJournal(`${FOLDER}local/requests.json`)).toEqual(jsonIn('local/requests.json'))
})
