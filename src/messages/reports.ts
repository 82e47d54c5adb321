/** The wording for what test reports showed: excused failures, and changes to the policy that may help. */
import type {Hint, TestFall} from '../train/model.js'
import type {Quote} from './reasons.js'
import {listOf} from './text.js'

const HINTS: Record<Hint['code'], (detail: string, say: Quote) => string> = {
  'unmarked-retries': (test, say) =>
    `${test} fails and then passes in one report. If the test runner retries failed tests, set ${say('retries-in-report: true')} on the gate.`,
  'untied-artifact': (artifact, say) =>
    `The artifact ${artifact} counts, since it cannot be tied to one job. If a ${say('may-fail')} job uploads it, put that job's name and no other in the artifact's name, or narrow ${say('artifacts')} to leave it out.`,
  'may-fail-artifact': (artifact, say) =>
    `The artifact ${artifact} does not count, since a ${say('may-fail')} job uploaded it. Make ${say('artifacts')} and ${say('must-run')} name only what other jobs run, or take that job out of ${say('may-fail')}. If no other job has reports, remove ${say('artifacts')} and ${say('records')}.`,
  'optional-artifact': (pattern, say) =>
    `Each pattern in ${say('artifacts')} must hold an executed test. If ${pattern} need not, as when its job is under ${say('may-skip')} or ${say('may-fail')}, remove it, or use one pattern that also matches a job that always runs tests.`,
  timeout: (gate, say) =>
    `A run was stopped at the gate's ${say('timeout')}, which counts queueing too. If it needs longer, raise ${say('timeout')} for ${gate} in the policy.`,
  'default-timeout': (gate, say) =>
    `A run was stopped because it ran for unusually long. If it needs that long, set ${say('timeout')} for ${gate} in the policy.`,
  'check-skipped': (check, say) =>
    `${check} was skipped, which the pull requests' own checks do not show to be usual. Remove the condition that skips it, or list it under ${say('may-skip')}.`,
  'ci-silent': (check, say) =>
    `No CI reported ${check}. Check the names under ${say('checks')}, and that the CI builds ${say('train-prefix/**')} branches or drafts.`,
  'wait-limit': (gate, say) =>
    `A run was stopped after it had waited for six hours. Check the runners and environments that its jobs ask for, or set a longer ${say('timeout')} for ${gate} in the policy.`
}

export function describeHint({code, detail}: Hint, quote: Quote): string {
  return HINTS[code](quote(detail), quote)
}

export function describeFall({gate, from, to}: TestFall, quote: Quote): string {
  return `With it, ${quote(gate)} executed far fewer tests: ${to}, down from ${from}. If that was not meant, look for a focused test, a skip or a changed filter.`
}

/** A sentence for each kind of failure that did not count. Empty if there was none. */
export function describeExcused(
  {flaky = [], quarantined = []}: {flaky?: readonly string[]; quarantined?: readonly string[]},
  quote: Quote
): string {
  const list = (ids: readonly string[]): string =>
    listOf(
      ids.map(id => quote(id)),
      5
    )
  return [
    quarantined.length > 0 && `Failed in quarantine, which does not count: ${list(quarantined)}.`,
    flaky.length > 0 && `Flaky, and passed on a retry: ${list(flaky)}.`
  ]
    .filter(Boolean)
    .join(' ')
}
