name: merge-train build-train
description: Admits pull requests, builds the prefixes of the train, and starts their gates.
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
  prs:
    description: Pull requests to add, in slot order, such as `12@1a2b3c4,15,9`. One bad item refuses the list.
    default: ''
  command:
    description: A `/train` command to carry out for the actor, such as `freeze release day`, or `remove` with `prs`.
    default: ''
  record-only:
    description: Only record `prs` and `command`. Use it in a job outside the concurrency group, which GitHub never drops.
    default: 'false'
outputs:
  result:
    description: JSON with `version`, `step`, `status`, the `events` of the tick so far, `line`, `waiting` and `problems`.
  status:
    description: '`idle`, `running`, `held`, `frozen`, `busy` (another tick has the train) or `error`.'
  line:
    description: The numbers of the pull requests in the line, in order, separated by commas.
  started:
    description: How many gate runs were started.
  ejected:
    description: The numbers of the pull requests that were ejected or refused, separated by commas.
  bases:
    description: JSON with these same outputs for each base whose train was run. The others describe the default branch.
runs:
  using: node24
  main: ../../dist/build-train/index.js
