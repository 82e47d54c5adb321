/** Runs one command gate in a work tree, and reads the reports that it writes. */
import {open, stat} from 'node:fs/promises'
import {constants} from 'node:os'
import {join} from 'node:path'
import type {CommandGate} from '../policy/policy.js'
import {readFolder, type Report} from '../records/index.js'
import {noResult, type Observation} from '../train/evidence.js'
import {ProcessGroup} from './process-group.js'

/** Signals by which something outside ends a process. Any other is a crash, and so a failure. */
const STOPS = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM']
const TIMER_MAX_MS = 2 ** 31 - 1

export interface Launch {
  gate: CommandGate
  argv: string[]
  folder: string
  env: NodeJS.ProcessEnv
  log: string
  /** The first lines of the log. */
  heading: string
}

async function stampedReports({gate, folder}: Launch): Promise<Map<string, Report>> {
  const reports = gate.records.length > 0 ? await readFolder(folder, gate.records) : []
  const stamp = async (report: Report): Promise<[string, Report]> => {
    const info = await stat(join(folder, report.file)).catch(() => undefined)
    // A report with no file name is an error about the whole folder. Its key is empty, so it never passes for a
    // report that came with the checkout.
    return [info?.isFile() ? `${info.ctimeMs} ${report.file}` : '', report]
  }
  return new Map(await Promise.all(reports.map(stamp)))
}

/** One execution of a command gate in a work tree. */
export class GateRun {
  /** Settles once no process of the run is left. */
  readonly observation: Promise<Observation>
  private stopped: Observation | undefined

  private constructor(
    private readonly launch: Launch,
    readonly group: ProcessGroup,
    private readonly committed: Set<string>
  ) {
    this.observation = this.watch()
  }

  static async start(launch: Launch): Promise<GateRun> {
    // A report that came with the checkout, and that the run does not write again, proves nothing about the run.
    const committed = new Set([...(await stampedReports(launch)).keys()].filter(Boolean))
    const log = await open(launch.log, 'a')
    try {
      await log.write(launch.heading)
      const group = await ProcessGroup.start(launch.argv, {cwd: launch.folder, env: launch.env, output: log.fd})
      return new GateRun(launch, group, committed)
    } finally {
      await log.close()
    }
  }

  stop(why: 'cancelled' | 'timeout'): Promise<void> {
    this.stopped ??= noResult(why)
    return this.group.terminate()
  }

  private async watch(): Promise<Observation> {
    const {gate} = this.launch
    const timer = setTimeout(() => void this.stop('timeout'), Math.min(gate.timeoutMs, TIMER_MAX_MS))
    const [code, signal] = await this.group.exit
    clearTimeout(timer)
    await this.group.sweep()
    if (this.stopped) return this.stopped
    if (signal && STOPS.includes(signal)) return noResult('cancelled', `ended by ${signal}`)
    const written = [...(await stampedReports(this.launch))].filter(([stamp]) => !this.committed.has(stamp))
    const reports = written.map(([, report]) => report)
    return {kind: 'exit', exitCode: code ?? 128 + constants.signals[signal ?? 'SIGABRT'], reports}
  }
}
