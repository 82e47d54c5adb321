# Runs the merge train. Its policy is in .github/merge-train.yml.
name: merge-train

# No job here runs a pull request's code or reads its artifacts, which is what makes workflow_run safe.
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
    types: [submitted]
  # A gate, or a pull request's own check, has ended.
  workflow_run:
    workflows: [CI]
    types: [completed]

permissions: {}

jobs:
  # A pull request's events run its own copy of this file, so they only wake the default branch's copy.
  # A fork's events cannot. Its comments and the end of its checks can.
  wake:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      (github.event.label.name == 'merge-train' ||
      !github.event.label && contains(github.event.pull_request.labels.*.name, 'merge-train'))
    runs-on: ubuntu-slim
    permissions:
      actions: write # dispatch a tick
    steps:
      - name: Dispatch a tick
        env:
          TOKEN: ${{ github.token }}
          BRANCH: ${{ toJSON(github.event.repository.default_branch) }}
        run: |
          printf 'Authorization: Bearer %s' "$TOKEN" |
            curl --fail-with-body --silent --show-error --retry 3 --header @- --data "{\"ref\": $BRANCH}" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/merge-train.yml/dispatches"

  # GitHub drops runs that wait in a concurrency group, so manual requests are recorded outside it.
  request:
    if: (inputs.prs || inputs.command) && inputs.command != 'doctor'
    runs-on: ubuntu-slim
    # Limit this environment to the default branch. It holds the App's key, which no gate may reach.
    environment:
      name: merge-train
      deployment: false
    steps:
      - id: app
        uses: actions/create-github-app-token@v3.2.0
        with:
          client-id: ${{ vars.MERGE_TRAIN_CLIENT_ID }}
          private-key: ${{ secrets.MERGE_TRAIN_PRIVATE_KEY }}
          permission-actions: read # date the request
          permission-checks: read # read the pull requests
          permission-contents: read # read the policy
          permission-issues: write # freeze and unfreeze
          permission-pull-requests: write # record the request
          permission-statuses: read # read the pull requests
      - uses: OWNER/merge-train/actions/build-train@v1
        with:
          token: ${{ steps.app.outputs.token }}
          prs: ${{ inputs.prs }}
          command: ${{ inputs.command }}
          record-only: true

  # The secret MERGE_TRAIN_WEBHOOK_URL is optional. It can only post messages, so it needs no environment.
  tick:
    needs: request
    if: >-
      !cancelled() && !github.event.pull_request && inputs.command != 'doctor' &&
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/train')) &&
      (github.event_name != 'issues' || contains(github.event.issue.labels.*.name, 'merge-train-freeze'))
    runs-on: ubuntu-slim
    concurrency: merge-train
    # Limit this environment to the default branch. It holds the App's key, which no gate may reach.
    environment:
      name: merge-train
      deployment: false
    steps:
      - id: app
        uses: actions/create-github-app-token@v3.2.0
        with:
          client-id: ${{ vars.MERGE_TRAIN_CLIENT_ID }}
          private-key: ${{ secrets.MERGE_TRAIN_PRIVATE_KEY }}
          permission-actions: write # start, rerun and cancel gates
          permission-checks: read # see a pull request's own required checks
          permission-contents: write # push prefixes and merge
          permission-issues: write # the dashboard and freezes
          permission-pull-requests: write # comments and the label
          permission-statuses: write # the merge-train status
          permission-workflows: write # land changes to workflow files
      - uses: OWNER/merge-train/actions/build-train@v1
        with:
          token: ${{ steps.app.outputs.token }}
          webhook-url: ${{ secrets.MERGE_TRAIN_WEBHOOK_URL }}
      - uses: OWNER/merge-train/actions/verdict@v1
        with:
          token: ${{ steps.app.outputs.token }}
          webhook-url: ${{ secrets.MERGE_TRAIN_WEBHOOK_URL }}
          wait: 0
      - id: land
        uses: OWNER/merge-train/actions/land@v1
        with:
          token: ${{ steps.app.outputs.token }}
          webhook-url: ${{ secrets.MERGE_TRAIN_WEBHOOK_URL }}
      # Starts the runs that the landing has made room for. If it fails, the next tick does that.
      - if: steps.land.outputs.runs-wanted == 'true'
        continue-on-error: true
        uses: OWNER/merge-train/actions/build-train@v1
        with:
          token: ${{ steps.app.outputs.token }}
          webhook-url: ${{ secrets.MERGE_TRAIN_WEBHOOK_URL }}

  doctor:
    if: inputs.command == 'doctor'
    runs-on: ubuntu-latest
    permissions:
      actions: read # the state and the runs of workflows
      contents: read # the files and the branch rules
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/merge-train/actions/doctor@v1
