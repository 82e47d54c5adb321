import {spawn, spawnSync} from 'node:child_process'
import {once} from 'node:events'
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join, resolve} from 'node:path'
import {text} from 'node:stream/consumers'
import {afterAll, afterEach, expect, jest, test} from '@jest/globals'
import {createProgram, runCli} from '../../src/cli/program.js'
import {TrainError} from '../../src/errors.js'
import {GREEN, json, RED} from './samples.js'

const CLI = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli/index.js')
const cwd = mkdtempSync(join(tmpdir(), 'merge-train-cli-'))
const cli = (...args) => spawnSync(process.execPath, [CLI, ...args], {cwd, encoding: 'utf8', maxBuffer: 2 ** 24})
const failing = ids => json({tests: ids.map(id => ({id, status: 'fail', message: id}))})

writeFileSync(join(cwd, 'green.xml'), GREEN)
writeFileSync(join(cwd, 'red.xml'), RED)
writeFileSync(join(cwd, 'long.json'), failing(Array.from({length: 5000}, (_, index) => `${'x'.repeat(80)}${index}`)))
writeFileSync(join(cwd, 'odd\x1b.json'), failing(['a\x1b]0;title\x07\x9b\u202eb']))

afterAll(() => rmSync(cwd, {recursive: true}))
afterEach(() => {
  jest.restoreAllMocks()
  process.exitCode = 0
})

test('records --json prints a line for each file', () => {
  const {stdout, status} = cli('records', '--json', 'green.xml', 'red.xml', 'none.xml')
  const answers = stdout.trimEnd().split('\n')
  expect(answers.map(line => JSON.parse(line))).toMatchObject([
    {file: 'green.xml', verdict: 'green', executed: 1, failed: 0, skipped: 0, flaky: 0, failedCases: []},
    {file: 'red.xml', verdict: 'red', executed: 1, failed: 1, failedCases: ['cart.größe']},
    {file: 'none.xml', verdict: 'unreadable', problem: expect.stringContaining('no such file')}
  ])
  expect(status).toBe(1)
})

test('records names the failures and their messages', () => {
  expect(cli('records', 'green.xml').status).toBe(0)
  expect(cli('records', 'red.xml').stdout.split('\n')).toEqual([
    'red.xml: red (junit), 1 executed, 1 failed, 0 skipped, 0 flaky',
    '  failed  cart.größe',
    '          | off by one',
    ''
  ])
})

test('control characters never reach the terminal', () => {
  const {stdout} = cli('records', 'odd\x1b.json')
  expect(stdout).toContain('odd\\u001b.json: red')
  expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u)
})

test('long output reaches a pipe whole', () => {
  expect(JSON.parse(cli('records', '--json', 'long.json').stdout).failedCases).toHaveLength(5000)
})

test('a closed pipe is quiet, and keeps the exit status', async () => {
  const child = spawn(process.execPath, [CLI, 'records', 'green.xml', 'long.json'], {cwd})
  child.stdout.destroy()
  expect(await Promise.all([text(child.stderr), once(child, 'close')])).toEqual(['', [1, null]])
})

test('--version is that of the package', () => {
  const {version} = JSON.parse(readFileSync('package.json', 'utf8'))
  expect(cli('--version')).toMatchObject({status: 0, stdout: `${version}\n`})
})

test('help has examples, and bad usage exits with 2', () => {
  expect(cli('records', '--help')).toMatchObject({status: 0, stdout: expect.stringContaining('Examples:')})
  expect(cli('recrods')).toMatchObject({status: 2, stdout: '', stderr: expect.stringContaining('records?')})
  const {status, stdout} = cli('records', '--json')
  expect([status, JSON.parse(stdout).errors[0].code]).toEqual([2, 'usage'])
})

test.each([
  [new TrainError({code: 'busy', message: 'Taken.', hint: 'Wait.'}), 75, 'error [busy]: Taken.\n  Wait.\n'],
  [new TrainError({code: 'policy', message: 'Bad.', hint: 'Mend it.'}), 2, 'error [policy]: Bad.\n  Mend it.\n'],
  [new Error('Bug.'), 1, expect.stringContaining('error [unexpected]: Bug.')]
])('an error is rendered with its exit status (%#)', async (error, status, shown) => {
  const write = jest.spyOn(process.stderr, 'write').mockReturnValue(true)
  const program = createProgram()
  program.command('fail').action(() => Promise.reject(error))
  await runCli(['fail'], program)
  expect(process.exitCode).toBe(status)
  expect(write).toHaveBeenCalledWith(shown)
})
