/** Explains a reason code: why an entry waits or has left, and what to do next. The folder `reasons` has the wording. */
import type {Reason} from '../train/model.js'
import {EJECTIONS, TRAIN_HOLDS} from './reasons/outcomes.js'
import type {Wording} from './reasons/parts.js'
import {VOID_REQUESTS} from './reasons/requests.js'
import {WAITS} from './reasons/waits.js'
import {listOf, nameOf, shortSha, type Naming} from './text.js'

/** Escapes untrusted text for its destination, such as Markdown or a log. */
export type Quote = (text: string) => string

export interface Explanation {
  why: string
  next: string
}

const WORDING: Wording = {...VOID_REQUESTS, ...WAITS, ...TRAIN_HOLDS, ...EJECTIONS}

/** A merge of the base is dropped when commits are replayed, so under the rebase method it resolves nothing. */
export function howToUpdate({needsRebase}: Reason): string {
  return needsRebase
    ? 'Rebase it onto the base (its commits land one by one, so a merge would not help)'
    : 'Merge the base into it or rebase it'
}

/** Says why, and what to do next. With the entry's `head`, a command that must name that commit is spelled out. */
export function explain(reason: Reason, quote: Quote, naming: Naming = nameOf, head = 'SHA'): Explanation {
  const {code, detail, ids = [], files = [], commands = [], commit = ''} = reason
  const names = ids.map(id => (naming(id) === id ? quote(id) : naming(id)))
  const shown = (code === 'tree-mismatch' || code === 'base-rewritten') && detail ? shortSha(detail) : detail
  const [why, next] = WORDING[code]({
    detail: shown ? quote(shown.replace(/\.$/, '')) : '',
    key: detail ?? '',
    ids: listOf(names),
    chain: names.join(' → '),
    files: listOf(files.map(file => quote(file))),
    commit: shortSha(commit),
    say: quote,
    add: quote('/train add'),
    addHead: quote(`/train add ${head}`),
    commands: commands.map(command => quote(command)).join(', then '),
    update: howToUpdate(reason)
  })
  return {why, next}
}
