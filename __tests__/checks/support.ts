import {stringify} from 'yaml'
import {allPermissions} from '../../sandbox/index.js'
import {startTrain, workflow} from '../support/train.js'

export const APP = 'train[bot]'
export const PREFIXES = /^train-prefix\//

/** A workflow for pull requests with a summary job, `ok`. */
export const summaryCi = ({on = {pull_request: null}, test = {}, more = {}} = {}) =>
  workflow({test, ok: {needs: ['test'], if: 'always()'}, ...more}, {on})

/** A train whose gates go by checks. With `app`, every step has an App's token. */
export async function startChecksTrain({
  gate = {},
  gates = {ci: gate},
  app = false,
  policy = {},
  ci = undefined,
  files = {},
  ...rest
}) {
  const own = {'.github/merge-train.yml': stringify({gates, ...policy}), ...(ci && {'.github/workflows/ci.yml': ci})}
  const train = await startTrain({files: {...own, ...files}, ...rest})
  const {github, repo} = train
  const token = app
    ? github.appToken('train', {permissions: {...allPermissions('write'), workflows: 'write'}})
    : undefined
  const launch = train.launch.bind(train)
  const problems = []
  const events = []
  const attempt = train.attempt.bind(train)
  return Object.assign(train, {
    problems,
    events,
    launch: (job, name, given = {}) => launch(job, name, {...(token && {token}), ...given}),
    async attempt(job, name, inputs = {}) {
      const step = await attempt(job, name, inputs)
      problems.push(...(step.result?.problems ?? []))
      if (name === 'land') events.push(...(step.result?.events ?? []))
      return step
    },
    comments: name => train.pulls[name].comments(app ? APP : 'github-actions[bot]').map(({body}) => body),
    gateRuns: (status?) => repo.runs({branch: PREFIXES, status}),
    drafts: (state = 'open') =>
      repo.pulls().filter(pull => PREFIXES.test(pull.head) && (state === 'all' || pull.state === state)),
    /** Ends the runs of the pull requests themselves. */
    finishOwn(result = 'success') {
      for (const run of repo.runs({status: 'active'}))
        if (run.branch in train.pulls && run.workflow !== 'merge-train.yml') run.finish(result)
      return train
    },
    /** Lets `act` play the CI between ticks. */
    async play(act = () => undefined, ticks = 8) {
      for (let count = 0; count < ticks; count++) {
        await train.tick()
        act()
      }
    },
    async pass(minutes) {
      github.clock.advance(minutes * 60_000)
      return train.tick()
    }
  })
}

export const startDraftTrain = ({gate = {}, ...options} = {}) =>
  startChecksTrain({app: true, ci: summaryCi(), gate: {checks: ['ok'], via: 'pull-request', ...gate}, ...options})

/** Ends the runs on the train's branches. Both jobs fail where `fails` says so of the changes in a run. */
export function playRuns(train, fails: (names: string[]) => boolean = () => false) {
  return () => {
    for (const run of train.gateRuns('active')) {
      const conclusion = fails(train.contents(run.model.sha).split('+')) ? 'failure' : 'success'
      run.finish({jobs: ['test', 'ok'].map(name => ({name, conclusion}))})
    }
  }
}

/** The same for the builds of another CI. */
export function playBuilds(train, ci, resultOf: (names: string[]) => unknown = () => 'success') {
  return () => {
    for (const build of ci.builds({branch: PREFIXES, status: 'active'}))
      build.finish(resultOf(train.contents(build.sha).split('+')))
  }
}

export const finished = train =>
  train.events.filter(({type}) => type === 'finished').map(({outcome, detail}) => [outcome, detail].join(' ').trim())
export const codesOf = train => [...new Set(train.problems.map(({code}) => code))]
