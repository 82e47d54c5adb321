name: merge-train
on:
  workflow_dispatch:
    inputs:
      prs: {description: 'Pull requests to add, in order, such as 12,15,9'}
  pull_request: {types: [labeled]}
  issue_comment: {types: [created]}
  schedule: [{cron: '23 * * * *'}]
permissions: {}
jobs:
  wake: # A label runs the pull request's copy of this file, so it only wakes the default branch's copy.
    if: github.event.label.name == 'merge-train' && github.event.pull_request.head.repo.full_name == github.repository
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
    concurrency: merge-train${{ inputs.prs && github.run_id }}
    permissions: {actions: write, checks: read, contents: write, issues: write, pull-requests: write, statuses: write}
    steps:
      - if: inputs.prs
        uses: OWNER/merge-train/actions/build-train@v1
        with: {prs: '${{ inputs.prs }}', record-only: true}
      - uses: OWNER/merge-train@v1
