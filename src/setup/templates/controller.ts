/** The text of the controller, the workflow that runs the train. */
import {asPattern} from '../analysis/triggers.js'
import {yamlList} from './yaml.js'

export const CONTROLLER_WORKFLOW = 'merge-train.yml'
export const PLACEHOLDER = 'OWNER/merge-train@v1'
/** The value of `uses` in the repository that contains the actions. */
export const OWN_COPY = '.'

export interface ControllerOptions {
  /** `OWNER/REPO@REF` of the actions. */
  uses: string
  /** Act as a GitHub App, instead of with GITHUB_TOKEN. */
  app: boolean
  /** The names of the workflows whose end wakes the train. */
  wakeOn: string[]
  /** Every pull request's labels and reviews wake the train, as `auto-add` and `block-labels` need. */
  wakeOnAnyPull?: boolean
  /** With an App, wait for the gates all the same. The end of a check outside Actions starts no workflow. */
  polls?: boolean
  /** The text of earlier releases, in which no step follows `land`. `init` knows an untouched file by it. */
  endsWithLand?: boolean
}

type Permission = [scope: string, level: 'read' | 'write', reason: string]

export const TICK_PERMISSIONS: Permission[] = [
  ['actions', 'write', 'start, rerun and cancel gates'],
  ['checks', 'read', "see a pull request's own required checks"],
  ['contents', 'write', 'push prefixes and merge'],
  ['issues', 'write', 'the dashboard and freezes'],
  ['pull-requests', 'write', 'comments and the label'],
  ['statuses', 'write', 'the merge-train status']
]
export const REQUEST_PERMISSIONS: Permission[] = [
  ['actions', 'read', 'date the request'],
  ['checks', 'read', 'read the pull requests'],
  ['contents', 'read', 'read the policy'],
  ['issues', 'write', 'freeze and unfreeze'],
  ['pull-requests', 'write', 'record the request'],
  ['statuses', 'read', 'read the pull requests']
]

const APP_ONLY_PERMISSIONS: Permission[] = [['workflows', 'write', 'land changes to workflow files']]
export const APP_PERMISSIONS = [...TICK_PERMISSIONS, ...APP_ONLY_PERMISSIONS]

const CHECKOUT = `
      - uses: actions/checkout@v7
        with:
          persist-credentials: false`

const IN_THE_TRAIN = ` &&
      (github.event.label.name == 'merge-train' ||
      !github.event.label && contains(github.event.pull_request.labels.*.name, 'merge-train'))`

const wake = ({wakeOnAnyPull}: ControllerOptions): string => `
  # A pull request's events run its own copy of this file, so they only wake the default branch's copy.
  # A fork's events cannot. Its comments and the end of its checks can.
  wake:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository${wakeOnAnyPull ? '' : IN_THE_TRAIN}
    runs-on: ubuntu-slim
    permissions:
      actions: write # dispatch a tick
    steps:
      - name: Dispatch a tick
        env:
          TOKEN: \${{ github.token }}
          BRANCH: \${{ toJSON(github.event.repository.default_branch) }}
        run: |
          printf 'Authorization: Bearer %s' "$TOKEN" |
            curl --fail-with-body --silent --show-error --retry 3 --header @- --data "{\\"ref\\": $BRANCH}" \\
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/${CONTROLLER_WORKFLOW}/dispatches"`

function triggers({app, wakeOn}: ControllerOptions): string {
  const afterRuns = `
  # ${app ? "A gate, or a pull request's own check, has ended." : 'An entry waits for its own checks, and one has ended.'}
  workflow_run:
    workflows:${yamlList(wakeOn.map(asPattern), 4, 'workflows')}
    types: [completed]`
  return `# No job here runs a pull request's code or reads its artifacts, which is what makes workflow_run safe.
on: # zizmor: ignore[dangerous-triggers]
  workflow_dispatch:
    inputs:
      prs:
        description: Pull requests to add, in order, such as 12@1a2b3c4,15,9
        required: false
      command:
        description: A command, such as "freeze release day", "remove" or "plan" for the pull requests above, or "doctor"
        required: false
  # The backstop for any event that is lost.
  schedule:
    - cron: '23 * * * *'
  issue_comment:
    types: [created]
  issues:
    types: [closed]
  pull_request:
    types: [labeled, unlabeled, synchronize, ready_for_review, auto_merge_disabled]
  pull_request_review:
    types: [submitted]${wakeOn.length > 0 ? afterRuns : ''}`
}

/** `keys` are the step's other keys, which go before `uses`. */
function action({uses, app}: ControllerOptions, name: string, inputs: string[], keys: string[] = []): string {
  const address = uses === OWN_COPY ? `./actions/${name}` : uses.replace('@', `/actions/${name}@`)
  const all = [...(app ? ['token: ${{ steps.app.outputs.token }}'] : []), ...inputs]
  const given = all.length > 0 ? ['with:', ...all.map(line => `  ${line}`)] : []
  return `\n      - ${[...keys, `uses: ${address}`, ...given].join('\n        ')}`
}

function landAndStart(options: ControllerOptions, inputs: string[]): string {
  const ifWanted = ["if: steps.land.outputs.runs-wanted == 'true'", 'continue-on-error: true']
  return `${action(options, 'land', inputs, ['id: land'])}
      # Starts the runs that the landing has made room for. If it fails, the next tick does that.${action(options, 'build-train', inputs, ifWanted)}`
}

/** How a job gets its token and permissions, and the steps that come before the train's. */
function preamble({uses, app}: ControllerOptions, permissions: Permission[], onlyAnApp: Permission[] = []): string {
  const checkout = uses === OWN_COPY ? `\n      # This repository runs its own copy of the actions.${CHECKOUT}` : ''
  const lines = (all: Permission[], prefix: string): string =>
    all.map(([scope, level, reason]) => `\n${prefix}${scope}: ${level} # ${reason}`).join('')
  if (!app) return `permissions:${lines(permissions, '      ')}\n    steps:${checkout}`
  return `# Limit this environment to the default branch. It holds the App's key, which no gate may reach.
    environment:
      name: merge-train
      deployment: false
    steps:${checkout}
      - id: app
        uses: actions/create-github-app-token@v3.2.0
        with:
          client-id: \${{ vars.MERGE_TRAIN_CLIENT_ID }}
          private-key: \${{ secrets.MERGE_TRAIN_PRIVATE_KEY }}${lines([...permissions, ...onlyAnApp], '          permission-')}`
}

/** The workflow that runs the train. */
export function controllerWorkflow(options: ControllerOptions): string {
  const webhook = `webhook-url: \${{ secrets.MERGE_TRAIN_WEBHOOK_URL }}${options.app ? '' : ' # zizmor: ignore[secrets-outside-env]'}`
  const request = ['prs: ${{ inputs.prs }}', 'command: ${{ inputs.command }}', 'record-only: true']
  const tick = [
    action(options, 'build-train', [webhook]),
    action(options, 'verdict', options.app && !options.polls ? [webhook, 'wait: 0'] : [webhook]),
    options.endsWithLand ? action(options, 'land', [webhook]) : landAndStart(options, [webhook])
  ]
  return `# Runs the merge train. Its policy is in .github/merge-train.yml.
name: merge-train

${triggers(options)}

permissions: {}

jobs:${wake(options)}

  # GitHub drops runs that wait in a concurrency group, so manual requests are recorded outside it.
  request:
    if: (inputs.prs || inputs.command) && inputs.command != 'doctor'
    runs-on: ubuntu-slim
    ${preamble(options, REQUEST_PERMISSIONS)}${action(options, 'build-train', request)}

  # The secret MERGE_TRAIN_WEBHOOK_URL is optional. It can only post messages, so it needs no environment.
  tick:
    needs: request
    if: >-
      !cancelled() && !github.event.pull_request && inputs.command != 'doctor' &&
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/train')) &&
      (github.event_name != 'issues' || contains(github.event.issue.labels.*.name, 'merge-train-freeze'))
    runs-on: ubuntu-slim
    concurrency: merge-train
    ${preamble(options, TICK_PERMISSIONS, APP_ONLY_PERMISSIONS)}${tick.join('')}

  doctor:
    if: inputs.command == 'doctor'
    runs-on: ubuntu-latest
    permissions:
      actions: read # the state and the runs of workflows
      contents: read # the files and the branch rules
    steps:${CHECKOUT}${action({...options, app: false}, 'doctor', [])}
`
}
