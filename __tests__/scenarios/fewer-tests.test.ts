import {expect, test} from '@jest/globals'
import {startTrain, WITH_RECORDS} from '../support/train.js'

const report = (count: number) =>
  `<testsuite>${Array.from({length: count}, (_, index) => `<testcase name="t${index}"/>`).join('')}</testsuite>`

test('a steep fall in executed tests is remarked on, to the pull request that caused it alone', async () => {
  const train = (await startTrain({gate: WITH_RECORDS})).queue('a', 'b', 'c', 'd')
  await train.tick()
  for (const [prefix, count] of Object.entries({'a+b+c+d': 1, 'a+b+c': 4, 'a+b': 150, a: 200})) {
    const artifacts = {junit: {'report.xml': report(count)}}
    train.run(prefix).finish({jobs: [{name: 'test', conclusion: 'success', artifacts}]})
  }
  await train.tick()
  expect(train.landed()).toEqual(['a', 'b', 'c', 'd'])
  const remarks = ['a', 'b', 'c', 'd'].map(name => /fewer tests: [^.]*/.exec(train.comments(name).join('\n'))?.[0])
  expect(remarks).toEqual([undefined, undefined, 'fewer tests: 4, down from 150', undefined])
})
