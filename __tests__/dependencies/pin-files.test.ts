import {execFileSync} from 'node:child_process'
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {startTrain, Train} from '../support/train.js'
import {testedTrees, told, waiting} from './support.js'

const OTHER = 'f'.repeat(40)
const CONFIG = {
  file: 'manifest',
  pattern: 'lib = {commit}',
  'also-in': [{file: 'lock', pattern: 'lib#{commit}', matches: 2}],
  'go-ahead': false
}
const pinned = (commit: string, other = OTHER) => ({
  manifest: `other-lib = ${other}\nlib = ${commit}\n`,
  lock: `zlib#${other}\nlib#${commit}\nlib#${commit}\n`
})

/** Each name is a pull request that depends on one of the library, which is squashed. */
async function downstreams(names: string[], filesFor = pinned, policy = {}, onBase = pinned) {
  const app = await startTrain({policy: {upstreams: {'acme/lib': CONFIG}, ...policy}})
  const lib = new Train(app.github, {private: false}, 'acme/lib')
  app.repo.commit('main', onBase(lib.repo.sha()))
  for (const name of names) {
    const {number, headSha} = lib.open(name)
    app.open(name, {body: `Depends-On: acme/lib#${number}`, files: {[`${name}.txt`]: name, ...filesFor(headSha)}})
    lib.pulls[name].merge('squash')
  }
  const files = () => ({manifest: app.repo.file('manifest'), lock: app.repo.file('lock')})
  return {app: app.queue(...names), lib, files}
}

test.each([{}, {'land-via': 'push'}])('every file of a pin lands at the merged commit, with %j', async policy => {
  const {app, lib, files} = await downstreams(['a', 'b'], pinned, policy)
  await app.drain()
  expect([app.landed(), files()]).toEqual([['a', 'b'], pinned(lib.pulls.b.mergeSha)])
  expect(testedTrees(app)).toContain(app.repo.tree('main'))
})

test('a pattern can name the commit twice, below the same text for another dependency', async () => {
  const cargo = (commit: string) => ({
    ...pinned(commit),
    lock: `acme/zlib?rev=${OTHER}#${OTHER}\nacme/lib?rev=${commit}#${commit}\n`
  })
  const config = {...CONFIG, 'also-in': [{file: 'lock', pattern: 'acme/lib?rev={commit}#{commit}'}]}
  const {app, lib, files} = await downstreams(['a', 'b'], cargo, {upstreams: {'acme/lib': config}}, cargo)
  await app.drain()
  expect([app.landed(), files()]).toEqual([['a', 'b'], cargo(lib.pulls.b.mergeSha)])
})

test("a place that holds another dependency's commit holds the entry", async () => {
  const {app} = await downstreams(['a'], head => ({...pinned(head), lock: `lib#${head}\nlib#${OTHER}\n`}))
  expect(await waiting(app)).toEqual({a: 'pin-failed'})
  expect(told(app, 'a')).toContain(`\`lock\` \`holds ${OTHER} where`)
})

test('the commands for an author set every place of the pin, and no other that has the same commit', async () => {
  const {app, lib} = await downstreams(['a'], head => pinned(head, head))
  app.repo.protect('a', {restrictUpdates: true})
  await app.drain()
  const {headSha, mergeSha} = lib.pulls.a
  const cwd = mkdtempSync(join(tmpdir(), 'pins-'))
  try {
    for (const [path, text] of Object.entries(pinned(headSha, headSha))) writeFileSync(join(cwd, path), text)
    for (const [, command] of told(app, 'a').matchAll(/`(perl .*?)`/g)) execFileSync('sh', ['-c', command], {cwd})
    const [manifest, lock] = ['manifest', 'lock'].map(path => readFileSync(join(cwd, path), 'utf8'))
    expect({manifest, lock}).toEqual(pinned(mergeSha, headSha))
  } finally {
    rmSync(cwd, {recursive: true})
  }
})
