import type {Thread} from '../../core/model.js'
import {MINUTE, SECOND} from '../agenda.js'
import {Random} from '../random.js'
import type {Feature, Site} from '../site.js'

/** A review conversation keeps a pull request from being merged for a while. The train has to know before it tries. */
function openConversations({world, repo, people, controller}: Site): void {
  const opened = new Map<Thread, number>()
  repo.protect('main', {resolvedConversations: true, classic: world.random.chance(0.5), allowForcePushes: true})
  world.upset('conversation opened', () => {
    const pull = people.target()?.pull
    if (!pull) return undefined
    const thread = pull.openThread()
    opened.set(thread, world.nowMs)
    world.agenda.after(world.random.between(1, 30) * MINUTE, () => {
      pull.resolveThread(thread)
      if (world.random.chance(0.5)) controller.wake()
    })
    return `#${pull.number}`
  })
  world.observers.push(({path, route}, {job}) => {
    const pull = route.endsWith('/merge')
      ? repo.pulls().find(({number}) => path.endsWith(`/${number}/merge`))
      : undefined
    const wasOpen = (thread: Thread): boolean => !thread.isResolved && (opened.get(thread) ?? 0) < job.startedAt
    if (job.run.repo === repo.model && pull?.model.threads.some(wasOpen))
      world.violate('rule-unread', `#${pull.number} has an open conversation`)
  })
}

/** A workflow that reruns failed jobs, often before the train has seen them fail. */
function rerunFailures({world, repo}: Site): void {
  const look = (): void => {
    for (const run of repo.runs({branch: /^train-prefix\//, status: 'completed'})) {
      if (run.conclusion !== 'failure' || run.attempt > 1 || !repo.refs()[run.model.ref]) continue
      if (world.strikes('failed jobs rerun by a bot', 0.5)) world.tryTo(() => run.rerun('failed'))
    }
    if (!world.isHealed) world.agenda.after(5 * SECOND, look)
  }
  look()
}

/** What the train has to wait for, and must hold against nobody. */
export const waits: Feature = {
  plan(plan, {seed}) {
    if (new Random(`${seed} timeout`).chance(0.3)) for (const gate of plan.gates) gate.policy.timeout = undefined
  },

  start(site) {
    const {world, plan, ci, controller} = site
    if (plan.landVia === 'api' && world.suffers('conversation opened')) openConversations(site)
    if (world.suffers('failed jobs rerun by a bot')) rerunFailures(site)
    ci.mayWait = plan.gates.every(({policy}) => 'timeout' in policy)
    controller.listeners.push((_, {log}) => {
      const hasHung = world.faults['run hangs'] ?? world.faults['build hangs']
      if (/ran for unusually long|waited for six hours/.test(log) && !hasHung)
        world.violate('cut-while-waiting', 'a run was stopped, and none hung')
    })
  }
}
