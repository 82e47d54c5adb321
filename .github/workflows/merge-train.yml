name: merge-train

on:
  workflow_dispatch:
    inputs:
      prs:
        description: Pull requests to add, in order, such as 12@1a2b3c4,15,9
        required: false
      command:
        description: A command, such as "freeze release day", or "remove" for the pull requests above
        required: false
  schedule:
    - cron: '23 * * * *'
  issue_comment:
    types: [created]
  pull_request:
    types: [labeled, ready_for_review]
  pull_request_review:
    types: [submitted]

permissions: {}

jobs:
  # A pull request's events run its own copy of this file, so they only wake the default branch's copy.
  wake:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      contains(github.event.pull_request.labels.*.name, 'merge-train')
    runs-on: ubuntu-slim
    permissions:
      actions: write # dispatch a tick
    steps:
      - name: Dispatch a tick
        env:
          TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          printf 'Authorization: Bearer %s' "$TOKEN" | curl --fail-with-body --silent --show-error --header @- \
            --data "{\"ref\": \"$BRANCH\"}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/merge-train.yml/dispatches"

  # GitHub drops runs that wait in a concurrency group, so manual requests are recorded outside it.
  request:
    if: inputs.prs || inputs.command
    runs-on: ubuntu-slim
    permissions:
      actions: read # date the request
      checks: read # read the pull requests
      contents: read
      issues: write # freeze and unfreeze
      pull-requests: write # record the request
      statuses: read # read the pull requests
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./actions/build-train
        with:
          prs: ${{ inputs.prs }}
          command: ${{ inputs.command }}
          record-only: true

  tick:
    needs: request
    if: >-
      !cancelled() && !github.event.pull_request &&
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/train'))
    runs-on: ubuntu-slim
    concurrency: merge-train
    permissions:
      actions: write # start, rerun and cancel gates
      checks: read # see a pull request's own required checks
      contents: write # push prefixes and merge
      issues: write # the dashboard and freezes
      pull-requests: write # comments and the label
      statuses: write # the merge-train status
    steps:
      # This repository runs its own copy of the actions. Others need no checkout.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./actions/build-train
      - uses: ./actions/verdict
      - uses: ./actions/land
