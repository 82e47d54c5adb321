import {createHash} from 'node:crypto'
import {Facts, findAffected, GateGraph, Project} from '../../src/graph/index.js'
import {policyFrom} from '../../src/policy/parse.js'
import {pathMatcher} from '../../src/policy/patterns.js'
import {GateInputs} from '../../src/steps/prefixes/gate-inputs.js'
import {FileTree} from '../../src/train/file-tree.js'
import {readerOf, usesGraph} from '../../src/train/reads.js'

/** An object is written as JSON, and `link` makes a symbolic link. */
export type Files = Record<string, string | Buffer | object | null>
export const link = (target: string) => ({symlink: target})

const hash = (content: string | Buffer) => createHash('sha1').update(content).digest('hex')

/** The part of the `Repo` port that the graph uses. */
export class Objects {
  readonly blobsRead: string[] = []
  listings = 0
  private readonly blobs = new Map()
  private readonly trees = new Map()

  write(files: Files) {
    const listed = Object.entries(files).flatMap(([path, value]) => {
      if (value === null) return []
      const isText = typeof value === 'string' || Buffer.isBuffer(value)
      const content = Buffer.from(isText ? value : (value['symlink'] ?? JSON.stringify(value)))
      this.blobs.set(hash(content), content)
      return [{path, mode: value['symlink'] ? '120000' : '100644', oid: hash(content)}]
    })
    const id = hash(JSON.stringify(listed))
    this.trees.set(id, listed)
    return id
  }

  async files(tree: string) {
    this.listings++
    return this.trees.get(tree)
  }

  async diff(from: string, to: string) {
    const [before, after] = [from, to].map(id => new Map(this.trees.get(id).map(file => [file.path, file])))
    return [...new Set([...before.keys(), ...after.keys()])]
      .map(path => ({path, before: before.get(path), after: after.get(path)}))
      .filter(change => JSON.stringify(change.before) !== JSON.stringify(change.after))
  }

  async *readBlobs(oids: string[], bytesMax: number) {
    this.blobsRead.push(...oids)
    for (const oid of oids) yield this.blobs.get(oid).length > bytesMax ? {oid} : {oid, content: this.blobs.get(oid)}
  }
}

export const gatesOf = (gates: Record<string, object>) =>
  policyFrom({
    gates: Object.fromEntries(Object.entries(gates).map(([name, keys]) => [name, {command: 'true', ...keys}]))
  }).gates

/** The keys of a line of trees, each worked out from the one before, as the train does. */
export async function keysAlong(gates, trees: Files[], repo = new Objects(), importCache = undefined) {
  const inputs = new GateInputs({repo, importCache}, gatesOf(gates))
  const ids = trees.map(files => repo.write(files))
  const keys = []
  for (const [index, tree] of ids.entries()) keys.push(await inputs.keysOf({commit: tree, tree}, ids[index - 1]))
  await inputs.saveImports()
  return keys
}

/** The gates that run for a change. A path stands for an edit of that file which changes none of its imports. */
export async function gatesRun(gates, files: Files, change: Files | string) {
  const edits = typeof change === 'string' ? {[change]: `${asText(files[change] ?? '')}\n`} : change
  const [before, after] = await keysAlong(gates, [files, {...files, ...edits}])
  return Object.keys(gates).filter(name => before[name] !== after[name])
}

const asText = value => (typeof value === 'string' ? value : JSON.stringify(value))

/** What the graph says of one gate. */
export async function scopeOf(keys: object, files: Files) {
  const repo = new Objects()
  const gates = gatesOf({gate: keys})
  const tree = FileTree.of(await repo.files(repo.write(files)))
  const graph = await GateGraph.read(tree, gates.filter(usesGraph), await Facts.open(repo))
  const {closure, packages, opaque} = graph.scopes.get('gate')
  const paths = Object.keys(files).sort()
  return {
    reached: paths.filter(path => closure?.nodes.has(path)),
    packages: [...(packages?.folders ?? [])].sort(),
    unread: paths.filter(path => !readerOf(gates[0], gates, graph)(path)),
    opaque: opaque.map(({file, why}) => `${file} ${why}`)
  }
}

export async function affected(
  files: Files,
  branches: Record<string, Files>,
  {tests = '**/*.test.*', ignore = []} = {}
) {
  const repo = new Objects()
  const base = repo.write(files)
  const before = await Project.read(FileTree.of(await repo.files(base)), await Facts.open(repo), {imports: true})
  const changes = []
  for (const [name, edits] of Object.entries(branches)) {
    const diff = await repo.diff(base, repo.write({...files, ...edits}))
    changes.push({name, files: diff, before, after: await before.after(before.files.with(diff), diff)})
  }
  return findAffected(changes, {isTest: pathMatcher([tests]), isIgnored: pathMatcher(ignore)})
}

/** `api` and `web` depend on `lib`. */
export const WORKSPACE = {
  'package.json': '{"private": true, "workspaces": ["packages/*"]}',
  'package-lock.json': '{}',
  'packages/lib/package.json': '{"name": "@shop/lib", "main": "src/index.js"}',
  'packages/lib/src/index.js': 'export const one = 1',
  'packages/api/package.json': '{"name": "@shop/api", "dependencies": {"@shop/lib": "*"}}',
  'packages/api/api.js': "export * from '@shop/lib'",
  'packages/api/api.test.js': "import './api.js'",
  'packages/web/package.json': '{"name": "@shop/web", "dependencies": {"@shop/lib": "*"}}',
  'packages/web/web.js': "export * from '@shop/lib'",
  'packages/web/web.test.js': "import './web.js'"
}
