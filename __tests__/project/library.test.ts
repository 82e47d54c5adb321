import {readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import * as library from '../../src/index.js'

/** Released names stay. Add to this list, and never take from it. */
const EXPORTS = [
  'TrainError',
  'admit',
  'blame',
  'buildTrain',
  'evaluateQueue',
  'evidenceOf',
  'land',
  'landable',
  'nextAction',
  'openGitHubPorts',
  'openLocalPorts',
  'parsePolicy',
  'readFileReport',
  'readFolder',
  'readPolicy',
  'readReport',
  'runLocalTrain',
  'schedule',
  'verdict'
]

test('the library exports exactly what it has promised', () => {
  expect(Object.keys(library).sort()).toEqual(EXPORTS)
})

test('the manual names every export', () => {
  const page = readFileSync('docs/library.md', 'utf8')
  expect(EXPORTS.filter(name => !new RegExp(`\`${name}[(\`]`).test(page))).toEqual([])
})
