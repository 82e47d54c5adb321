import {mkdtempSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {afterAll, expect, test} from '@jest/globals'
import {readLogFailure} from '../../src/local/log-failure.js'

const folder = mkdtempSync(join(tmpdir(), 'merge-train-test-'))
afterAll(() => rmSync(folder, {recursive: true}))

const GATE = {setup: 'npm ci', command: 'make no-error'}
function read(output: string) {
  writeFileSync(join(folder, 'gate.log'), `# main + fix-error at 1a2b3c\n${output}`)
  return readLogFailure(join(folder, 'gate.log'), GATE)
}

test('only the output of the last command counts', async () => {
  expect(await read('$ npm ci\nnot ok 1 - setup\n$ make no-error\nnot ok 1 - own\n')).toEqual({tests: ['own']})
  expect(await read('$ npm ci\nnot ok 1 - setup\n')).toEqual({tests: ['setup']})
  expect(await read('$ make no-error\n')).toEqual({tests: []})
})

test('a log that is gone says nothing', async () => {
  expect(await readLogFailure(join(folder, 'gone.log'), GATE)).toBeUndefined()
})
