/** The wording of each reason for which `cut` refuses its arguments. */
import type {Problem} from '../errors.js'
import {plainQuote} from '../messages/events.js'
import {listOf, shortSha} from '../messages/text.js'

export interface Source {
  commit: string
  subject: string
}

export const labelOf = ({commit, subject}: Source): string => `${shortSha(commit)} (${plainQuote(subject)})`

const quoted = (text: string): string => JSON.stringify(text)

export const REFUSALS = {
  shallow: (): Problem => ({
    code: 'history-shallow',
    message: 'This clone is shallow, so it cannot show what is on the base.',
    hint: 'Run "git fetch --unshallow", or check out with "fetch-depth: 0".'
  }),
  noDefaultBranch: (): Problem => ({
    code: 'base-missing',
    message: 'origin has no default branch.',
    hint: 'Name the base with --base.'
  }),
  badName: (branch: string): Problem => ({
    code: 'branch-invalid',
    message: `${quoted(branch)} cannot be the name of a branch.`,
    hint: 'Give a short name, such as release/1.4.'
  }),
  nameClash: (branch: string, other: string): Problem => ({
    code: 'branch-invalid',
    message: `${branch} cannot exist beside the branch ${other}, since one name is a folder of the other.`,
    hint: 'Choose another name.'
  }),
  isBase: (branch: string): Problem => ({
    code: 'branch-invalid',
    message: `${branch} is the base itself.`,
    hint: 'Name the release branch.'
  }),
  exists: (branch: string, tip: string): Problem => ({
    code: 'branch-exists',
    message: `${branch} exists on origin, at ${shortSha(tip)}.`,
    hint: 'Add --append to extend it, or choose another name.'
  }),
  absent: (branch: string): Problem => ({
    code: 'branch-missing',
    message: `There is no branch ${branch} on origin to extend.`,
    hint: 'Check the name, or leave out --append to create it.'
  }),
  noStart: (): Problem => ({code: 'usage', message: 'A new branch needs a start.', hint: 'Name one with --from.'}),
  noPicks: (): Problem => ({code: 'usage', message: 'There is nothing to append.', hint: 'Name commits with --pick.'}),
  unknown: (flag: string, revision: string): Problem => ({
    code: 'commit-unknown',
    message: `${flag} ${quoted(revision)} does not name one commit.`,
    hint: 'Give the id of a commit of the base. If a short id is ambiguous, give more of it.'
  }),
  startOffBase: (start: Source, base: string): Problem => ({
    code: 'start-not-on-base',
    message: `The start ${labelOf(start)} is not on ${base} at origin.`,
    hint: `Start from a commit in "git log origin/${base}".`
  }),
  startOffBranch: (start: Source, branch: string): Problem => ({
    code: 'start-not-on-branch',
    message: `${branch} does not descend from ${labelOf(start)}.`,
    hint: 'With --append, --from is the commit that the branch was cut from, or its tip. It can be left out.'
  }),
  pickOffBase: (pick: Source, base: string): Problem => ({
    code: 'pick-not-on-base',
    message: `${labelOf(pick)} is not on ${base} at origin.`,
    hint: 'Land it first. If it was squashed or rebased, pick the commit that landed.'
  }),
  repeated: (pick: Source): Problem => ({
    code: 'pick-repeated',
    message: `${labelOf(pick)} is picked more than once.`,
    hint: 'Name it once.'
  }),
  merge: (pick: Source): Problem => ({
    code: 'pick-is-merge',
    message: `${labelOf(pick)} is a merge.`,
    hint: `Pick the commits that it brought in: "git rev-list --reverse --no-merges ${shortSha(pick.commit)}^-".`
  }),
  present: (pick: Source, how: string): Problem => ({
    code: 'pick-present',
    message: `${labelOf(pick)} is already present: ${how}.`,
    hint: 'Leave it out.'
  }),
  conflict: (pick: Source, files: string[], lacking: Source[]): Problem => ({
    code: 'pick-conflict',
    message: `${labelOf(pick)} conflicts ${files.length > 0 ? `in ${listOf(files.map(plainQuote))}` : 'with the branch'}.`,
    hint:
      lacking.length > 0
        ? `It may need these before it, which change the same files: ${listOf(lacking.map(labelOf), 5)}.`
        : 'Backport it by hand, with "git cherry-pick -x".'
  })
}
