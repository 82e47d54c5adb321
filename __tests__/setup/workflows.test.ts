import {existsSync, readdirSync, readFileSync} from 'node:fs'
import {join} from 'node:path'
import {describe, expect, test} from '@jest/globals'
import {Ajv} from 'ajv'
import {unzipSync} from 'fflate'
import {parse} from 'yaml'
import {holds} from '../../sandbox/core/expressions.js'
import {runContexts} from '../../sandbox/core/runs.js'
import {checkSyntax} from '../../src/setup/doctor/checks/syntax.js'
import {controllerWorkflow, OWN_COPY} from '../../src/setup/templates/controller.js'
import {runnerWorkflow} from '../../src/setup/templates/runner.js'
import {at, folderWith, hosted, init, POLICY, workflow} from './rig.js'

const read = path => readFileSync(path, 'utf8')

test.each([
  ...readdirSync('examples')
    .filter(name => name.endsWith('.yml'))
    .map(name => `examples/${name}`),
  at('merge-train.yml')
])("GitHub's parser accepts %s", async path => expect(await checkSyntax({path, text: read(path)}, 'error')).toEqual([]))

test("this repository's workflow is the template", () => {
  const own = read(at('merge-train.yml'))
  expect(own).toBe(controllerWorkflow({uses: OWN_COPY, app: false, wakeOn: parse(own).on.workflow_run.workflows}))
})

test('the JSON Schema accepts what init writes, and no misspelt key', async () => {
  const isValid = new Ajv({allowUnionTypes: true}).compile(JSON.parse(read('schema/merge-train.schema.json')))
  const {policy} = await init({[at('ci.yml')]: workflow('{pull_request: {paths: [a]}}')})
  expect([policy, parse(read(POLICY)), {...policy, rerun: 1}].map(each => isValid(each))).toEqual([true, true, false])
})

test('the manual lists the code of every finding', () => {
  const sources = readdirSync('src/setup', {recursive: true})
    .filter(name => name.endsWith('.ts'))
    .map(name => read(`src/setup/${name}`))
  const codes = [
    ...sources.join().matchAll(/(?:code:|,)\s+'([a-z]+(?:-[a-z]+)+)',\s+(?:message|\{|`|\w*[.]?(?:place|at)\b|POLICY)/g)
  ].map(match => match[1])
  expect(codes.length).toBeGreaterThan(40)
  const manual = ['findings', 'dependencies', 'releases', 'troubleshooting'].map(page => read(`docs/${page}.md`)).join()
  expect(codes.filter(code => !manual.includes(`\`${code}\``))).toEqual([])
})

describe('the controller', () => {
  async function controller() {
    const {files} = await init({[at('ci.yml')]: workflow('pull_request')})
    const {repo} = await hosted(files, {private: false})
    const {jobs} = parse(files[at('merge-train.yml')])
    const good = {success: true, failure: false, cancelled: false}
    /** The jobs that an event starts. */
    const startedBy = act => {
      const before = repo.runs({workflow: 'merge-train.yml'}).length
      act()
      const runs = repo.runs({workflow: 'merge-train.yml'}).slice(before)
      return runs.flatMap(run => Object.keys(jobs).filter(key => holds(jobs[key].if, runContexts(run.model), good)))
    }
    return {repo, startedBy}
  }

  test('each event starts the jobs that it should', async () => {
    const {repo, startedBy} = await controller()
    const pull = repo.openPull({head: 'a', files: {a: '1'}})
    const fork = repo.openPull({head: 'b', files: {b: '1'}, fork: repo.fork('outsider')})
    const events = [
      [() => pull.commit({a: '2'}), []],
      [() => pull.label('merge-train'), ['wake']],
      [() => pull.label('bug'), []],
      [() => pull.commit({a: '3'}), ['wake']],
      [() => pull.setAutoMerge(false), ['wake']],
      [() => pull.review('APPROVED', {as: 'reviewer'}), ['wake']],
      [() => pull.unlabel('merge-train'), ['wake']],
      [() => fork.label('merge-train'), []],
      [() => repo.runs({workflow: 'ci.yml', branch: 'a'}).at(-1).finish('success'), ['tick']],
      [() => repo.runs({workflow: 'ci.yml', branch: 'b'}).at(-1).finish('success'), ['tick']],
      [() => pull.comment('Looks good.'), []],
      [() => pull.comment(' /Train add'), ['tick']],
      [() => repo.openIssue('A bug').close(), []],
      [() => repo.openIssue('Frozen').label('merge-train-freeze').close(), ['tick']],
      [() => repo.schedule(), ['tick']],
      [() => repo.dispatch('merge-train.yml'), ['tick']],
      [() => repo.dispatch('merge-train.yml', {inputs: {prs: '1'}}), ['request', 'tick']],
      [() => repo.dispatch('merge-train.yml', {inputs: {command: 'Doctor'}}), ['doctor']]
    ]
    for (const [act, jobs] of events) expect([String(act), startedBy(act)]).toEqual([String(act), jobs])
  })

  test('a label wakes the copy on the default branch', async () => {
    const {repo} = await controller()
    repo.openPull({head: 'a', files: {a: '1'}}).label('merge-train')
    await repo.runs({workflow: 'merge-train.yml'})[0].execute()
    expect(repo.runs({workflow: 'merge-train.yml'})).toMatchObject([
      {conclusion: 'success'},
      {event: 'workflow_dispatch', branch: 'main'}
    ])
  })
})

describe('the runner of command gates', () => {
  async function gate(command, inputs = {}) {
    const files = {[at('gate.yml')]: runnerWorkflow(['KEY', 'KEY_TWO']), 'out/stale.xml': '', 'out/again.xml': ''}
    const {repo} = await hosted(files, {secrets: {KEY: 'one', KEY_TWO: 'two', OTHER: 'three'}})
    const tree = repo.tree()
    const run = repo.dispatch('gate.yml', {
      inputs: {gate: 'a', command, tree, 'timeout-seconds': '600', nonce: 'n', ...inputs}
    })
    await run.execute()
    const artifact = name => {
      const found = repo.artifacts().find(each => each.name === name)
      return found && unzipSync(found.content)
    }
    const attestation = JSON.parse(Buffer.from(artifact('merge-train-attestation')['attestation.json']).toString())
    return {run, tree, attestation, records: artifact('merge-train-records'), log: run.model.latest.jobs[0].log}
  }

  test('a command gets only its own secrets, and no credentials', async () => {
    const command = `echo "saw \${KEY-none} \${KEY_TWO-none} \${OTHER-none}" '\${{ github.token }}'\n! git config --get-regexp extraheader`
    const {run, tree, attestation, log, records} = await gate(command, {'pass-env': 'KEY_TWO OTHER'})
    expect(log).toContain('saw none two none ${{ github.token }}')
    expect([run.conclusion, attestation, records]).toEqual(['success', {tree, exitCode: 0, timedOut: false}, undefined])
  })

  test('a failure fails the job, and leaves the records that it wrote', async () => {
    const command =
      'mkdir -p out/.a out/node_modules; touch out/again.xml out/.a/r.xml out/node_modules/r.xml out/r.txt; exit 124'
    const {run, attestation, records} = await gate(command, {records: 'out/**/*.xml\nnone.json'})
    expect([run.conclusion, attestation]).toMatchObject(['failure', {exitCode: 124, timedOut: false}])
    expect(Object.keys(records).sort()).toEqual(['out/.a/r.xml', 'out/again.xml'])
  })

  test('nothing runs on the wrong tree', async () => {
    const mark = join(folderWith(), 'ran')
    const {run, tree, attestation} = await gate(`touch '${mark}'`, {tree: '1'.repeat(40)})
    expect([run.conclusion, attestation.tree, existsSync(mark)]).toEqual(['failure', tree, false])
  })

  // The step ends only when no process holds its output open, so a survivor would hang this test.
  test('the timeout ends the whole process group', async () => {
    const {run, attestation} = await gate(`(trap '' TERM; sleep 600) & sleep 600`, {'timeout-seconds': '1'})
    expect([run.conclusion, attestation.timedOut]).toEqual(['failure', true])
  })
})
