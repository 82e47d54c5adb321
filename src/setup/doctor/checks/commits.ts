/** Checks that a gate gets the commit that it needs: a test merge for a last-commit diff, the real one for history. */
import {RUNNER_WORKFLOW, type Gate, type Policy} from '../../../policy/policy.js'
import type {Checkout} from '../../analysis/checkout.js'
import {isDiff, type CommitUse} from '../../analysis/commit-uses.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'

/** How to make a diff start at the base, whatever the shape of the commit. */
function baseRemedy(checkout: Checkout, gate: Gate): string {
  const declare = 'declare the workflow_dispatch input "base-sha", which the train fills in'
  if (gate.kind !== 'command')
    return `Compare with the base: ${declare}, give it to the tool as its base, and check out with "fetch-depth: 0".`
  const remedy = 'Compare with the base, which is $MERGE_TRAIN_BASE_SHA.'
  if (checkout.workflow(RUNNER_WORKFLOW)?.text.includes('MERGE_TRAIN_BASE_SHA')) return remedy
  return `${remedy} In ${RUNNER_WORKFLOW}, ${declare}, set that variable to it, and check out with "fetch-depth: 0".`
}

function diffFinding(gate: Gate, {kind, subject, evidence, place}: CommitUse, remedy: string): Finding {
  const found = `${subject} looks only at what the last commit changed (${quote(evidence)}).`
  if (gate.byCommit) {
    const message = `${found} With "reuse: false" the gate ${quote(gate.name)} runs on the real commits, where that misses the changes ahead, so it can pass without testing them.`
    return finding('error', 'last-commit-diff', place, message, remedy)
  }
  if (kind === 'own-diff') {
    const message = `${found} The gate runs on a merge commit, for which git lists no changes, so it can pass without testing.`
    return finding('danger', 'last-commit-diff', place, message, remedy)
  }
  const message = `${found} That covers every unlanded change, since the gate runs on a commit whose first parent is the base.`
  const hint = `Nothing, unless the gate ${quote(gate.name)} gets "reuse: false". Before it does: ${remedy}`
  return finding('note', 'last-commit-diff', place, message, hint)
}

/** "reuse: false" breaks a last-commit diff, so the advice puts the change to the diffs first. */
function realCommitsRemedy(gate: Gate, diffs: CommitUse[], remedy: string): string {
  const drop = gate.kind === 'workflow' && gate.reusePrRun ? ', and remove its "reuse-pr-run"' : ''
  const setting = `"reuse: false" on the gate ${quote(gate.name)}${drop}. It then runs on the real commits.`
  if (diffs.length === 0) return `Set ${setting}`
  return `First change ${quoteAll(diffs.map(({evidence}) => evidence))}, since "reuse: false" breaks a last-commit diff. ${remedy} Then set ${setting}`
}

export function* checkCommitUses(
  checkout: Checkout,
  policy: Policy,
  gate: Gate,
  uses: CommitUse[]
): Generator<Finding> {
  const diffs = uses.filter(isDiff)
  const remedy = baseRemedy(checkout, gate)
  for (const diff of diffs) yield diffFinding(gate, diff, remedy)
  if (gate.byCommit) return
  const hint = realCommitsRemedy(gate, diffs, remedy)
  const why = `The gate ${quote(gate.name)} may run on a test merge that never lands, and its result is reused for other commits with the same files.`
  for (const {kind, subject, evidence, place} of uses) {
    if (kind === 'history') {
      const message = `${subject} seems to read history or commit messages (${quote(evidence)}). ${why}`
      yield finding('warning', 'reads-history', place, message, hint)
    } else if (kind === 'commit-id') {
      const message = `${subject} seems to publish or tag by the commit's id (${quote(evidence)}). ${why}`
      const landing = policy.landVia === 'push' ? '' : ' Those land with the same ids only under "land-via: push".'
      yield finding('warning', 'publishes-by-commit', place, message, hint + landing)
    }
  }
}
