/** Runs git as a child process, and turns its failures into errors with a code. */
import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {exec} from '@actions/exec'
import {isBug, messageOf, TrainError} from '../errors.js'

/** `merge-tree --write-tree` came with this version. */
const VERSION_MIN = [2, 38] as const

/** The exit status that we report when a signal kills git. */
const KILLED = 128

/** Variables that would point git at another repository, as they do inside a hook. */
const FOREIGN = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/

export interface GitResult {
  code: number
  stdout: Buffer
  stderr: string
}

export interface GitOptions {
  input?: string | Uint8Array
  env?: Record<string, string>
  /** Runs git in its own process group, so that Ctrl-C does not reach it. */
  detached?: boolean
}

type Call = GitOptions & {cwd: string; listeners: Record<'stdout' | 'stderr', (chunk: Buffer) => unknown>}

/** For what `exec` cannot do: it never detaches, and it crashes the process when git ends before reading its input. */
async function spawnGit(args: string[], {input, listeners, ...options}: Call): Promise<number> {
  const child = spawn('git', args, options)
  child.stdout.on('data', listeners.stdout)
  child.stderr.on('data', listeners.stderr)
  // Ignore a broken pipe: git's exit status reports the real failure.
  child.stdin.on('error', () => undefined).end(input)
  const [code] = (await once(child, 'close')) as [number | null]
  return code ?? KILLED
}

/** This process's environment, without the variables that would point a child's git at another repository. */
export function ambientEnv(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).filter(
      (pair): pair is [string, string] => pair[1] !== undefined && !FOREIGN.test(pair[0])
    )
  )
}

/** Runs git in one folder, with no shell. Settings go through the environment, so no credential is ever an argument. */
export class Git {
  private readonly env: Record<string, string>

  constructor(
    readonly folder: string,
    config: [key: string, value: string][] = []
  ) {
    const first = Number(process.env.GIT_CONFIG_COUNT ?? 0)
    const settings = config.flatMap(([key, value], index): [string, string][] => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value]
    ])
    this.env = {
      ...ambientEnv(),
      ...Object.fromEntries(settings),
      GIT_CONFIG_COUNT: String(first + config.length),
      GIT_TERMINAL_PROMPT: '0',
      GIT_LITERAL_PATHSPECS: '1',
      LC_ALL: 'C'
    }
  }

  /** Never throws for an exit status. */
  async attempt(args: string[], {input, env, detached}: GitOptions = {}): Promise<GitResult> {
    const stdout: Buffer[] = []
    const stderr: Buffer[] = []
    const listeners = {stdout: (chunk: Buffer) => stdout.push(chunk), stderr: (chunk: Buffer) => stderr.push(chunk)}
    const call = {cwd: this.folder, env: {...this.env, ...env}, listeners}
    const running =
      input === undefined && !detached
        ? exec('git', args, {...call, silent: true, ignoreReturnCode: true})
        : spawnGit(args, {...call, input, detached})
    const code = await running.catch((error: unknown) => {
      if (isBug(error)) throw error
      const message = `git could not be run: ${messageOf(error)}`
      throw new TrainError({code: 'git-missing', message, hint: `Install git ${VERSION_MIN.join('.')} or later.`})
    })
    return {code, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString()}
  }

  async bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    const result = await this.attempt(args, options)
    if (result.code !== 0) throw gitFailure(args, result)
    return result.stdout
  }

  /** Standard output, without its last line end. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, '')
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.text(args, options)).split('\n').filter(Boolean)
  }

  async requireVersion(): Promise<void> {
    const version = await this.text(['version'])
    const [major = 0, minor = 0] = (/\d+\.\d+/.exec(version)?.[0] ?? '').split('.').map(Number)
    if (major > VERSION_MIN[0] || (major === VERSION_MIN[0] && minor >= VERSION_MIN[1])) return
    const message = `This is ${version}, which cannot merge without a work tree.`
    throw new TrainError({code: 'git-too-old', message, hint: `Install git ${VERSION_MIN.join('.')} or later.`})
  }
}

export function gitFailure(args: string[], {code, stderr}: GitResult): TrainError {
  return new TrainError({
    code: 'git-failed',
    message: `git ${args[0] === '-c' ? args[2] : args[0]} ended with status ${code}: ${stderr.trim().slice(-1000)}`,
    hint: 'If the cause is a passing one, run again: the train carries on from where it was.'
  })
}
