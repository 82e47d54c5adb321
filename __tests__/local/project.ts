import {execFileSync, spawn} from 'node:child_process'
import {once} from 'node:events'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync
} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join, resolve} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {afterEach} from '@jest/globals'

const CLI = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli/index.js')
type Files = Record<string, string | Buffer | null>

/** Fails if the tree has a file called `bad`. It notes every tree that passes. */
export const GATE = 'test ! -e bad && git rev-parse "HEAD^{tree}" >> "$SCRATCH/green"'
/** Notes its process, then waits for `project.open()`. */
export const WAIT = 'echo $$ >> "$SCRATCH/pids"; until test -e "$SCRATCH/open"; do sleep 0.05; done'

const projects: Project[] = []
afterEach(() => Promise.all(projects.splice(0).map(project => project.remove())))

export async function until(isSo: () => unknown) {
  while (!isSo()) await sleep(20)
}

export function isRunning(pid: string) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', pid], {encoding: 'utf8'}).trim().startsWith('Z')
  } catch (error) {
    if ((error as {status?: number}).status === 1) return false
    throw error
  }
}

/** A repository with `main` checked out, at a path with a space in it, and cut off from the user's git settings. */
export class Project {
  readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), 'merge-train-test-')))
  readonly folder = join(this.scratch, 'my project')
  readonly env = {
    PATH: process.env.PATH,
    HOME: this.scratch,
    TMPDIR: join(this.scratch, 'tmp dir'),
    SCRATCH: this.scratch,
    GIT_CONFIG_NOSYSTEM: '1'
  }
  readonly beforeRemoval: (() => Promise<unknown>)[] = []
  private readonly started: {kill(signal: NodeJS.Signals): void; ended: Promise<unknown>}[] = []

  constructor(files: Files = {}, init: string[] = []) {
    projects.push(this)
    for (const folder of [this.folder, this.env.TMPDIR]) mkdirSync(folder)
    writeFileSync(join(this.scratch, '.gitconfig'), '[user]\nname = writer\nemail = writer@example.com\n')
    this.git('init', '--quiet', '--template=', '--initial-branch=main', ...init)
    this.commit('main', {'readme.txt': 'one\n', ...files})
  }

  git(...args: string[]) {
    return execFileSync('git', args, {cwd: this.folder, env: this.env, encoding: 'utf8', stdio: 'pipe'}).trimEnd()
  }

  /** Adds a commit to a branch, which starts at `from` if it is new. */
  commit(branch: string, files: Files, {from = 'main', message = `Change ${Object.keys(files).join(', ')}`} = {}) {
    const data = (content: string | Buffer) => [`data ${Buffer.byteLength(content)}\n`, content, '\n']
    const parent = this.git(
      'rev-list',
      '--no-walk=unsorted',
      '--ignore-missing',
      `refs/heads/${branch}`,
      from,
      '--'
    ).split('\n')[0]
    const script = [
      `commit refs/heads/${branch}\ncommitter author <author@example.com> 1700000000 +0100\n`,
      ...data(message),
      parent ? `from ${parent}\n` : '',
      ...Object.entries(files).flatMap(([path, content]) =>
        content === null ? [`D ${path}\n`] : [`M 644 inline ${path}\n`, ...data(content)]
      )
    ]
    const input = Buffer.concat(script.map(part => Buffer.from(part)))
    execFileSync('git', ['fast-import', '--quiet'], {cwd: this.folder, env: this.env, input})
    if (branch === 'main') this.git('reset', '--quiet', '--hard')
    return this.git('rev-parse', `refs/heads/${branch}`)
  }

  /** Branches that each add a file of their own name. */
  branches(...names: string[]) {
    for (const name of names) this.commit(name, {[name]: `${name}\n`})
    return this
  }

  write(path: string, text: string, mode = 0o644) {
    mkdirSync(dirname(resolve(this.folder, path)), {recursive: true})
    writeFileSync(resolve(this.folder, path), text, {mode})
  }

  read = (path: string) => readFileSync(resolve(this.folder, path), 'utf8')
  noted = (name: string) =>
    existsSync(join(this.scratch, name)) ? this.read(`../${name}`).split('\n').slice(0, -1) : []
  open = () => this.write('../open', '')
  files = (revision = 'main') => this.git('ls-tree', '-r', '-z', '--name-only', revision).split('\0').slice(0, -1)
  history = (format = '%s') =>
    this.git('log', '--first-parent', '--reverse', `--format=${format}`, 'main', '--').split('\n').slice(1)

  /** The gates' work trees that are still on disk, or that git still lists. */
  leftovers() {
    const listed = this.git('worktree', 'list', '--porcelain').split('\n')
    return [...readdirSync(this.env.TMPDIR), ...listed.filter(line => line.includes(this.env.TMPDIR))]
  }

  start(args: string[], {input = '' as string | null, env = {}, command = 'run', cwd = '.'} = {}) {
    const child = spawn(process.execPath, [CLI, command, ...args], {
      cwd: resolve(this.folder, cwd),
      env: {...this.env, ...env},
      detached: true
    })
    const output = {stdout: '', stderr: ''}
    child.stdout.setEncoding('utf8').on('data', text => (output.stdout += text))
    child.stderr.setEncoding('utf8').on('data', text => (output.stderr += text))
    if (input !== null) child.stdin.end(input)
    const ended = once(child, 'close').then(([status]) => ({
      status,
      ...output,
      json: args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined
    }))
    /** Signals the whole foreground group, as a terminal does. */
    const kill = (signal: NodeJS.Signals) => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-(child.pid as number), signal)
    }
    this.started.push({kill, ended})
    return {ended, kill, output, pid: child.pid}
  }

  /** Runs a train to its end. The result has the exit status beside the fields of the JSON. */
  run(...args: string[]) {
    return this.cli('run', args)
  }

  async cli(command: string, args: string[] = [], cwd = '.') {
    const {status, json, stderr} = await this.start(['--json', ...args], {command, cwd}).ended
    return {stderr, ...json, status}
  }

  async remove() {
    for (const close of this.beforeRemoval) await close()
    for (const {kill} of this.started) kill('SIGKILL')
    await Promise.allSettled(this.started.map(({ended}) => ended))
    rmSync(this.scratch, {recursive: true, maxRetries: 3})
  }
}
