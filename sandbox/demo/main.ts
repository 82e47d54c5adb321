// `npm start`: a train of six pull requests, run by the bundled actions on the stand-in.
import {mkdirSync, writeFileSync} from 'node:fs'
import {LAGS, startSandbox, type RepoHandle, type RunHandle, type Sandbox} from '../index.js'
import {pageOf} from './page.js'
import {Recorder} from './recorder.js'
import {Screen} from './screen.js'
import {PROPOSALS, SHOP} from './shop.js'
import {View, type Result} from './view.js'

const TICKS_MAX = 12
/** Skipped before each tick. verdict would otherwise wait a few seconds for the listings of artifacts to settle. */
const PAUSE_MS = 60_000
const PAGE = new URL('../../.cache/demo.html', import.meta.url)

const screen = new Screen(process.stdout, process.env)
const listeners: ((result: Result) => void)[] = []

function queued(repo: RepoHandle, workflow: string): RunHandle[] {
  return repo.runs({workflow, status: 'queued'})
}

/** The tick that the train dispatched, or else a scheduled one. */
async function tick(github: Sandbox, repo: RepoHandle): Promise<void> {
  github.clock.advance(PAUSE_MS)
  if (queued(repo, 'merge-train.yml').length === 0) repo.schedule()
  const [run] = queued(repo, 'merge-train.yml')
  await run?.execute()
  if (run?.conclusion !== 'success') throw new Error(`A tick failed:\n${run?.jobs.map(job => job.log).join('')}`)
}

function writePage(recorder: Recorder): void {
  mkdirSync(new URL('.', PAGE), {recursive: true})
  writeFileSync(PAGE, pageOf(recorder))
  screen.print('\nWhat the authors saw', 'bold')
  screen.print(`  Open ${PAGE.href} for the comments on each pull request, and the dashboard.`)
}

async function runTrain(github: Sandbox): Promise<void> {
  const repo = github.createRepo('acme/shop', {files: SHOP})
  for (const proposal of PROPOSALS) repo.openPull(proposal).label('merge-train')
  const view = new View(screen, repo)
  const recorder = new Recorder(repo)
  const statuses: string[] = []
  listeners.push(result => {
    statuses.push(result.status)
    view.take(result)
    recorder.look()
  })
  view.introduce()
  for (let number = 1; number <= TICKS_MAX; number++) {
    view.beginTick(number)
    await tick(github, repo)
    if (statuses.at(-1) === 'idle' && repo.runs({status: 'active'}).length === 0) {
      screen.print('  The train is at rest.', 'dim')
      view.conclude()
      return writePage(recorder)
    }
    const gates = queued(repo, 'ci.yml')
    view.busy(
      `The tests run on ${gates.length} ${gates.length === 1 ? 'combination' : 'combinations'} of pull requests`
    )
    await Promise.all(gates.map(run => run.execute()))
  }
  view.conclude()
  throw new Error(`The train has not come to rest after ${TICKS_MAX} ticks. It is ${statuses.at(-1)}.`)
}

const github = await startSandbox({
  onStep: (_, {outputs}) => {
    if (outputs.result) for (const listener of listeners) listener(JSON.parse(outputs.result) as Result)
  }
})
Object.assign(github.quirks, LAGS)
// Jobs have process groups of their own, which Ctrl-C does not reach.
process.once('SIGINT', () => void github.close().finally(() => process.exit(130)))
try {
  await runTrain(github)
} catch (error) {
  screen.show([])
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
} finally {
  await github.close()
}
