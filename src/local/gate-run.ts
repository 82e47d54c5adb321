/** Runs one command gate in a work tree, after its `setup` if that is due, and reads the reports that it writes. */
import {stat} from 'node:fs/promises'
import {constants} from 'node:os'
import {basename, join} from 'node:path'
import type {CommandGate} from '../policy/policy.js'
import {readFolder, type Report} from '../records/index.js'
import {noResult, type Observation} from '../train/evidence.js'
import {GateLog} from './gate-log.js'
import {ProcessGroup} from './process-group.js'

/** Signals by which something outside ends a process. Any other is a crash, and so a failure. */
const STOPS = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM']
const TIMER_MAX_MS = 2 ** 31 - 1

export interface Launch {
  gate: CommandGate
  /** A command is its last argument. */
  shell: string[]
  folder: string
  env: NodeJS.ProcessEnv
  log: string
  /** The first lines of the log. */
  heading: string
  /** Runs first. If it fails, that is the run's result. */
  setup?: {command: string; onPassed: () => Promise<void>}
  /** Called with each process group, as it starts. */
  onGroup: (id: number) => Promise<void>
  /** Cancels the run. */
  signal: AbortSignal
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

/** Some runners name a test after its folder, in any spelling. The part of that name that varies is masked. */
function withoutFolderName(report: Report, folder: string): Report {
  const nonce = basename(folder).split('-').at(-1) ?? ''
  if (!report.cases.some(({id}) => id.includes(nonce))) return report
  return {...report, cases: report.cases.map(test => ({...test, id: test.id.replaceAll(nonce, '*')}))}
}

/** Returns the exit code, or why there is none. It settles once no process of the command is left. */
async function execute(command: string, launch: Launch, log: GateLog, endMs: number): Promise<number | Observation> {
  const {shell, folder, env, signal} = launch
  if (signal.aborted) return noResult('cancelled')
  await log.say(`$ ${command}\n`)
  const group = await ProcessGroup.start([...shell, command], {cwd: folder, env, output: log.input})
  let stopped: Observation | undefined
  const stop = (why: 'cancelled' | 'timeout'): void => {
    stopped ??= noResult(why)
    void group.terminate()
  }
  const cancel = (): void => stop('cancelled')
  const timer = setTimeout(() => stop('timeout'), Math.min(endMs - Date.now(), TIMER_MAX_MS))
  signal.addEventListener('abort', cancel)
  if (signal.aborted) cancel()
  const [[code, killer]] = await Promise.all([group.exit, launch.onGroup(group.id).catch(() => undefined)])
  clearTimeout(timer)
  signal.removeEventListener('abort', cancel)
  await group.sweep()
  if (stopped) return stopped
  if (killer && STOPS.includes(killer)) return noResult('cancelled', `ended by ${killer}`)
  return code ?? 128 + constants.signals[killer ?? 'SIGABRT']
}

export async function runGate(launch: Launch): Promise<Observation> {
  const {gate, setup, folder} = launch
  const endMs = Date.now() + gate.timeoutMs
  const log = await GateLog.open(launch.log, folder)
  try {
    await log.say(launch.heading)
    if (setup) {
      const exitCode = await execute(setup.command, launch, log, endMs)
      if (typeof exitCode !== 'number') return exitCode
      if (exitCode !== 0) return {kind: 'exit', exitCode, reports: []}
      await setup.onPassed()
    }
    // A report that was there before, and that the command does not write again, proves nothing about the run.
    const stale = new Set([...(await stampedReports(launch)).keys()].filter(Boolean))
    const exitCode = await execute(gate.command, launch, log, endMs)
    if (typeof exitCode !== 'number') return exitCode
    const written = [...(await stampedReports(launch))].filter(([stamp]) => !stale.has(stamp))
    return {kind: 'exit', exitCode, reports: written.map(([, report]) => withoutFolderName(report, folder))}
  } finally {
    await log.close()
  }
}
