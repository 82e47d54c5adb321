name: merge-train land
description: Lands the pull requests whose trees are proved green, in order, and dispatches the next tick.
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
outputs:
  result:
    description: JSON with `version`, `step`, `status`, the `events` of the tick so far, `line`, `waiting` and `problems`.
  status:
    description: '`idle`, `running`, `held`, `frozen`, `busy` (another tick has the train) or `error`.'
  ejected:
    description: The numbers of the pull requests that were ejected or refused in this tick, separated by commas.
  landed:
    description: The numbers of the pull requests that landed, in order, separated by commas.
  sha:
    description: The last commit that landed, or nothing.
  next-tick:
    description: '`true` when another tick was dispatched.'
  runs-wanted:
    description: '`true` when runs wait to be started. Run `build-train` again then, so that they need not wait for the next tick.'
  bases:
    description: JSON with these same outputs for each base whose train was run. The others describe the default branch.
runs:
  using: node24
  main: ../../dist/land/index.js
