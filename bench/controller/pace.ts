/** Counts the API requests that a train makes while pull requests arrive at a steady, high rate. */
import type {RunHandle} from '../../sandbox/index.js'
import {groupBy} from '../../src/train/attempts.js'
import {arrivals, MINUTE_MS, randomFrom, WORKLOADS, type Workload} from '../workloads.js'
import {Rig, type RigOptions} from './rig.js'

/** From a tick's dispatch to its first step. */
const RUNNER_START_MS = 20_000
const AGENTS = WORKLOADS.find(({name}) => name === 'agents') as Workload

/** Opens pull requests and ends runs when their time has come. Returns whether any are yet to arrive. */
function worldOf(rig: Rig, count: number, seed: number): () => boolean {
  const {clock} = rig.github
  const startMs = clock.now()
  const coming = arrivals(AGENTS, seed, count)
  const random = randomFrom(2 * seed + 1)
  const defects: string[] = []
  const endings = new Map<string, number>()
  const endOf = (run: RunHandle): number => {
    const key = `${run.id}/${run.attempt}`
    if (!endings.has(key)) {
      const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random())
      endings.set(key, clock.now() + (AGENTS.ciMinutes[0] ?? 0) * MINUTE_MS * Math.exp(0.2 * normal))
      run.startJob({name: 'test'})
    }
    return endings.get(key) ?? 0
  }
  return () => {
    for (let change; (change = coming[0]) && startMs + change.arrivesAtMs <= clock.now(); coming.shift()) {
      const defect = change.defect === undefined ? [] : [`defect-${change.id}`]
      defects.push(...defect)
      rig.ask(Object.fromEntries(defect.map(path => [path, ''])))
    }
    for (const run of rig.gateRuns().filter(each => endOf(each) <= clock.now())) {
      const flake = random() < AGENTS.flaky ? [`flaky-${Math.floor(random() * 10)}`] : []
      rig.finish(run, [...defects.filter(path => rig.repo.file(path, run.sha) !== undefined), ...flake])
    }
    return coming.length > 0
  }
}

/** The requests that count against the rate limit at the pace of the `agents` workload, waiting included. */
export function pace(options: Omit<RigOptions, 'policy'>, count: number, seed: number): Promise<object> {
  return Rig.use({...options, policy: {'max-prefixes': AGENTS.atOnce}}, async rig => {
    const startMs = rig.github.clock.now()
    const advance = worldOf(rig, count, seed)
    const isAsked = (): boolean => rig.repo.pulls().some(pull => pull.state === 'open' && pull.labels.length > 0)
    rig.onSleep = advance
    let ticks = 0
    while (advance() || isAsked() || rig.dispatched()) {
      rig.pass(RUNNER_START_MS)
      if (!rig.dispatched() && !isAsked()) continue
      await rig.tick('10m')
      ticks++
    }
    const counted = rig.github.requests.filter(request => request.counted)
    const landed = rig.repo.pulls().filter(pull => pull.state === 'merged').length
    const perLanded = (number: number): number => Math.round((10 * number) / landed) / 10
    const routes = [...groupBy(counted, ({route}) => route.replace('/repos/{owner}/{repo}', ''))].sort(
      ([, a], [, b]) => b.length - a.length
    )
    return {
      landed,
      requestsPerLanded: perLanded(counted.length),
      requestsAnHour: Math.round((counted.length * 60 * MINUTE_MS) / (rig.github.clock.now() - startMs)),
      ticksPerLanded: perLanded(ticks),
      byRoute: Object.fromEntries(routes.map(([route, requests]) => [route, perLanded(requests.length)]))
    }
  })
}
