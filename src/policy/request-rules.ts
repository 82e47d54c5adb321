/** Finds the mistakes in `auto-add` and `block-labels` that would add every pull request, or let none land. */
import {matchesLabel} from './patterns.js'
import {LABEL} from './policy.js'
import type {PolicyError} from './rules.js'
import {list, type PolicyFile} from './schema.js'

export function* requestErrors(policy: PolicyFile): Generator<PolicyError> {
  const auto = policy['auto-add']
  const labels = list(auto?.labels ?? [])
  if (auto && !auto.approved && labels.length === 0 && auto.authors.length === 0) {
    const hint = 'Give it "approved: true", "labels" or "authors", or remove it.'
    yield {path: ['auto-add'], message: 'has no condition, and would add every pull request', hint}
  }
  if (labels.some(label => label.toLowerCase() === LABEL)) {
    const hint = 'Use another label: that one asks for a landing by itself.'
    yield {path: ['auto-add', 'labels'], message: `cannot name "${LABEL}"`, hint}
  }
  for (const label of [LABEL, ...labels]) {
    if (!list(policy['block-labels']).some(pattern => matchesLabel(pattern, label))) continue
    const message = `matches ${JSON.stringify(label)}, by which pull requests join the train`
    yield {path: ['block-labels'], message, hint: 'Take that out, or narrow the pattern.'}
  }
}
