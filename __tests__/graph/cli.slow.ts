import {execFileSync} from 'node:child_process'
import {readdirSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {Project} from '../local/project.js'
import {startTrain} from '../support/train.js'
import {WORKSPACE} from './rig.js'

const TESTS = ['--tests', '**/*.test.js']
const [API, WEB] = ['packages/api/api.test.js', 'packages/web/web.test.js']
const edit = (name: string, text = name) => ({[`packages/${name}/${name}.js`]: `export * from '@shop/lib' // ${text}`})

test('affected prints the tests of HEAD, and groups branches', async () => {
  const project = new Project(WORKSPACE)
  project.commit('api', edit('api'))
  project.commit('web', edit('web'))
  project.commit('clash', edit('api', 'other'))
  expect(await project.cli('affected', [...TESTS, 'api', 'web', 'clash'], 'packages')).toEqual({
    status: 0,
    stderr: '',
    tests: [API, WEB],
    opaque: [],
    groups: [['api', 'clash'], ['web']]
  })

  // A test that the base has gained since counts for a named branch. HEAD is taken as it is.
  project.commit('main', {'packages/api/new.test.js': "import './api.js'"})
  expect((await project.cli('affected', [...TESTS, 'api'])).tests).toEqual([API, 'packages/api/new.test.js'])
  project.git('switch', '--quiet', 'api')
  project.write('packages/web/web.js', 'not committed')
  const affected = (env = {}) => project.start(TESTS, {command: 'affected', env}).ended
  expect(await affected()).toMatchObject({
    status: 0,
    stdout: `${API}\n`,
    stderr: expect.stringContaining('not committed')
  })
  expect(await affected({MERGE_TRAIN_BASE_SHA: project.git('rev-parse', 'HEAD')})).toMatchObject({
    status: 0,
    stdout: ''
  })
  expect(project.leftovers()).toEqual([])
})

test.each([
  [['--tests', '*.spec.js'], 'tests-unmatched'],
  [[...TESTS, 'mian'], 'branch-missing'],
  [[...TESTS, '--base', 'HEAD~5'], 'base-missing'],
  [[...TESTS, '--base=--all'], 'base-missing'],
  [[...TESTS, '--ignore', ''], 'usage'],
  [[], 'usage']
])('affected %j is refused', async (args, code) => {
  expect(await new Project(WORKSPACE).cli('affected', args)).toMatchObject({status: 2, errors: [{code}]})
})

test('affected fetches what a partial clone lacks in bulk', async () => {
  const project = new Project(WORKSPACE)
  project.commit('main', edit('api'))
  project.git('config', 'uploadpack.allowFilter', 'true')
  project.git('clone', '--quiet', '--bare', '--filter=blob:none', `file://${project.folder}`, '../partial.git')
  const trace = join(project.scratch, 'trace')
  const args = [...TESTS, '--json', '--base', 'HEAD^']
  const {json} = await project.start(args, {command: 'affected', cwd: '../partial.git', env: {GIT_TRACE: trace}}).ended
  expect(json.tests).toEqual([API])
  expect(project.read(trace).match(/built-in: git upload-pack/g).length).toBeLessThanOrEqual(3)
})

test('a local train runs only the gates that read a change, and a gate can ask what is affected', async () => {
  const cli = join(process.cwd(), process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli/index.js')
  const gate = (name, keys) => ({
    command: `echo ${name} $(node "${cli}" affected --tests '**/*.test.js') >> "$SCRATCH/runs"`,
    ...keys
  })
  const gates = {api: gate('api', {packages: 'api'}), web: gate('web', {reach: WEB})}
  const project = new Project({...WORKSPACE, '.github/merge-train.yml': JSON.stringify({gates})})
  project.commit('shared', {'packages/lib/src/index.js': '// shared'})
  project.commit('web', edit('web'))
  for (const branch of ['shared', 'web']) expect(await project.cli('run', [branch])).toMatchObject({status: 0})
  expect(project.noted('runs').sort()).toEqual([`api ${API} ${WEB}`, `web ${API} ${WEB}`, `web ${WEB}`])
  expect(readdirSync(join(project.folder, '.git/merge-train'))).toContain('imports-main.json')
})

test('a local train warns of a package that is in no workspace', async () => {
  const gates = {api: {command: 'true', packages: ['api', 'lbi']}}
  const project = new Project({...WORKSPACE, '.github/merge-train.yml': JSON.stringify({gates})})
  project.commit('web', edit('web'))
  expect(await project.cli('run', ['web'])).toMatchObject({
    status: 0,
    warnings: [{code: 'package-unknown', message: expect.stringContaining('"lbi"')}]
  })
})

test('on GitHub the blobs are fetched in bulk, and not again by a later tick', async () => {
  const files = Object.fromEntries(Array.from({length: 50}, (_, at) => [`${at}.test.js`, `// ${at}`]))
  const train = await startTrain({bundles: true, gate: {reach: '*.test.js'}, files})
  train.open('a', {files: {'0.test.js': "import './1.test.js'"}}).label('merge-train')
  const buildTrain = async () => {
    const job = train.startTick()
    await train.step(job, 'build-train')
    job.run.finish()
    const [clone] = readdirSync(job.machine.temp).filter(name => name.startsWith('merge-train-'))
    const cwd = join(job.machine.temp, clone, 'clone.git')
    const types = execFileSync('git', ['cat-file', '--batch-all-objects', '--batch-check'], {cwd, encoding: 'utf8'})
    const fetches = readdirSync(join(cwd, 'objects/pack')).filter(name => name.endsWith('.pack')).length
    return {blobs: types.match(/ blob /g).length, fetches}
  }
  const cold = await buildTrain()
  expect(cold.blobs).toBeGreaterThan(50)
  expect(cold.fetches).toBeLessThan(15)
  expect((await buildTrain()).blobs).toBeLessThan(10)
})
