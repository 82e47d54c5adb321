import {expect, test} from '@jest/globals'
import {startTrain} from '../support/train.js'

test('a pull request that is on two pages of a list that shifts is answered once', async () => {
  const train = await startTrain({bundles: false})
  const [late, ...names] = Array.from({length: 24}, (_, index) => `p${index}`)
  train.open(late)
  train.queue(...names)
  train.github.clock.advance(60_000)
  const lastOfPage = names[19]
  train.pulls[lastOfPage].commit({'more.txt': 'more'})
  const isSecondPage = ({body}) => body?.variables?.isFirst === false
  const shifts = train.github.intercept(isSecondPage, {before: () => train.queue(late)})
  await train.tick()
  expect([shifts.hits > 0, train.outcomes(lastOfPage)]).toEqual([true, ['head-changed']])
})
