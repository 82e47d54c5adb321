import {Recorder} from '../../sandbox/demo/recorder.js'
import {report, startTrain, WITH_RECORDS, workflow} from '../support/train.js'

const MINUTE = 60_000
const RUN_MS = 12 * MINUTE
const TESTS = ['cart', 'coupon', 'login', 'search']

/**
 * Plays a working day: three quiet landings, a flake, a clash, a conflict, a late push, a red base with its fix, and a
 * freeze. The gate is a matrix, whose second leg is the one that fails. Returns the train and all that it has said.
 */
export async function playDay() {
  const matrix = workflow({test: {strategy: {matrix: {node: [20, 22]}}}})
  const train = await startTrain({gate: WITH_RECORDS, files: {'.github/workflows/ci.yml': matrix}})
  const recorder = new Recorder(train.repo)
  let hasFlaked = false

  function failuresOf(run) {
    const has = name => train.repo.file(`${name}.txt`, run.sha) !== undefined
    const flakes = has('flaky') && !hasFlaked
    hasFlaked ||= flakes
    const failing = {coupon: has('rename') && has('coupon'), login: flakes, search: has('broken') && !has('fix')}
    return TESTS.filter(name => failing[name])
  }

  async function tick() {
    const step = await train.tick()
    recorder.look()
    return step
  }

  async function play(isOver = step => step.outputs['next-tick'] !== 'true' && train.running().length === 0) {
    for (let ticks = 0; !isOver(await tick()); ticks++) {
      if (ticks > 30) throw new Error('The train does not get on.')
      const runs = train.gateRuns('active')
      if (runs.length > 0) train.github.clock.advance(RUN_MS)
      for (const run of runs) {
        const leg = (node, failed) => ({
          name: `test (${node})`,
          conclusion: failed.length > 0 ? 'failure' : 'success',
          artifacts: {
            [`junit-${node}`]: {
              'report.xml': report(
                failed,
                TESTS.filter(name => !failed.includes(name))
              )
            }
          }
        })
        run.finish({jobs: [leg(20, []), leg(22, failuresOf(run))]})
      }
    }
  }

  train.queue('a', 'b', 'c')
  await play()
  train.queue('flaky')
  await play()

  train.open('rename', {files: {'rename.txt': '', 'README.md': 'Renamed.\n'}})
  train.open('quiet')
  train.open('coupon')
  train.open('overlap', {files: {'README.md': 'Reworded.\n'}})
  train.queue('rename', 'quiet', 'coupon', 'overlap', 'behind', 'late')
  await tick()
  train.github.clock.advance(MINUTE)
  train.pulls.late.commit({'late.txt': 'second thoughts'})
  await play()

  train.repo.commit('main', {'broken.txt': ''})
  train.queue('held')
  await play(step => step.result.hold !== undefined)
  train.open('fix').comment('/train add --fixes-base')
  await play()

  train.open('frozen').comment('/train freeze release day')
  train.queue('frozen')
  await play()
  train.pulls.frozen.comment('/train unfreeze')
  await play()

  /** Every text that the train's comments on a pull request have had. */
  const said = name => recorder.threadOf(train.pulls[name].number).flatMap(each => each.map(({markdown}) => markdown))
  return {train, recorder, said}
}
