import {execFileSync, spawnSync} from 'node:child_process'
import {existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync} from 'node:fs'
import {basename} from 'node:path'
import {expect, test} from '@jest/globals'
import {pathsOf} from '../../src/local/files.js'
import {GATE, Project} from './project.js'

const SETUP = 'echo "$PWD" >> "$SCRATCH/setups"; mkdir deps; cat deps.lock > deps/installed'
const SERIAL = ['--max-prefixes', '1']
const codesOf = ({warnings = []}: {warnings?: {code: string}[]}) => warnings.map(({code}) => code)

test('setup runs once for a work tree, again when a lock file changes, and prune removes the tree', async () => {
  const project = new Project({'deps.lock': '1'}).branches('a', 'b', 'c')
  project.commit('newer', {'deps.lock': '2'})
  project.write('config/.env', 'secret')
  const gate = 'cmp deps.lock deps/installed && test "$(cat config/.env)" = secret && test ! -e mess && touch mess'
  const args = ['--setup', SETUP, '--gate', gate, '--copy', 'config/.env', ...SERIAL]
  expect(await project.run(...args, 'a', 'b')).toMatchObject({status: 0, runs: 2})
  expect(project.noted('setups')).toHaveLength(1)
  expect(await project.run(...args, 'c', 'newer')).toMatchObject({status: 0, runs: 2})
  const [folder] = project.noted('setups')
  expect(project.noted('setups')).toEqual([folder, folder])
  expect(await project.cli('prune', ['--local'])).toMatchObject({workTrees: [folder]})
  expect(project.leftovers()).toEqual([])
})

test.each([[[]], [['--reruns', '0']]])('what fails only in a used work tree ejects nobody: %j', async flags => {
  const project = new Project().branches('a', 'b')
  const gate = 'test ! -e "$SCRATCH/used" && touch "$SCRATCH/used"'
  const result = await project.run('--setup', 'rm -f "$SCRATCH/used"', '--gate', gate, ...SERIAL, ...flags, 'a', 'b')
  expect(result).toMatchObject({status: 0, landed: ['a', 'b']})
})

test('a setup that fails is the failure of the branch that broke it', async () => {
  const project = new Project({'deps.lock': '1'}).branches('a')
  project.commit('broken', {'deps.lock': null})
  const result = await project.run('--setup', SETUP, '--gate', 'true', ...SERIAL, 'a', 'broken')
  const failure = {exitCode: 1, logTail: expect.stringContaining('deps.lock: No such file')}
  expect(result).toMatchObject({landed: ['a'], ejected: [{id: 'broken', reason: 'culprit', failure}]})
})

test.each([[[]], [['--reruns', '0']]])('runs that clash on one port eject nobody: %j', async flags => {
  const project = new Project().branches('a', 'b')
  // The first to get the port keeps it until another run has failed on that.
  const gate = `echo $MERGE_TRAIN_SLOT >> "$SCRATCH/slots"
    mkdir "$SCRATCH/port" || { touch "$SCRATCH/clashed"; exit 1; }
    trap 'rmdir "$SCRATCH/port"' EXIT; trap exit TERM
    until test -e "$SCRATCH/clashed"; do sleep 0.05; done; sleep 1`
  const result = await project.run('--gate', gate, ...flags, 'a', 'b')
  expect(result).toMatchObject({status: 0, landed: ['a', 'b']})
  expect(project.noted('slots').slice(0, 2).sort()).toEqual(['0', '1'])
})

test("a gate sees the repository's refs and settings, and cannot change them", async () => {
  const project = new Project().branches('a')
  project.git('tag', 'v1')
  project.git('config', 'own.sub "section".key', 'a "b"\n\\c')
  project.git('config', 'core.hooksPath', `${project.folder}/.git/hooks`)
  const before = [project.read('.git/config'), project.git('tag')]
  const gate = `set -e; git describe --tags; git diff --quiet main main; git config 'own.sub "section".key' > "$SCRATCH/seen"
    touch "$(git rev-parse --git-path hooks)/pre-commit"; git config user.name Other; git tag v2; git branch -D a`
  expect(await project.run('--gate', gate, 'a')).toMatchObject({status: 0})
  expect([project.read('.git/config'), project.git('tag')]).toEqual(before)
  expect(existsSync(`${project.folder}/.git/hooks/pre-commit`)).toBe(false)
  expect(project.read('../seen')).toBe('a "b"\n\\c\n')
})

test('an ejection has the facts of its run, and a command that repeats the failure', async () => {
  const project = new Project().branches('rename', 'agent/new')
  const cases = (status: string) =>
    JSON.stringify({tests: Array.from({length: 60}, (_, id) => ({id: `t${id}`, status, message: 'no such name'}))})
  project.write('../pass.json', cases('pass'))
  // The id of the test that fails holds the name of its work tree.
  project.write('../fail.json', cases('fail').replace('"t0"', '"a.FOLDER.t"'))
  const gate = `cp "$SCRATCH/pass.json" r.json; test -e rename -a -e agent/new || exit 0
    sed "s/FOLDER/$(basename "$PWD" | tr - _)/" "$SCRATCH/fail.json" > r.json; echo "it's broken" > /dev/stderr; exit 7`
  const {ejected} = await project.run('--gate', gate, '--records', 'r.json', 'rename', 'agent/*')
  const [{failure, log, next, failedCases}] = ejected
  expect(failure).toMatchObject({ahead: ['rename'], exitCode: 7, tests: {executed: 60, failed: 60}})
  expect(failure.messages[0]).toEqual({id: 'a.merge_train_*.t', message: 'no such name'})
  expect([failedCases.length, failure.logTail.split('\n').at(-1)]).toEqual([50, "it's broken"])
  expect(project.files(failure.commit)).toEqual(['agent/new', 'readme.txt', 'rename'])
  expect([basename(log), next]).toEqual([
    expect.stringMatching(/^agent-new-gate-/),
    expect.stringContaining('up to date with main')
  ])
  expect(spawnSync('sh', ['-c', failure.reproduce], {env: project.env, stdio: 'ignore'}).status).toBe(7)
})

test('a log keeps its start and its end within 10 MB', async () => {
  const project = new Project().branches('a')
  const {logs} = await project.run('--gate', 'echo first; yes | head -c 30000000; echo last', 'a')
  const text = project.read(logs[0].log)
  expect(statSync(logs[0].log).size).toBeLessThanOrEqual(10_000_000)
  expect([text.split('\n', 3)[2], text.slice(-5), text.includes('bytes are left out')]).toEqual([
    'first',
    'last\n',
    true
  ])
})

test('--events prints a line for each event and warning, and the result last', async () => {
  const project = new Project().branches('a')
  project.git('branch', 'begun')
  project.git('worktree', 'add', '../w', 'a')
  project.write('../w/unsaved', '')
  const {stdout} = await project.start(['--events', '--gate', GATE, 'a', 'begun']).ended
  const events = stdout
    .trimEnd()
    .split('\n')
    .map(line => JSON.parse(line))
  const kinds = ['uncommitted-work', 'no-commits', 'queued', 'left', 'started', 'finished', 'landed', 'result']
  expect(events.map(({type, code}) => code ?? type)).toEqual(kinds)
})

test.each([
  [[], {}, 0],
  [['--no-reuse'], {}, 1],
  [[], {'.github/merge-train.yml': 'reuse: false\ngates: {test: {command: make}}'}, 1]
])('reuse is said aloud, or turned off: %j %j', async (flags, files, runs) => {
  const project = new Project(files).branches('a')
  expect(codesOf(await project.run('--gate', GATE, 'a'))).toEqual([])
  project.git('reset', '--hard', 'main~')
  const result = await project.run('--gate', GATE, ...flags, 'a')
  expect([result.runs, codesOf(result)]).toEqual([runs, runs === 0 ? ['green-reused'] : []])
})

test('a link into another checkout, and a build that setup leaves, draw warnings', async () => {
  const project = new Project().branches('a')
  const result = await project.run('--setup', `mkdir dist; ln -s "${project.folder}" dist/app`, '--gate', 'true', 'a')
  expect(codesOf(result)).toEqual(['setup-output-kept', 'reads-other-checkout'])
})

test.each([
  ['merge', 'each'],
  ['squash', 'batch'],
  ['rebase', 'each']
])('with commit.gpgsign, every commit that lands is signed: %s, %s', async (method, verify) => {
  const project = new Project().branches('a', 'b')
  project.commit('a', {more: ''})
  // ECDSA signs the same text differently each time.
  execFileSync('ssh-keygen', ['-q', '-t', 'ecdsa', '-N', '', '-f', `${project.scratch}/key`])
  project.write('../signers', `writer@example.com ${project.read('../key.pub')}`)
  const settings = {'commit.gpgsign': 'yes', 'gpg.format': 'ssh', 'user.signingkey': '../key'}
  for (const setting of Object.entries(settings)) project.git('config', ...setting)
  project.git('config', 'gpg.ssh.allowedSignersFile', `${project.scratch}/signers`)
  const result = await project.run('--gate', GATE, '--merge-method', method, '--verify', verify, 'a', 'b')
  expect(result).toMatchObject({status: 0, landed: ['a', 'b']})
  expect(result.runs).toBeLessThanOrEqual(2)
  expect(project.history('%G?').join('')).toBe(method === 'rebase' ? 'GGG' : 'GG')
})

const onLinux = existsSync('/dev/full') ? test : test.skip
onLinux('a full disk is a coded error, and the same command then resumes', async () => {
  const project = new Project().branches('a')
  const {root, move} = pathsOf(`${project.folder}/.git`, 'main')
  mkdirSync(root, {recursive: true})
  symlinkSync('/dev/full', `${move}.new`)
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 2, errors: [{code: 'disk-full'}]})
  rmSync(`${move}.new`)
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0, landed: ['a'], runs: 0})
})

test('a checkout that runs out of space halfway is put back whole', async () => {
  const project = new Project({'.gitattributes': 'z filter=full'})
  project.commit('a', {new: '', 'readme.txt': 'two\n', z: 'large'})
  const smudge = 'if test -e .git/full; then echo No space left on device >&2; exit 1; fi; cat'
  for (const setting of Object.entries({smudge, clean: 'cat', required: 'true'}))
    project.git('config', `filter.full.${setting[0]}`, setting[1])
  project.write('.git/full', '')
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 2, errors: [{code: 'disk-full'}]})
  expect([project.git('status', '--porcelain'), project.history()]).toEqual(['', []])
  rmSync(`${project.folder}/.git/full`)
  expect(await project.run('--gate', GATE, 'a')).toMatchObject({status: 0, landed: ['a'], runs: 0})
  expect(readdirSync(project.folder)).toEqual(expect.arrayContaining(['new', 'z']))
})
