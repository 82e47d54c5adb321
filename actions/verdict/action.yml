name: merge-train verdict
description: Waits for gate runs and new requests, reads jobs and test reports, ejects proved culprits, and starts the runs that follow.
inputs:
  token:
    description: The token for the API and for git.
    default: ${{ github.token }}
  base:
    description: The one branch to run a train for. By default, those in the policy's `bases`, or else the default branch.
    default: ''
  dry-run:
    description: Report what would be done, and change nothing.
    default: 'false'
  webhook-url:
    description: A Slack-compatible webhook that hears of ejections, a red base and freezes. Pass it from a secret.
    default: ''
  wait:
    description: How long to wait for runs and new requests at most. A landing or an ejection ends the wait. Use `0` when `workflow_run` wakes the train.
    default: 10m
outputs:
  result:
    description: JSON with `version`, `step`, `status`, the `events` of the tick so far, `line`, `waiting` and `problems`.
  status:
    description: '`idle`, `running`, `held`, `frozen`, `busy` (another tick has the train) or `error`.'
  ejected:
    description: The numbers of the pull requests that were ejected, separated by commas.
  flaky:
    description: A JSON list of the tests that were found to be flaky.
  landable:
    description: '`true` when `land` has something to land.'
  bases:
    description: JSON with these same outputs for each base whose train was run. The others describe the default branch.
runs:
  using: node24
  main: ../../dist/verdict/index.js
