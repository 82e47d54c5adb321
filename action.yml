name: merge-train
description: A merge queue with no server. One whole tick, which is build-train, verdict and land.
branding:
  icon: git-merge
  color: green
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
  wait:
    description: How long to wait for runs and new requests at most. A landing or an ejection ends the wait. Use `0` when `workflow_run` wakes the train.
    default: 10m
outputs:
  result:
    description: The `result` of `land`, whose `events` cover the whole tick.
    value: ${{ steps.land.outputs.result }}
  status:
    description: '`idle`, `running`, `held`, `frozen` or `busy`.'
    value: ${{ steps.land.outputs.status }}
  landed:
    description: The numbers of the pull requests that landed, in order, separated by commas.
    value: ${{ steps.land.outputs.landed }}
  ejected:
    description: The numbers of the pull requests that were ejected or refused, separated by commas.
    value: ${{ steps.land.outputs.ejected }}
  bases:
    description: JSON with these same outputs for each base whose train was run. The others describe the default branch.
    value: ${{ steps.land.outputs.bases }}
runs:
  using: composite
  steps:
    - id: build-train
      uses: $/actions/build-train
      with:
        token: ${{ inputs.token }}
        base: ${{ inputs.base }}
        dry-run: ${{ inputs.dry-run }}
        webhook-url: ${{ inputs.webhook-url }}
        prs: ${{ inputs.prs }}
        command: ${{ inputs.command }}
    - id: verdict
      uses: $/actions/verdict
      with:
        token: ${{ inputs.token }}
        base: ${{ inputs.base }}
        dry-run: ${{ inputs.dry-run }}
        webhook-url: ${{ inputs.webhook-url }}
        wait: ${{ inputs.wait }}
    - id: land
      uses: $/actions/land
      with:
        token: ${{ inputs.token }}
        base: ${{ inputs.base }}
        dry-run: ${{ inputs.dry-run }}
        webhook-url: ${{ inputs.webhook-url }}
    # Starts the runs that the landing has made room for. If it fails, the next tick does that.
    - if: steps.land.outputs.runs-wanted == 'true'
      continue-on-error: true
      uses: $/actions/build-train
      with:
        token: ${{ inputs.token }}
        base: ${{ inputs.base }}
        webhook-url: ${{ inputs.webhook-url }}
