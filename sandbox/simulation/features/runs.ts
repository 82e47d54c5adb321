import type {RunHandle} from '../../handles/run.js'
import {MINUTE} from '../agenda.js'
import type {Feature} from '../site.js'

/** What befalls the runs of gates, besides what their runners do. */
export const runs: Feature = {
  start({world, repo, ci, controller}) {
    const {random} = world
    const upset = (kind: string, status: 'active' | 'completed', act: (run: RunHandle) => unknown): void =>
      world.upset(kind, () => {
        const run = random.pick(repo.runs({branch: /^train-prefix\//, status}).slice(-3))
        if (!run) return undefined
        act(run)
        ci.spoil(run)
        controller.runEnded()
        return run.branch
      })
    upset('run cancelled', 'active', run => run.cancel())
    upset('run deleted', 'completed', run => run.delete())
    upset('run rerun by hand', 'completed', run => repo.refs()[run.model.ref] && run.rerun('all'))
    upset('records deleted', 'completed', run => repo.deleteArtifacts(({job}) => job.run === run.model))
    world.observers.push(({route, body, status, token}) => {
      const [run] = route.endsWith('/dispatches') && status === 200 ? repo.runs({branch: String(body.ref)}) : []
      if (!run?.branch.startsWith('train-prefix/') || run.model.file.concurrency) return
      if (world.strikes('run duplicated', 0.06)) repo.dispatch(run.workflow, {ref: run.branch, as: token?.value})
    })
    world.sometime(() => {
      if (!world.strikes('outage of the runners', 0.7)) return
      ci.outage = {fromMs: world.nowMs, untilMs: world.nowMs + random.between(2, 10) * MINUTE}
    })
  }
}
