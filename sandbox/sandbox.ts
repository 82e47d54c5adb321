import {once} from 'node:events'
import {mkdtempSync, realpathSync} from 'node:fs'
import {rm} from 'node:fs/promises'
import {createServer, type IncomingMessage, type ServerResponse} from 'node:http'
import type {AddressInfo} from 'node:net'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {buffer} from 'node:stream/consumers'
import {encode, type Incoming} from './api/traffic.js'
import type {HubOptions} from './core/hub.js'
import type {Job} from './core/model.js'
import {endJob, stopRun} from './core/runs.js'
import {BareRepository} from './git/bare.js'
import {GIT_PATH, serveGit} from './git/smart-http.js'
import {GitHub} from './handles/github.js'
import type {RunHandle} from './handles/run.js'
import {Machine, type StepResult} from './runner/machine.js'

export interface SandboxOptions extends Omit<HubOptions, 'git'> {
  /** Told of every step that a job has run. */
  onStep?: (job: Job, result: StepResult) => void
}

/** A GitHub on loopback, with real bare repositories and a runner. */
export class Sandbox extends GitHub {
  private readonly server = createServer((request, response) => void this.serve(request, response))
  private readonly machines: Machine[] = []
  private readonly executions = new Set<Promise<void>>()

  constructor(
    /** A temporary folder that `close` removes. */
    readonly dir: string,
    private readonly options: SandboxOptions
  ) {
    super({
      ...options,
      git: ({fullName, defaultBranch, parent}) =>
        new BareRepository(
          join(dir, 'repos', `${fullName}.git`),
          defaultBranch,
          parent instanceof BareRepository ? parent : undefined
        )
    })
  }

  async listen(): Promise<void> {
    // An idle connection that the server closes just as it is reused would be a fault that no test asked for.
    this.server.keepAliveTimeout = 0
    await once(this.server.listen(0, '127.0.0.1'), 'listening')
    this.hub.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`
  }

  override machineFor(job: Job): Machine {
    const machine = new Machine(job, join(this.dir, 'jobs', String(job.id)), result =>
      this.options.onStep?.(job, result)
    )
    this.machines.push(machine)
    return machine
  }

  /** From now on, really executes every queued run that `which` accepts. Returns a function that stops doing so. */
  autoRun(which: (run: RunHandle) => boolean = () => true): () => void {
    const start = (): void => {
      for (const repo of this.hub.repos.values()) {
        for (const run of this.repo(repo.fullName).runs({status: 'queued'})) {
          if (!run.model.stuck && which(run)) this.track(run.execute())
        }
      }
    }
    this.hub.watchers.add(start)
    start()
    return () => void this.hub.watchers.delete(start)
  }

  /** Resolves when `autoRun` has nothing left to execute. */
  async idle(): Promise<void> {
    while (this.executions.size > 0) await Promise.allSettled([...this.executions])
  }

  /** Ends every job and the server, and throws if anything was asked that the stand-in does not model. */
  async close(): Promise<void> {
    this.hub.watchers.clear()
    for (const repo of this.hub.repos.values()) for (const run of repo.runs) if (run.latest.onCancel) stopRun(run, true)
    for (const machine of this.machines) endJob(machine.job, 'cancelled')
    await Promise.all(this.machines.map(machine => machine.stopped()))
    this.server.close().closeAllConnections()
    await rm(this.dir, {recursive: true, force: true, maxRetries: 3})
    this.verify()
  }

  private track(execution: Promise<void>): void {
    if (this.executions.has(execution)) return
    this.executions.add(execution)
    void execution.catch((error: unknown) => this.report(error)).finally(() => this.executions.delete(execution))
  }

  private report(error: unknown): void {
    this.hub.problems.push(error instanceof Error ? (error.stack ?? error.message) : String(error))
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A client that is killed while it sends has asked for nothing.
    const body = await buffer(request).catch(() => undefined)
    if (!body) return
    try {
      const url = new URL(request.url ?? '/', this.url)
      const incoming: Incoming = {
        method: request.method ?? 'GET',
        url,
        headers: request.headers as Incoming['headers'],
        body
      }
      const reply = await (GIT_PATH.test(url.pathname)
        ? serveGit(this.hub, this.api.traffic, incoming)
        : this.api.handle(incoming))
      if (reply.fault === 'drop') return void response.destroy()
      const {headers, bytes} = encode(reply)
      response.writeHead(reply.status, {
        ...headers,
        ...(![204, 304].includes(reply.status) && {'content-length': bytes.length})
      })
      if (reply.fault === 'cut' && bytes.length > 0)
        response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy())
      else response.end(bytes)
    } catch (error) {
      this.report(error)
      response.destroy()
    }
  }
}

export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const sandbox = new Sandbox(realpathSync(mkdtempSync(join(tmpdir(), 'merge-train-sandbox-'))), options)
  await sandbox.listen()
  return sandbox
}
