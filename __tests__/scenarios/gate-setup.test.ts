import {spawnSync} from 'node:child_process'
import {readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

const files = {'.github/workflows/merge-train-gate.yml': readFileSync('examples/merge-train-gate.yml', 'utf8')}

test.each([
  ["echo 'set up'; export KEPT=yes; exit 0", 0, 'set up\ntested\n'],
  ['(exit 3) && echo never', 3, ''],
  ['false | cat\necho never', 1, '']
])('on GitHub, the setup %j runs first and in a shell of its own', async (setup, status, stdout) => {
  const gates = {test: {setup, command: 'echo tested$KEPT'}}
  const train = (await startTrain({files, policy: {gates}})).queue('a')
  await train.tick()
  const {command} = train.run('a', 'merge-train-gate.yml').inputs
  expect(spawnSync('bash', ['-eo', 'pipefail', '-c', command], {encoding: 'utf8'})).toMatchObject({status, stdout})
})
