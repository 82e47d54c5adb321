import {spawn, type ChildProcess} from 'node:child_process'
import {once} from 'node:events'
import {mkdirSync, readFileSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {delimiter, dirname, join} from 'node:path'
import {createInterface} from 'node:readline'
import {runtimeToken} from '../core/artifacts.js'
import {SERVER_URL} from '../core/hub.js'
import type {Job, Json} from '../core/model.js'
import {isUntrusted, runContexts} from '../core/runs.js'
import {parseCommands, parseVariables, type Command} from './commands.js'

export interface Annotation {
  level: 'error' | 'warning' | 'notice'
  message: string
  title?: string
}

export interface StepResult {
  /** `null` if a signal ended it. */
  exitCode: number | null
  /** Both streams, with nothing masked. */
  log: string
  outputs: Record<string, string>
  annotations: Annotation[]
  commands: Command[]
  summary: string
}

const FILES = ['OUTPUT', 'ENV', 'PATH', 'STATE', 'STEP_SUMMARY'] as const
const SUMMARY_MAX = 1024 * 1024

export function plainResult(exitCode: number | null, log = '', outputs: Record<string, string> = {}): StepResult {
  return {exitCode, log, outputs, annotations: [], commands: [], summary: ''}
}

/** A step keeps ten annotations of each level, cut at 4,096 characters. */
export function annotationsOf(commands: Command[]): Annotation[] {
  return (['error', 'warning', 'notice'] as const).flatMap(level => {
    const kept = commands.filter(({name}) => name === level).slice(0, 10)
    return kept.map(({message, properties: {title}}) => ({
      level,
      message: message.slice(0, 4096),
      ...(title !== undefined && {title})
    }))
  })
}

/** The machine of one job: its folders, its environment and its processes. */
export class Machine {
  readonly workspace: string
  readonly temp: string
  readonly home: string
  /** What earlier steps added through `GITHUB_ENV`. */
  readonly exported: Record<string, string> = {}
  /** Set when the job is being cancelled. Steps under `always()` still run. */
  cancelled = false
  private readonly path = [dirname(process.execPath), process.env.PATH ?? '']
  private readonly children = new Map<ChildProcess, Promise<unknown>>()
  private stepCount = 0

  constructor(
    readonly job: Job,
    private readonly dir: string,
    readonly onStep: (result: StepResult) => void
  ) {
    const {repo} = job.run
    this.workspace = join(dir, 'work', repo.name)
    this.temp = join(dir, 'temp')
    this.home = join(dir, 'home')
    for (const folder of [this.workspace, this.temp, this.home]) mkdirSync(folder, {recursive: true})
    writeFileSync(join(this.home, '.gitconfig'), `[url "${repo.hub.url}/"]\n\tinsteadOf = ${SERVER_URL}/\n`)
    writeFileSync(join(dir, 'event.json'), JSON.stringify(job.run.payload))
    job.cleanups.push(() => this.kill())
  }

  /** A folder that all jobs share. */
  get sharedDir(): string {
    return dirname(this.dir)
  }

  contexts(): Json & {github: Json} {
    const {run, token, key = 'job'} = this.job
    const base = runContexts(run)
    const github = {
      ...base.github,
      job: key,
      workspace: this.workspace,
      event_path: join(this.dir, 'event.json'),
      token: token?.value
    }
    const secrets = {...(!isUntrusted(run) && run.repo.settings.secrets), GITHUB_TOKEN: token?.value}
    return {
      ...base,
      github,
      secrets,
      runner: {os: 'Linux', arch: 'X64', name: 'sandbox', environment: 'github-hosted', temp: this.temp}
    }
  }

  /** What every step gets. The token is not in it. */
  env(): Record<string, string> {
    const {github, runner} = this.contexts()
    const variables = (prefix: string, context: unknown): [string, string][] =>
      Object.entries(context as Json).flatMap(([name, value]) =>
        typeof value === 'string' && name !== 'token' ? [[prefix + name.toUpperCase(), value]] : []
      )
    return {
      ...Object.fromEntries([...variables('GITHUB_', github), ...variables('RUNNER_', runner)]),
      CI: 'true',
      GITHUB_ACTIONS: 'true',
      HOME: this.home,
      PATH: this.path.join(delimiter),
      LANG: 'C.UTF-8',
      GIT_CONFIG_NOSYSTEM: '1',
      NODE_COMPILE_CACHE: join(tmpdir(), `merge-train-compile-cache-${process.getuid?.() ?? 0}`)
    }
  }

  /** Only actions reach the artifact service; `run` steps do not. */
  actionEnv(): Record<string, string> {
    return {
      ...this.env(),
      ACTIONS_RESULTS_URL: `${this.job.run.repo.hub.url}/`,
      ACTIONS_RUNTIME_TOKEN: runtimeToken(this.job)
    }
  }

  /** A new path outside the workspace and `RUNNER_TEMP`. */
  scratch(name: string): string {
    return join(this.dir, `${++this.stepCount}-${name}`)
  }

  async spawn(command: string, args: string[], env: Record<string, string>, cwd = this.workspace): Promise<StepResult> {
    if (this.job.status === 'completed') return plainResult(null, 'The job has ended.\n')
    const prefix = this.scratch('')
    for (const name of FILES) writeFileSync(prefix + name, '')
    const files = Object.fromEntries(FILES.map(name => [`GITHUB_${name}`, prefix + name]))
    // In a process group of its own, so that a kill reaches what it started.
    const child = spawn(command, args, {
      cwd,
      env: {...env, ...files},
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe']
    })
    const lines: string[] = []
    for (const input of [child.stdout, child.stderr])
      createInterface({input, crlfDelay: Infinity}).on('line', line => lines.push(line))
    const closed = once(child, 'close')
    this.children.set(child, closed)
    try {
      await closed
    } finally {
      this.children.delete(child)
    }
    return this.collect(child.exitCode, lines, name => readFileSync(prefix + name, 'utf8'))
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): void {
    for (const {pid} of this.children.keys()) {
      try {
        if (pid) process.kill(-pid, signal)
      } catch (error) {
        // It may have ended a moment ago.
        if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
      }
    }
  }

  async stopped(): Promise<void> {
    await Promise.allSettled(this.children.values())
  }

  private collect(
    exitCode: number | null,
    lines: string[],
    read: (name: (typeof FILES)[number]) => string
  ): StepResult {
    const commands = parseCommands(lines)
    const annotations = annotationsOf(commands)
    const [written, exported] = [parseVariables(read('OUTPUT')), parseVariables(read('ENV'))]
    const isValid = written !== undefined && exported !== undefined
    if (!isValid) annotations.push({level: 'error', message: 'Unable to process file command successfully.'})
    const printed = commands
      .filter(({name}) => name === 'set-output')
      .map(({properties, message}) => [properties.name ?? '', message] as const)
    Object.assign(this.exported, exported)
    this.path.unshift(...read('PATH').split('\n').filter(Boolean).reverse())
    const summary = read('STEP_SUMMARY')
    const fits = Buffer.byteLength(summary) <= SUMMARY_MAX
    if (!fits)
      annotations.push({
        level: 'error',
        message: '$GITHUB_STEP_SUMMARY upload aborted, supports content up to a size of 1024k.'
      })
    return {
      exitCode: exitCode === 0 && !isValid ? 1 : exitCode,
      log: lines.map(line => `${line}\n`).join(''),
      outputs: {...Object.fromEntries(printed), ...written},
      annotations,
      commands,
      summary: fits ? summary : ''
    }
  }
}
