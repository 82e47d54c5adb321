import {createHash} from 'node:crypto'
import {readdirSync, readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {SCAN_VERSION} from '../../src/graph/scan/model.js'
import {keysAlong, Objects} from './rig.js'

const GATES = {test: {reach: '*.test.js'}}
const FILES = Object.fromEntries(Array.from({length: 20}, (_, at) => [`${at}.test.js`, `// ${at}`]))

function memoryCache(parts = {}) {
  const writes = []
  const write = async (part, text) => void (writes.push(part), (parts[part] = text))
  return {parts, writes, write, read: async part => parts[part]}
}

async function step(cache, ...trees) {
  const repo = new Objects()
  return {keys: await keysAlong(GATES, trees, repo, cache), parsed: repo.blobsRead.length, listings: repo.listings}
}

test('a blob is parsed once, and a small change rewrites only the small part', async () => {
  const cache = memoryCache()
  const changed = {...FILES, '0.test.js': "import './1.test.js'"}
  expect(await step(cache, FILES)).toMatchObject({parsed: 20})
  const second = await step(cache, FILES, changed)
  expect(second).toMatchObject({parsed: 1, listings: 1})
  expect(await step(cache, FILES, changed)).toEqual({...second, parsed: 0})
  expect(cache.writes).toEqual(['main', 'recent'])
})

test('when the main part is rewritten, it drops the blobs that have gone', async () => {
  const cache = memoryCache()
  await step(cache, FILES)
  await step(cache, {'a.test.js': '1', 'b.test.js': '2', 'c.test.js': '3'})
  expect(JSON.parse(cache.parts.main).scans).toHaveLength(3)
})

test.each([
  ['cut short', text => text.slice(0, -9)],
  ['of another version', text => text.replace(/\d+/, '0')],
  ['of another shape', () => `{"version": ${SCAN_VERSION}, "scans": [1]}`]
])('a cache that is %s is not used', async (_, spoil) => {
  const cache = memoryCache()
  const cold = await step(cache, FILES)
  expect(await step(memoryCache({main: spoil(cache.parts.main)}), FILES)).toEqual(cold)
})

// Stored scans outlive an upgrade. If a scanner may now return something else, raise SCAN_VERSION. Then update this.
test('the version of the scans goes with the scanners', () => {
  const {devDependencies} = JSON.parse(readFileSync('package.json', 'utf8'))
  const sources = readdirSync('src/graph/scan')
    .toSorted()
    .map(name => readFileSync(`src/graph/scan/${name}`, 'utf8'))
  const parsers = ['@babel/parser', 'strip-json-comments', 'smol-toml'].map(name => devDependencies[name])
  const digest = createHash('sha256')
    .update([...sources, ...parsers].join())
    .digest('hex')
  expect([SCAN_VERSION, digest.slice(0, 12)]).toEqual([3, '0e75838e5e7b'])
})
