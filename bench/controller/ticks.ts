/** Measures an idle tick, ticks under load, and how the state grows over many landings. */
import {execFileSync} from 'node:child_process'
import {readdirSync} from 'node:fs'
import {join} from 'node:path'
import {unzipSync} from 'fflate'
import {apiRequests, Rig, type Measured, type RigOptions} from './rig.js'

type Options = Omit<RigOptions, 'policy'>

const ROUNDS = 5
/** More commits than the state remembers landings. */
const HISTORY_KEPT = 150

function figures({seconds, peakMb, requests}: Measured): {seconds: number; peakMb: number; requests: number} {
  return {seconds: Math.round(seconds * 10) / 10, peakMb: Math.round(peakMb), requests: apiRequests(requests).length}
}

/** The trees and files that a job has fetched. The state ref's commit has none, only the empty tree. */
function contentFetched({job}: Measured): number {
  const clones = readdirSync(job.machine.temp).map(folder => join(job.machine.temp, folder, 'clone.git'))
  const list = ['cat-file', '--batch-all-objects', '--batch-check=%(objecttype) %(objectsize)']
  const objects = clones.flatMap(cwd => execFileSync('git', list, {cwd, encoding: 'utf8'}).split('\n'))
  return objects.filter(line => /^(tree|blob) [1-9]/.test(line)).length
}

async function drain(rig: Rig): Promise<void> {
  do {
    for (const run of rig.gateRuns()) rig.finish(run)
    rig.pass(10_000)
    await rig.tick()
  } while (rig.dispatched() ?? rig.gateRuns().length > 0)
}

/** A tick with nothing to do, on a train that has been used. */
export function idle(options: Options): Promise<object> {
  return Rig.use({...options, policy: {}}, async rig => {
    rig.ask()
    await drain(rig)
    const tick = await rig.tick()
    const uploads = tick.requests.filter(({route}) => route === 'twirp CreateArtifact').length
    return {...figures(tick), uploads, treesAndFilesFetched: options.inMemory ? undefined : contentFetched(tick)}
  })
}

/** The tick that finds this many new requests, and the median of later ticks that each land one entry and refill. */
export function loaded(options: Options, entries: number): Promise<object> {
  return Rig.use({...options, policy: {}}, async rig => {
    for (let count = 0; count < entries; count++) rig.ask()
    const first = figures(await rig.tick())
    while (rig.dispatched()) await rig.tick()
    const later = []
    while (later.length < ROUNDS) {
      const before = rig.repo.sha()
      rig.finishShortest()
      rig.pass(10_000)
      const tick = figures(await rig.tick())
      if (rig.repo.sha() === before) continue
      later.push(tick)
      rig.ask()
    }
    return {first, later: later.sort((a, b) => a.seconds - b.seconds)[ROUNDS >> 1]}
  })
}

/** The largest state on the way through this many landings. One run in ten meets a flaky test with a new, long name. */
export function aged(landings: number): Promise<object> {
  return Rig.use(
    {inMemory: true, files: 500, policy: {'max-prefixes': 20, 'merge-method': 'squash', 'delete-branches': true}},
    async rig => {
      const {model} = rig.repo
      rig.github.quirks.rateLimit = 1e9
      let [landed, runs, largest, last] = [0, 0, 0, 0]
      while (landed < landings) {
        while (rig.repo.pulls().length < 20) rig.ask()
        for (const run of rig.gateRuns())
          rig.finish(run, run.attempt === 1 && runs++ % 10 === 0 ? [`${'suite.'.repeat(20)}${runs}`] : [])
        rig.pass(10 * 60_000)
        await rig.tick()
        const states = rig.repo
          .artifacts()
          .filter(({name}) => name.startsWith('merge-train-state'))
          .slice(-1)
        last = Object.values(unzipSync(states[0]?.content ?? new Uint8Array()))[0]?.length ?? 0
        largest = Math.max(largest, last)
        // The stand-in searches its lists from end to end, so what the train will not ask for again is cleared away,
        // and old history is cut off as in a shallow clone.
        const merged = new Set<unknown>(
          rig.repo
            .pulls()
            .filter(({state}) => state === 'merged')
            .map(pull => pull.model)
        )
        landed += merged.size
        model.issues = model.issues.filter(issue => !merged.has(issue))
        model.runs = model.runs.slice(-200)
        model.artifacts = model.artifacts.slice(-200)
        model.statuses = model.statuses.slice(-200)
        model.activity = model.activity.slice(-500)
        rig.github.requests.length = 0
        for (const ref of [...model.git.refs().keys()].filter(name => name.startsWith('refs/pull/')).slice(0, -400))
          model.git.setRef(ref, undefined)
        const old = rig.repo.log()[HISTORY_KEPT]
        if (old) model.git.commit(old.sha).parents.length = 0
      }
      return {landed, largestKb: Math.round(largest / 1000), lastKb: Math.round(last / 1000)}
    }
  )
}
