import {execFile, execFileSync} from 'node:child_process'
import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join, resolve} from 'node:path'
import {afterEach} from '@jest/globals'
import {parse} from 'yaml'
import {startSandbox} from '../../sandbox/index.js'
import {Checkout} from '../../src/setup/analysis/checkout.js'
import {examineFiles} from '../../src/setup/doctor/doctor.js'
import {planInit} from '../../src/setup/init/init.js'

export const USES = 'acme/merge-train@v1'
export const POLICY = '.github/merge-train.yml'
export const DIST = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist')
export const at = file => `.github/workflows/${file}`

export const TEST_JOB = `
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: npm test`

export const workflow = (on, jobs = TEST_JOB, top = '') => `name: CI\non: ${on}\n${top}\njobs:${jobs}\n`

/** One job with one step, and any further keys of the job. */
export const job = (key, keys = '', step = 'run: echo') =>
  `\n  ${key}: {runs-on: ubuntu-latest, ${keys ? `${keys}, ` : ''}steps: [{${step}}]}`

const cleanups = []
afterEach(() => Promise.all(cleanups.splice(0).map(cleanup => cleanup())))

export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'merge-train-setup-'))
  cleanups.push(() => rmSync(folder, {recursive: true, force: true}))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), {recursive: true})
    writeFileSync(join(folder, path), content)
  }
  return folder
}

export const git = (cwd, ...args) =>
  execFileSync(
    'git',
    ['-c', 'user.name=writer', '-c', 'user.email=writer@example.com', '-c', 'commit.gpgsign=false', ...args],
    {cwd, encoding: 'utf8'}
  )

export function repoWith(files) {
  const folder = folderWith(files)
  git(folder, 'init', '--quiet', '--initial-branch=main')
  git(folder, 'add', '.')
  return folder
}

export function checkoutOf(files, facts = {}) {
  const overlay = new Map(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)]))
  return new Checkout(folderWith(), {base: 'main', paths: Object.keys(files), subjects: [], ...facts}, overlay)
}

const withCode = findings => code => findings.filter(each => each.code === code)

/** Runs init in memory. `files` is the repository afterwards. */
export async function init(before, options = {}, facts = {}) {
  const {changes, findings} = await planInit(checkoutOf(before, facts), {uses: USES, ...options})
  const files = {
    ...before,
    ...Object.fromEntries(changes.map(({path, content}) => [path, Buffer.from(content).toString()]))
  }
  const errors = findings.filter(({level}) => level === 'error')
  return {files, changes, findings, errors, found: withCode(findings), policy: parse(String(files[POLICY]))}
}

export async function doctor(files) {
  const findings = await examineFiles(checkoutOf(files))
  return {findings, found: withCode(findings)}
}

/** The bundled program. It inherits no token, so it can reach only the API that `env` names. */
export function cli(cwd, args, env = {}) {
  const options = {cwd, env: {PATH: process.env.PATH, ...env}}
  return new Promise(done =>
    execFile(process.execPath, [join(DIST, 'cli/index.js'), ...args], options, (error, stdout, stderr) =>
      done({status: error?.code ?? 0, stdout, stderr})
    )
  )
}

export async function hosted(files, settings = {}) {
  const github = await startSandbox()
  cleanups.push(() => github.close())
  return {github, repo: github.createRepo('acme/app', {files, ...settings})}
}
