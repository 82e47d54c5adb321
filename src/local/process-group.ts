/** Runs a command in a process group of its own, so that all that it starts can be ended. */
import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {readdirSync, readFileSync} from 'node:fs'
import {setTimeout as sleep} from 'node:timers/promises'

/** How long a process has between SIGTERM and SIGKILL. */
const GRACE_S = 2
const CHECK_MS = 50

/**
 * Leaves a watchdog in the group, which waits on a pipe from the train. However the train dies, the pipe closes and the
 * group ends itself. So no later train has to signal a process id that may have become somebody else's.
 */
const WATCHED = `( (read _ <&3; trap '' TERM; kill -TERM 0; sleep ${GRACE_S}; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`

export type Exit = [code: number | null, signal: NodeJS.Signals | null]

/** Whether there is such a process or, for a negative id, such a group. */
export function exists(id: number): boolean {
  try {
    return process.kill(id, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}

/** The fields of Linux's process table from the state on. None for a process that is gone or hidden. */
export function statOf(pid: number | string): string[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  } catch {
    return []
  }
}

/** In a container, orphans can stay zombies for long, and a zombie still answers to a signal. */
function isAlive(group: number): boolean {
  if (!exists(-group)) return false
  if (process.platform !== 'linux') return true
  const processes = readdirSync('/proc').filter(name => /^\d+$/.test(name))
  return processes.map(statOf).some(([state, , own]) => own === String(group) && state !== 'Z')
}

/** Waits until a group that has been told to end is gone, or has had its time. */
export async function waitForExit(group: number, ms = GRACE_S * 1000 + 500): Promise<void> {
  const deadlineMs = Date.now() + ms
  while (Date.now() < deadlineMs && isAlive(group)) await sleep(CHECK_MS)
}

/** A command and all that it starts. */
export class ProcessGroup {
  private ending: Promise<void> | undefined

  private constructor(
    readonly id: number,
    /** How the command itself ended. Processes that it started may still be running. */
    readonly exit: Promise<Exit>,
    private readonly closePipe: () => void
  ) {}

  static async start(
    argv: string[],
    options: {cwd: string; env: NodeJS.ProcessEnv; output: number}
  ): Promise<ProcessGroup> {
    const {cwd, env, output} = options
    const child = spawn('/bin/sh', ['-c', WATCHED, 'merge-train', ...argv], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', output, output, 'pipe']
    })
    const exit = new Promise<Exit>(resolve => child.once('exit', (...ended) => resolve(ended)))
    await once(child, 'spawn')
    return new ProcessGroup(child.pid as number, exit, () => child.stdio[3]?.destroy())
  }

  /** Asks every process to end, then ends those that have not. */
  terminate(): Promise<void> {
    return (this.ending ??= this.end(GRACE_S * 1000))
  }

  /** Ends whatever the command has left running. */
  sweep(): Promise<void> {
    return (this.ending ??= this.end(0))
  }

  private async end(graceMs: number): Promise<void> {
    if (graceMs > 0) this.signal('SIGTERM')
    await waitForExit(this.id, graceMs)
    this.signal('SIGKILL')
    this.closePipe()
  }

  private signal(name: NodeJS.Signals): void {
    try {
      process.kill(-this.id, name)
    } catch (error) {
      // macOS answers EPERM for a group of zombies.
      if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
    }
  }
}
