import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {policyFrom} from '../../src/policy/parse.js'
import {FileTree, type TreeFile} from '../../src/train/file-tree.js'
import {fingerprinterFor} from '../../src/train/fingerprint.js'

const GATES = {
  api: {workflow: 'api.yml', paths: ['api/**', 'lib/**'], 'paths-ignore': ['**/*.md']},
  web: {workflow: 'web.yml', paths: ['web/**', 'lib/**']},
  prose: {workflow: 'prose.yml', 'paths-ignore': ['api/**']}
}
/** Who reads what, written out so that the test does not lean on the matcher. */
const READERS: Record<string, string[]> = {
  '.github/notes.md': ['api', 'web', 'prose'],
  'README.md': ['web', 'prose'],
  'api/.env': ['api'],
  'api/a b.ts': ['api'],
  'api/new\nline.ts': ['api'],
  'api/guide.md': [],
  'apiary/x.ts': ['api', 'web', 'prose'],
  'lib/x.ts': ['api', 'web', 'prose'],
  'package-lock.json': ['api', 'web', 'prose'],
  'web/é.ts': ['web', 'prose']
}
const PATHS = Object.keys(READERS)

function keysOf(gates: object, files: TreeFile[], content = {commit: 'c', tree: 't'}) {
  const fingerprinter = fingerprinterFor(policyFrom({gates}).gates)
  return fingerprinter.keysOf(content, fingerprinter.fingerprint({files: FileTree.of(files)}))
}

test('fingerprints are equal exactly when the files that a gate reads are', () => {
  const fingerprinter = fingerprinterFor(policyFrom({gates: GATES}).gates)
  const blob = fc.option(
    fc.record({mode: fc.constantFrom('100644', '100755', '120000'), oid: fc.constantFrom('1', '2')})
  )
  const blobs = fc.array(blob, {minLength: PATHS.length, maxLength: PATHS.length})
  const edits = fc.array(fc.tuple(fc.nat(PATHS.length - 1), blob), {maxLength: 3})
  const property = fc.property(blobs, edits, (before, changes) => {
    const after = changes.reduce((tree, [index, value]) => tree.with(index, value), before)
    const trees = [before, after].map(tree =>
      tree.flatMap((file, index) => (file ? [{...file, path: PATHS[index]}] : []))
    )
    const earlier = fingerprinter.fingerprint({files: FileTree.of(trees[0])})
    const paths = changes.map(([index]) => PATHS[index])
    const files = earlier.files.with(paths.map(path => ({path, after: trees[1].find(file => file.path === path)})))
    const later = fingerprinter.fingerprint({files}, {earlier, paths})
    const keys = [earlier, later].map((each, index) =>
      fingerprinter.keysOf({commit: `c${index}`, tree: `t${index}`}, each)
    )
    expect(keys[1]).toEqual(keysOf(GATES, trees[1].toReversed()))
    for (const gate of Object.keys(GATES)) {
      const [one, other] = trees.map(files => JSON.stringify(files.filter(({path}) => READERS[path].includes(gate))))
      expect(keys[0][gate] === keys[1][gate]).toBe(one === other)
    }
  })
  fc.assert(property, {seed: 1, numRuns: 500})
})

test.each([
  ['packaging/setup.iss', ['all', 'installer']],
  ['api/x.ts', ['all', 'api']],
  ['package-lock.json', ['all', 'api']],
  ['.github/workflows/installer.yml', ['all', 'api', 'installer']]
])('a gate with only-paths reads no unclaimed file, and claims none: %s', (path, readers) => {
  const gates = {
    all: {workflow: 'all.yml', 'paths-ignore': ['docs/**']},
    api: {workflow: 'api.yml', paths: ['api/**'], 'paths-ignore': ['packaging/*.iss']},
    installer: {workflow: 'installer.yml', 'only-paths': ['packaging/**']}
  }
  const [before, after] = ['1', '2'].map(oid => keysOf(gates, [{path, mode: '100644', oid}]))
  expect(Object.keys(gates).filter(gate => before[gate] !== after[gate])).toEqual(readers)
})

test('only-paths takes no file from a gate with paths', () => {
  const gates = {api: {workflow: 'api.yml', paths: ['api/**']}, deb: {workflow: 'deb.yml', 'only-paths': ['debian/**']}}
  const [before, after] = ['1', '2'].map(oid => keysOf(gates, [{path: 'debian/rules', mode: '100644', oid}]))
  expect(after.api).not.toBe(before.api)
})

test('after a change, only the files beside it and above it are looked at', () => {
  const fingerprinter = fingerprinterFor(policyFrom({gates: {api: {command: 'true', packages: 'api'}}}).gates)
  const asked = []
  const graph = {reaches: (_, path) => void asked.push(path), rulesOut: () => false, changedSince: () => []}
  const paths = ['top', 'a/1', 'a/b/1', 'a/b/2', 'a/c/1', 'd/1']
  const earlier = fingerprinter.fingerprint({
    files: FileTree.of(paths.map(path => ({path, mode: '1', oid: '1'}))),
    graph
  })
  expect(asked.splice(0)).toHaveLength(paths.length)
  const files = earlier.files.with([{path: 'a/b/1'}])
  fingerprinter.fingerprint({files, graph}, {earlier, paths: ['a/b/1']})
  expect(asked).toEqual(['top', 'a/1', 'a/b/2'])
})

test('a rename changes the fingerprint', () => {
  const [one, other] = ['api/a.ts', 'api/b.ts'].map(path => keysOf(GATES, [{path, mode: '100644', oid: '1'}]).api)
  expect(one).not.toBe(other)
})

test('a gate without paths is keyed by the tree, and with reuse: false by the commit', () => {
  const gates = {tree: {workflow: 'a.yml'}, commit: {workflow: 'b.yml', reuse: false}}
  const first = keysOf(gates, [])
  expect(keysOf(gates, [], {commit: 'squashed', tree: 't'}).tree).toBe(first.tree)
  expect(keysOf(gates, [], {commit: 'squashed', tree: 't'}).commit).not.toBe(first.commit)
  expect(keysOf(gates, [], {commit: 'c', tree: 'other'}).tree).not.toBe(first.tree)
})

test('evidence does not outlive a change to what the gate means, but outlives one to its timing', () => {
  const key = (more: object) => keysOf({test: {workflow: 'ci.yml', ...more}}, []).test
  expect(key({inputs: {suite: 'full'}})).not.toBe(key({}))
  expect(key({'may-fail': ['audit']})).not.toBe(key({}))
  expect(key({timeout: '5m'})).toBe(key({}))
})

// Running trains have stored keys like these, computed by the release at d7d4481. If one changes, an upgrade discards
// every pending run and every green.
test.each([
  ['a plain workflow', {workflow: 'ci.yml'}, '0bab74feb317a43e:t'],
  ['a plain command', {command: 'make test'}, '5c2ead0614465e0c:t'],
  [
    'a workflow with every key but paths',
    {
      workflow: '.github/workflows/ci.yml',
      inputs: {suite: 'full', depth: 2, fast: false},
      jobs: ['unit', 'lint *'],
      'may-skip': 'deploy',
      'may-fail': 'audit',
      artifacts: 'junit-*',
      records: '**/*.xml',
      'must-run': 'smoke*',
      needs: 'other',
      timeout: '5m',
      reuse: '1h'
    },
    'efa63c77d5d59583:t'
  ],
  [
    'a command with every key',
    {
      command: 'echo "é" && make',
      records: ['a.xml', 'b.xml'],
      'must-run': 'smoke*',
      'pass-env': ['TOKEN'],
      'incomplete-exit-codes': [75, 2],
      paths: 'api/**',
      'paths-ignore': '**/*.md',
      needs: 'other',
      timeout: '5m',
      reuse: false
    },
    '8e641e586b586d36:c'
  ],
  ['a workflow with reuse-pr-run', {workflow: 'ci.yml', 'reuse-pr-run': true}, '0bab74feb317a43e:t']
])('%s keeps its released key', (_, gate, key) => {
  const files = [
    {path: 'api/a.ts', mode: '100644', oid: '1'},
    {path: 'api/a.md', mode: '100644', oid: '2'}
  ]
  expect(keysOf({test: gate, other: {command: 'true'}}, files).test).toBe(key)
})

// That release hashed one list of all files, and gave 40bbef3b… for these. Its results now match no tree, and are unused.
test('a gate with paths keeps its key', () => {
  const files = ['api/a.ts', 'api/a.md'].map((path, index) => ({path, mode: '100644', oid: `${index + 1}`}))
  expect(keysOf({test: {workflow: 'ci.yml', paths: 'api/**', 'paths-ignore': '**/*.md'}}, files).test).toBe(
    '0bab74feb317a43e:cb484e38732af281e450a7a30b0a1a287f4b53858f3d02122a6c2b3beeec1fac'
  )
})

test('a field or a kind that the fingerprint has never heard of changes the key', () => {
  const [gate] = policyFrom({gates: {test: {workflow: 'ci.yml'}}}).gates
  const key = (more: object) => fingerprinterFor([{...gate, ...more}]).keysOf({commit: 'c', tree: 't'}).test
  const variants = [{}, {shards: 2}, {shards: 3}, {copies: 2}, {shards: false}, {shards: []}, {kind: 'a'}, {kind: 'b'}]
  expect(new Set(variants.map(key)).size).toBe(variants.length)
  expect(key({shards: undefined})).toBe(key({}))
  expect(key({shards: 2, copies: 1})).toBe(key({copies: 1, shards: 2}))
})
