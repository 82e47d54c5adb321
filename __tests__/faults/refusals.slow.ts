/** Refuses each kind of request about one entry in turn, for good. The other entries must land all the same. */
import {expect, test} from '@jest/globals'
import type {LoggedRequest} from '../../sandbox/index.js'
import {startTrain} from '../support/train.js'

/** `x` is stacked on `a`, and asked for by a comment of someone who asks for nothing else. */
async function start(policy: object) {
  const train = await startTrain({policy})
  train.open('a').commit({'scaffold.md': 'for now\n'})
  train.queue('a')
  train.open('x', {base: 'a', files: {'x.txt': '', 'scaffold.md': null}}).comment('/train add', {as: 'reviewer'})
  train.queue('b')
  const {number, headSha} = train.pulls.x
  const names = new RegExp(`/(issues|pulls)/${number}\\b|${headSha}|heads/x\\b|/reviewer/|/pr-${number}-`)
  const isAboutX = ({path, query, body}: LoggedRequest) =>
    names.test(`${path} ${query.ref} ${body.ref} ${body.updates?.map(({ref}) => ref)}`)
  return {train, isAboutX}
}

const policies = [{'merge-method': 'squash'}, {verify: 'batch'}, {'land-via': 'push'}]

test.each(policies.flatMap(policy => [404, 422, 502].map(status => [status, policy])))(
  'the others land after %i, with %j',
  async (fail, policy) => {
    const sample = await start(policy)
    await sample.train.drain()
    expect(sample.train.landed()).toHaveLength(3)
    const routes = new Set(sample.train.github.requests.filter(sample.isAboutX).map(({route}) => route))
    expect(routes.size).toBeGreaterThan(5)
    const stoppers = []
    for (const route of routes) {
      const {train, isAboutX} = await start(policy)
      const refusal = train.github.intercept(each => each.route === route && isAboutX(each), {fail, times: Infinity})
      for (let ticks = 0; ticks < 20 && train.pulls.b.state === 'open'; ticks++) {
        const job = train.startTick()
        for (const name of ['build-train', 'verdict', 'land'])
          if ((await train.attempt(job, name)).exitCode !== 0) break
        job.run.finish()
        for (const run of train.gateRuns('active')) train.finish(run)
        train.github.clock.advance(5 * 60_000)
      }
      expect([route, refusal.hits > 0]).toEqual([route, true])
      if (!['a', 'b'].every(name => train.landed().includes(name))) stoppers.push(route)
    }
    expect(stoppers).toEqual([])
  }
)
