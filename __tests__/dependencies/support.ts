import type {Train} from '../support/train.js'

/** Why each pull request that is outside the line waits, by name, after one more tick. */
export async function waiting(train: Train, inputs = {}) {
  const {result} = await train.tick(inputs)
  const nameOf = id => Object.keys(train.pulls).find(name => String(train.pulls[name].number) === id)
  return Object.fromEntries(result.waiting.map(({id, reason}) => [nameOf(id), reason.code]))
}

export const told = (train: Train, name: string) => train.comments(name).join('\n')

export const dashboard = (train: Train) =>
  train.repo.issues().find(issue => issue.labels.includes('merge-train-dashboard')).body

export const testedTrees = (train: Train) =>
  train
    .gateRuns()
    .filter(run => run.conclusion === 'success')
    .map(run => train.repo.tree(run.sha))

/** A dry run of a whole tick, and whether it left everything as it was. */
export async function dryRun(train: Train) {
  const job = train.startTick()
  const before = JSON.stringify(train.everything())
  const logs = []
  for (const name of ['build-train', 'verdict', 'land']) logs.push(await train.step(job, name, {'dry-run': true}))
  job.run.finish()
  return {
    log: logs.map(({log}) => log).join('\n'),
    summary: logs.map(({summary}) => summary).join('\n'),
    changed: JSON.stringify(train.everything()) !== before
  }
}
