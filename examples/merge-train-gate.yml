# Runs the merge train's command gates. Add the tools that your commands need after the checkout.
name: merge-train-gate
run-name: Gate ${{ inputs.gate }} (${{ inputs.nonce }})

on:
  workflow_dispatch:
    inputs:
      gate: {description: The name of the gate, required: true, type: string}
      command: {description: The command to run, required: true, type: string}
      tree: {description: The tree that it must run on, required: true, type: string}
      pass-env: {description: 'The secrets that it gets, separated by spaces', required: false, type: string}
      timeout-seconds: {description: When to end it, required: true, type: string}
      records: {description: 'Globs of its test reports, one a line', required: false, type: string}
      nonce: {description: Tells this run from others, required: true, type: string}
      base-sha: {description: The commit to diff with, required: false, type: string}

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # With its first parent, the commit has the diff of everything that has not landed.
          fetch-depth: 2

      - name: Check the tree
        env:
          EXPECTED: ${{ inputs.tree }}
        run: |
          tree=$(git rev-parse 'HEAD^{tree}')
          # This stands unless the command comes to an end.
          printf '{"tree": "%s", "exitCode": null, "timedOut": false}\n' "$tree" > "$RUNNER_TEMP/attestation.json"
          if [ "$tree" != "$EXPECTED" ]; then
            echo "::error::The checkout has the tree $tree, which is not the one that the train asked for."
            exit 1
          fi
          touch "$RUNNER_TEMP/merge-train-start"

      # Commands run on branches of unmerged code, so no environment could keep their secrets from it.
      - name: Run the command
        env:
          MERGE_TRAIN_BASE_SHA: ${{ inputs.base-sha }}
          MERGE_TRAIN_COMMAND: ${{ inputs.command }}
          MERGE_TRAIN_PASS_ENV: ${{ inputs.pass-env }}
          MERGE_TRAIN_TIMEOUT: ${{ inputs.timeout-seconds }}
          # From here to the next comment, "merge-train init" keeps this list equal to the policy's pass-env.
          MERGE_TRAIN_SECRETS: 'NPM_TOKEN'
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }} # zizmor: ignore[secrets-outside-env]
          # End of the list.
        run: |
          for name in $MERGE_TRAIN_SECRETS; do
            [[ " $MERGE_TRAIN_PASS_ENV " == *" $name "* ]] || unset "$name"
          done
          tree=$(git rev-parse 'HEAD^{tree}')
          # Job control gives the command a process group of its own, and nothing in it outlives this step.
          set -m
          SECONDS=0
          timeout --kill-after=10 "$MERGE_TRAIN_TIMEOUT" bash -eo pipefail -c "$MERGE_TRAIN_COMMAND" < /dev/null &
          group=$!
          trap 'kill -KILL -- "-$group" 2> /dev/null || true' EXIT
          status=0
          wait "$group" || status=$?
          # A command may exit with these codes by itself, so the clock must agree.
          timed_out=false
          if [[ $status =~ ^(124|137)$ ]] && [ "$SECONDS" -ge "${MERGE_TRAIN_TIMEOUT%.*}" ]; then timed_out=true; fi
          printf '{"tree": "%s", "exitCode": %d, "timedOut": %s}\n' "$tree" "$status" "$timed_out" \
            > "$RUNNER_TEMP/attestation.json"
          exit "$status"

      - name: Upload the attestation
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: merge-train-attestation
          path: ${{ runner.temp }}/attestation.json
          if-no-files-found: error
          overwrite: true
          retention-days: 7

      # A report that is committed, and that the command did not write again, says nothing of this run.
      - name: Drop stale records
        id: fresh
        if: always() && inputs.records
        env:
          RECORDS: ${{ inputs.records }}
        run: |
          test -e "$RUNNER_TEMP/merge-train-start"
          while IFS= read -r glob; do
            [[ $glob == [^!]* ]] || continue
            git ls-files -z -- ":(glob)$glob" | while IFS= read -r -d '' file; do
              if [ -f "$file" ] && ! [ "$file" -nt "$RUNNER_TEMP/merge-train-start" ]; then rm -- "$file"; fi
            done
          done <<< "$RECORDS"

      - name: Upload the records
        if: always() && steps.fresh.outcome == 'success'
        uses: actions/upload-artifact@v7
        with:
          name: merge-train-records
          # The second line matches nothing. It keeps the paths in the artifact relative to the work tree.
          path: |
            ${{ inputs.records }}
            *.merge-train-root
            !**/node_modules/**
            !.git/**
          include-hidden-files: true
          overwrite: true
          retention-days: 7
