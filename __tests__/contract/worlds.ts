import {renameSync} from 'node:fs'
import {stringify} from 'yaml'
import {Api} from '../../src/github/api/client.js'
import {connect, systemClock} from '../../src/github/connect.js'
import {createGitHubPorts} from '../../src/github/ports.js'
import {STATE_FILE} from '../../src/github/store/artifact.js'
import {openLocalTrain} from '../../src/local/ports.js'
import type {Ports} from '../../src/ports.js'
import type {Attempt} from '../../src/train/model.js'
import {isRunning, Project, until} from '../local/project.js'
import {startTrain, WITH_RECORDS} from '../support/train.js'

/** A host on which the changes `a` and `b` have been asked for, in that order. Each adds the file `NAME.txt`. */
export interface World {
  ids: {a: string; b: string}
  /** The ports for the next step of the tick. */
  ports(): Promise<Ports>
  /** The ports of another tick, which starts while this one is under way. */
  rival(): Promise<Ports>
  /** Ends the process that runs the train, and starts another. */
  restart(): Promise<void>
  /** Adds a commit to a change or to `main`, and returns it. */
  push(branch: string): string
  withdraw(name: string): void
  /** The tree that the attempt's run really has. */
  treeUnderTest(attempt: Attempt): Promise<string>
  /** Ends a run. Without a report, it leaves none. */
  finish(attempt: Attempt, passes: boolean, report?: string): void
  /** Waits until the run holds no runner and no process. */
  ended(attempt: Attempt): Promise<unknown>
}

const log = {info() {}, warn() {}}

export async function onGitHub(policy: object): Promise<World> {
  const train = (await startTrain({gate: WITH_RECORDS, policy, bundles: true})).queue('a', 'b')
  const {repo, github, pulls} = train
  github.clock.advance(10_000)
  let job = train.startTick()
  let skippedMs = 0
  const sleep = async (ms: number) => {
    skippedMs += ms
    github.clock.advance(ms)
  }
  const clock = {...systemClock, nowMs: () => Date.now() + skippedMs, sleep}
  const portsOf = async (own: typeof job) => {
    const env = own.env()
    const address = {token: own.token, repository: env.GITHUB_REPOSITORY, apiUrl: github.url}
    const connection = await connect({...address, serverUrl: github.url, tempFolder: env.RUNNER_TEMP})
    const api = new Api({...address, clock})
    const storage = {
      upload: async (name: string, text: string) => own.upload(name, {[STATE_FILE]: text}).id,
      cachePut: async () => {},
      cacheGet: async () => undefined
    }
    const run = {id: own.run.id, attempt: 1, workflow: 'merge-train.yml', actor: 'writer', url: ''}
    return createGitHubPorts({...connection, base: 'main', api, storage, log, run})
  }
  const runOf = (attempt: Attempt) => repo.run(Number(attempt.run?.id))
  return {
    ids: {a: String(pulls.a.number), b: String(pulls.b.number)},
    ports: () => portsOf(job),
    rival: () => portsOf(train.startTick()),
    restart: async () => {
      job.run.finish()
      job = train.startTick()
    },
    push: branch => {
      repo.commit(branch, {'later.txt': ''})
      return repo.sha(branch)
    },
    withdraw: name => pulls[name].unlabel('merge-train'),
    treeUnderTest: async attempt => repo.tree(runOf(attempt).sha),
    finish: (attempt, passes, report) => {
      const artifacts = report === undefined ? {} : {junit: {'report.xml': report}}
      runOf(attempt).finish({jobs: [{name: 'test', conclusion: passes ? 'success' : 'failure', artifacts}]})
    },
    ended: attempt => runOf(attempt).ended()
  }
}

export async function onThisMachine(policy: object): Promise<World> {
  const project = new Project()
  const command = `own="${project.scratch}/$(git rev-parse HEAD)"
    echo "$$ $(git rev-parse 'HEAD^{tree}')" > "$own.started"
    until test -e "$own.sh"; do sleep 0.05; done
    . "$own.sh"`
  project.commit('main', {
    '.github/merge-train.yml': stringify({gates: {test: {command, records: 'report.xml'}}, ...policy})
  })
  for (const name of ['a', 'b']) project.commit(name, {[`${name}.txt`]: `${name}\n`})
  const open = async () => {
    const {signal} = new AbortController()
    const opened = await openLocalTrain({repo: project.folder, branches: ['a', 'b'], overrides: {}, log, signal})
    project.beforeRemoval.push(opened.close)
    return opened
  }
  let train = await open()
  const started = async ({commit}: Attempt) => {
    await until(() => project.noted(`${commit}.started`).length > 0)
    const [pid, tree] = project.noted(`${commit}.started`)[0].split(' ')
    return {pid, tree}
  }
  return {
    ids: {a: 'a', b: 'b'},
    ports: async () => train.ports,
    rival: async () => (await open()).ports,
    restart: async () => {
      await train.close()
      train = await open()
    },
    push: branch => project.commit(branch, {'later.txt': ''}),
    withdraw: name => project.git('branch', '-D', name),
    treeUnderTest: async attempt => (await started(attempt)).tree,
    finish: ({commit}, passes, report) => {
      project.write(
        '../draft',
        `${report === undefined ? '' : `echo '${report}' > report.xml`}\nexit ${passes ? 0 : 1}`
      )
      renameSync(`${project.scratch}/draft`, `${project.scratch}/${commit}.sh`)
    },
    ended: async attempt => {
      const {pid} = await started(attempt)
      await until(() => !isRunning(pid))
    }
  }
}
