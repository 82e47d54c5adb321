import {expect, test} from '@jest/globals'
import {Project} from '../local/project.js'

test("a local train names the tests that a real runner's output names, and keeps them out of the cases", async () => {
  const suite = passes => `require('node:test')('rounds', () => require('node:assert')(${passes}))`
  const project = new Project({'cart.test.js': suite(true)})
  project.commit('a', {'cart.test.js': suite(false)})
  const {ejected} = await project.run('--gate', 'node --test cart.test.js', 'a')
  expect(ejected).toMatchObject([{id: 'a', failedCases: ['gate'], failure: {testsInLog: ['rounds']}}])
})
