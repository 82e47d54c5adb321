# Points a major tag such as v1 at a release. Naming an earlier release rolls back. See CONTRIBUTING.md.
name: Move the major tag
run-name: Move the major tag to ${{ inputs.release }}

on:
  workflow_dispatch:
    inputs:
      release:
        description: The tag of a release, such as v1.2.3
        required: true

permissions: {}

concurrency: move-major-tag

jobs:
  move:
    runs-on: ubuntu-latest
    permissions:
      contents: write # push the tag
    steps:
      # The job pushes with these credentials. It runs none of the repository's code, and uploads nothing.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: true
      - name: Move the tag
        shell: bash
        env:
          RELEASE: ${{ inputs.release }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          fail() { echo "::error::$1"; exit 1; }
          [[ $RELEASE =~ ^(v[0-9]+)\.[0-9]+\.[0-9]+$ ]] || fail 'Name a release, such as v1.2.3.'
          major=${BASH_REMATCH[1]}
          git fetch --quiet --no-tags origin "refs/tags/$RELEASE" || fail "There is no tag $RELEASE. Push it first."
          commit=$(git rev-parse 'FETCH_HEAD^{commit}')
          git merge-base --is-ancestor "$commit" "origin/$BRANCH" || fail "$RELEASE has not landed on $BRANCH."
          version=$(git show "$commit:package.json" | node --print 'JSON.parse(fs.readFileSync(0)).version')
          [ "v$version" = "$RELEASE" ] || fail "The package.json of $RELEASE has another version."
          git push --force origin "$commit:refs/tags/$major"
          echo "$major is now $RELEASE ($commit)." >> "$GITHUB_STEP_SUMMARY"
