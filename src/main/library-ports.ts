/** Opens the ports for users of the library, who see the port types and none of the classes behind them. */
import {openLocalTrain, type LocalOptions} from '../local/ports.js'
import type {Log, Ports} from '../ports.js'

export interface GitHubOptions {
  token: string
  /** The branch to land on. By default, the repository's default branch. */
  base?: string
  webhookUrl?: string
  /** Its lines are already safe to print in a job's log. */
  log: Log
}

export interface OpenLocalPorts {
  ports: Ports
  /** Ends every run, removes its work tree, and releases the train's lock. */
  close(): Promise<void>
}

/** The ports for one step, inside a JavaScript action. They cache what they read, so each step needs its own. */
export async function openGitHubPorts({token, base, webhookUrl, log}: GitHubOptions): Promise<Ports> {
  // Loaded on use: GitHub's toolkit reads the job's event file and sets a global HTTP dispatcher as it loads.
  const [{openSession}, {Inputs}, {connect}, {createGitHubPorts}] = await Promise.all([
    import(/* webpackMode: "eager" */ '../actions/action.js'),
    import(/* webpackMode: "eager" */ '../actions/inputs.js'),
    import(/* webpackMode: "eager" */ '../github/connect.js'),
    import(/* webpackMode: "eager" */ '../github/ports.js')
  ])
  const inputs: Record<string, string | undefined> = {token, base, 'webhook-url': webhookUrl}
  const runner = {
    env: process.env,
    input: (name: string) => inputs[name]?.trim() ?? '',
    info: (line: string) => log.info(line),
    annotate: (_level: string, line: string) => log.warn(line),
    connect
  }
  return createGitHubPorts(await openSession(runner, new Inputs(runner), undefined))
}

/** Takes the lock of a local train and queues the branches. The ports serve any number of steps, until `close`. */
export async function openLocalPorts(options: LocalOptions): Promise<OpenLocalPorts> {
  const train = await openLocalTrain(options)
  return {ports: train.ports, close: () => train.close()}
}
