/** The last text of the status comment, once the entry has landed or left the train. */
import type {TrainEvent} from '../state/schema.js'
import {testList} from './gates.js'
import {bullets, folded, heading, notice} from './layout.js'
import {reasonNotice} from './reasons/headlines.js'
import {describeExcused, describeFall} from './reports.js'
import {code, link, listOf, nameOf, paragraphs, shortSha} from './text.js'

function landedComment(event: TrainEvent, base: string): string {
  const {commit = '', flaky = [], fewerTests} = event
  const {runs = [], failures = [], passed = []} = event.story ?? {}
  // A failure on an earlier base is not on record as a flake, since the content has changed.
  const cleared = [...new Set(failures.flatMap(({cases}) => cases))].filter(id => !flaky.includes(id))
  return notice({
    mark: 'landed',
    headline: 'Landed',
    actor: fewerTests ? 'reader' : 'nobody',
    why: `It is on ${code(base)} as ${shortSha(commit)}.`,
    body: [
      fewerTests && describeFall(fewerTests, code),
      describeExcused(event, code),
      cleared.length > 0 && `Failed at first, and passed later with no change to this branch: ${testList(cleared, 5)}.`,
      passed.length > 0 && `It went ahead of ${listOf(passed.map(nameOf))}, which stepped aside after a failure.`,
      folded(
        'Test runs',
        bullets([
          ...runs.map(({gate, url}) => `${code(gate)} ${link('passed', url)}.`),
          ...failures.map(
            ({gate, url, cases}) => `Before that, ${code(gate)} ${link('failed', url)}: ${testList(cases)}.`
          )
        ])
      )
    ]
  })
}

export function finalComment(event: TrainEvent, base: string): string {
  return event.reason ? notice(reasonNotice(event.reason)) : landedComment(event, base)
}

/** For a request that a comment of its own has ended, so that the reason is not given twice. */
export const SEE_BELOW = paragraphs(heading('left', 'No longer in the train'), "The train's next comment says why.")
