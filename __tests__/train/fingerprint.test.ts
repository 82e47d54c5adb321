import {expect, test} from '@jest/globals'
import fc from 'fast-check'
import {policyFrom} from '../../src/policy/parse.js'
import {fingerprinterFor, type TreeFile} from '../../src/train/fingerprint.js'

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

const keysOf = (gates: object, files: TreeFile[], content = {commit: 'c', tree: 't'}) =>
  fingerprinterFor(policyFrom({gates}).gates).keysOf(content, files)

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
    const keys = trees.map((files, index) => fingerprinter.keysOf({commit: `c${index}`, tree: `t${index}`}, files))
    for (const gate of Object.keys(GATES)) {
      const [one, other] = trees.map(files => JSON.stringify(files.filter(({path}) => READERS[path].includes(gate))))
      expect(keys[0][gate] === keys[1][gate]).toBe(one === other)
    }
  })
  fc.assert(property, {seed: 1, numRuns: 500})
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
