/** Drives trains through the built library, as someone's own action or script would. */
import {join} from 'node:path'
import {pathToFileURL} from 'node:url'
import {expect, test} from '@jest/globals'
import {DIST, folderWith} from '../setup/rig.js'
import {startTrain} from '../support/train.js'

const LIBRARY = JSON.stringify(pathToFileURL(join(DIST, 'library/index.js')))

const ownAction = () =>
  folderWith({
    'action.yml':
      'name: Own tick\ndescription: A tick\ninputs: {token: {description: A token, default: "${{ github.token }}"}}\nruns: {using: node24, main: main.mjs}\n',
    'main.mjs': `
      import {buildTrain, land, openGitHubPorts, verdict} from ${LIBRARY}
      for (const step of [buildTrain, verdict, land]) {
        const ports = await openGitHubPorts({token: process.env.INPUT_TOKEN, log: console})
        await step(ports, {dryRun: false, waitMs: 0})
      }`
  })

test("an action of one's own lands a pull request through the GitHub ports", async () => {
  const train = (await startTrain({bundles: true})).queue('a')
  const action = ownAction()
  const tick = async () => {
    const job = train.startTick()
    expect(await job.action(action)).toMatchObject({exitCode: 0})
    job.run.finish()
  }
  await tick()
  expect(train.pulls.a.state).toBe('open')
  train.run('a').finish('success')
  await tick()
  expect(train.pulls.a.state).toBe('merged')
})

test('the GitHub ports do not open on another branch than the default', async () => {
  const {repo} = await startTrain({bundles: true})
  repo.push('other', 'main')
  const {exitCode, log} = await repo.dispatch('merge-train.yml', {ref: 'other'}).startJob().action(ownAction())
  expect(log).toContain('[wrong-ref]')
  expect(exitCode).toBe(1)
})
