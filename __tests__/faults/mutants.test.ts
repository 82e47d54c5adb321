import {readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {MUTANTS} from '../../sandbox/simulation/mutants/mutants.js'

// `npm run simulate:mutants` takes many minutes, so a patch that the source has outgrown would otherwise go unnoticed.
test.each(MUTANTS)('the mutant without $without still applies', ({patches}) => {
  const occurrences = patches.map(([file, from]) => [from, readFileSync(`src/${file}`, 'utf8').split(from).length - 1])
  expect(occurrences).toEqual(patches.map(([, from]) => [from, 1]))
})
