import {expect, test} from '@jest/globals'
import {memoryGitHub, runStep} from '../../sandbox/simulation/engine.js'
import {playWithKill} from '../../sandbox/simulation/kill-scenario.js'
import {simulate} from '../../sandbox/simulation/simulate.js'

test('the promises hold under the faults of a few seeds', async () => {
  const played = []
  for (let seed = 1; seed <= 4; seed++) played.push(await simulate(seed))
  expect(played.flatMap(({violations}) => violations)).toEqual([])
  expect(played.some(({landed, faults}) => landed > 0 && Object.keys(faults).length > 5)).toBe(true)
})

test('nothing wrong lands when the state is lost before every tick', async () => {
  const {violations, landed, faults} = await simulate(4, {faults: /^$/, loseState: true})
  expect([violations, landed > 0, faults['state lost before a tick'] > 1]).toEqual([[], true, true])
})

test('a seed replays exactly', async () => {
  expect(await simulate(7)).toEqual(await simulate(7))
})

// `npm run simulate:kills` tries every write, through the bundles.
test('a tick may die at a merge, a rerun or an ejection', async () => {
  const {writes, problems} = await playWithKill(memoryGitHub(), runStep, 0)
  expect(problems).toEqual([])
  for (const pattern of [/^land: .*\/merge$/, /^verdict: .*rerun/, /^verdict: .*\/comments$/, /^verdict: DELETE/]) {
    const killAt = writes.findIndex(write => pattern.test(write)) + 1
    expect(killAt).toBeGreaterThan(0)
    expect((await playWithKill(memoryGitHub(), runStep, killAt)).problems).toEqual([])
  }
})
