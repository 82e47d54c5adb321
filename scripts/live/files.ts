/** What the run puts into the scratch repository: a copy of the actions, and a small project with a train. */
import {readdirSync, readFileSync, statSync} from 'node:fs'
import {join, resolve} from 'node:path'
import {fileURLToPath} from 'node:url'
import {transformSync} from 'esbuild'
import {parse, stringify} from 'yaml'
import {API_VERSION} from '../../src/github/api/client.js'
import {POLICY_PATH, WORKFLOWS_FOLDER} from '../../src/policy/policy.js'
import {CONTROLLER_WORKFLOW, controllerWorkflow, TICK_PERMISSIONS} from '../../src/setup/templates/controller.js'
import type {Files} from './history.js'
import {ACTIONS_BRANCH} from './scratch.js'

const PROJECT = resolve(fileURLToPath(import.meta.url), '../../..')
const CHECKOUT = 'actions/checkout@v7'
const UPLOAD = 'actions/upload-artifact@v7'

export const GATE = 'ci.yml'
export const TEST_NAME = 'the-only-test'
/** A workflow that nothing runs, for pull requests to edit. Its first and its last line merge cleanly. */
export const SPARE = `${WORKFLOWS_FOLDER}/spare.yml`
export const spareWorkflow = (first = 'first', last = 'last'): string =>
  `# ${first}\n${workflow({jobs: {spare: job({run: 'true'})}})}# ${last}\n`

/** A pull request steers the test by adding a file: `slow`, `broken` or `flaky`. */
const TEST = `if [ -e slow ]; then sleep 600; fi
if [ -e broken ] || { [ -e flaky ] && [ "$GITHUB_RUN_ATTEMPT" = 1 ]; }; then failure='<failure message="as arranged"/>'; fi
echo "<testsuite><testcase name='${TEST_NAME}'>$failure</testcase></testsuite>" > junit.xml
[ -z "$failure" ]
`

/** The job of the train's workflow that a row may change. */
export interface TickJob {
  permissions: Record<string, string>
  steps: {uses?: string; id?: string; name?: string}[]
}

export interface Setup {
  policy?: object
  app?: boolean
  editTick?: (tick: TickJob) => void
}

function job(...steps: object[]): object {
  return {'runs-on': 'ubuntu-latest', 'timeout-minutes': 15, steps}
}

export function workflow(keys: object): string {
  return stringify({on: 'workflow_dispatch', permissions: {contents: 'read'}, ...keys}, {aliasDuplicateObjects: false})
}

/** For a workflow whose runs are only counted. A skipped job costs no minutes. */
export const NO_JOBS = {nothing: {if: '${{ false }}', ...job({run: 'true'})}}

function filesUnder(folder: string, as: string): Files {
  const paths = readdirSync(folder, {recursive: true, encoding: 'utf8'}).filter(path =>
    statSync(join(folder, path)).isFile()
  )
  return Object.fromEntries(paths.map(path => [`${as}/${path}`, readFileSync(join(folder, path))]))
}

/** The actions as they are built in this checkout, and the action of in-job.ts. */
export function actionFiles(): Files {
  const source = readFileSync(join(PROJECT, 'scripts/live/in-job.ts'), 'utf8')
  const inputs = {
    tasks: {description: 'JSON'},
    token: {description: 'A token', default: '${{ github.token }}'},
    'api-version': {description: 'A date', default: API_VERSION}
  }
  return {
    'action.yml': readFileSync(join(PROJECT, 'action.yml')),
    ...filesUnder(join(PROJECT, 'actions'), 'actions'),
    ...filesUnder(resolve(PROJECT, process.env.MERGE_TRAIN_DIST ?? 'dist'), 'dist'),
    'in-job/action.yml': stringify({
      name: 'in-job',
      description: 'Acts as a job.',
      inputs,
      runs: {using: 'node24', main: 'index.mjs'}
    }),
    'in-job/index.mjs': transformSync(source, {loader: 'ts', format: 'esm'}).code
  }
}

function inJobWorkflow(repository: string, permissions: object): string {
  const identity = 'git config user.name live && git config user.email live@users.noreply.github.com'
  const steps = job(
    {uses: CHECKOUT, with: {'fetch-depth': 0}},
    {run: identity},
    {uses: `${repository}/in-job@${ACTIONS_BRANCH}`, with: {tasks: '${{ inputs.tasks }}'}},
    {uses: UPLOAD, with: {name: 'answers', path: '${{ runner.temp }}/answers.json'}}
  )
  return workflow({on: {workflow_dispatch: {inputs: {tasks: {required: true}}}}, permissions, jobs: {tasks: steps}})
}

/** `subject.yml` uploads an artifact, pauses and fails its first attempt. `follower.yml` shows which attempts were followed. */
function subjectWorkflows(): Record<string, string> {
  const steps = job(
    {run: 'echo "$GITHUB_RUN_ATTEMPT" > attempt.txt'},
    {uses: UPLOAD, with: {name: 'same', path: 'attempt.txt'}},
    {run: 'if [ "$GITHUB_RUN_ATTEMPT" = 1 ]; then sleep "$PAUSE"; exit 1; fi', env: {PAUSE: '${{ inputs.pause }}'}}
  )
  return {
    'subject.yml': workflow({
      name: 'Subject',
      on: {workflow_dispatch: {inputs: {pause: {default: '0'}}}},
      jobs: {steps}
    }),
    'follower.yml': workflow({
      'run-name': 'After ${{ github.event.workflow_run.id }}.${{ github.event.workflow_run.run_attempt }}',
      on: {workflow_run: {workflows: ['Subject'], types: ['completed']}},
      jobs: NO_JOBS
    })
  }
}

/** The base of one row. The train's workflow is the one that `init` writes. */
export function baseFiles(repository: string, {policy, app = false, editTick}: Setup = {}): Files {
  const written = controllerWorkflow({uses: `${repository}@${ACTIONS_BRANCH}`, app, wakeOn: app ? ['CI'] : []})
  const edited = parse(written) as {jobs: {tick: TickJob}}
  editTick?.(edited.jobs.tick)
  const test = job(
    {uses: CHECKOUT},
    {run: TEST},
    {if: 'always()', uses: UPLOAD, with: {name: 'junit', path: 'junit.xml'}}
  )
  const workflows = {
    [CONTROLLER_WORKFLOW]: editTick ? stringify(edited) : written,
    [GATE]: workflow({name: 'CI', jobs: {lint: job({run: 'true'}), test}}),
    'writer.yml': inJobWorkflow(
      repository,
      Object.fromEntries(TICK_PERMISSIONS.map(([scope, level]) => [scope, level]))
    ),
    'reader.yml': inJobWorkflow(repository, Object.fromEntries(TICK_PERMISSIONS.map(([scope]) => [scope, 'read']))),
    ...subjectWorkflows()
  }
  return {
    [POLICY_PATH]: stringify({gates: {test: {workflow: GATE, artifacts: ['junit']}}, ...policy}),
    [SPARE]: spareWorkflow(),
    ...Object.fromEntries(Object.entries(workflows).map(([name, text]) => [`${WORKFLOWS_FOLDER}/${name}`, text]))
  }
}
