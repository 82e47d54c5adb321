name: merge-train
on: # zizmor: ignore[dangerous-triggers] No job here runs a pull request's code.
  workflow_dispatch:
    inputs:
      prs: {description: 'Pull requests to add, in order, such as 12,15,9'}
      command: {description: 'A command, such as freeze'}
  pull_request: {types: [labeled, ready_for_review]}
  pull_request_review: {types: [submitted]}
  workflow_run: {workflows: [CI], types: [completed]} # the name of your CI
  issue_comment: {types: [created]}
  schedule: [{cron: '23 * * * *'}]
permissions: {}
jobs:
  wake: # A pull request's events run its own copy of this file, so they only wake the default branch's.
    if: >-
      contains(github.event.pull_request.labels.*.name, 'merge-train') &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-slim
    permissions: {actions: write}
    steps:
      - env:
          TOKEN: ${{ github.token }}
          BRANCH: ${{ toJSON(github.event.repository.default_branch) }}
        run: |
          curl -fsS --retry 3 -H "Authorization: Bearer $TOKEN" -d "{\"ref\": $BRANCH}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/merge-train.yml/dispatches"
  tick:
    if: ${{ !github.event.pull_request && (!github.event.comment || contains(github.event.comment.body, '/train')) }}
    runs-on: ubuntu-slim
    # GitHub drops runs that wait in a group, so a manual request gets a group of its own, and is recorded first.
    concurrency: merge-train${{ (inputs.prs || inputs.command) && github.run_id }}
    permissions: {actions: write, checks: read, contents: write, issues: write, pull-requests: write, statuses: write}
    steps:
      - if: inputs.prs || inputs.command
        uses: OWNER/merge-train/actions/build-train@v1
        with: {prs: '${{ inputs.prs }}', command: '${{ inputs.command }}', record-only: true}
      - uses: OWNER/merge-train@v1
