/** The shape of every comment: a mark and a headline, whether the author must act, what comes next, and then the details. */
import {paragraphs} from './text.js'

export const MARKS = {
  queued: '⏳',
  testing: '🔄',
  ready: '🟢',
  landed: '✅',
  failing: '⚠️',
  held: '⏸️',
  frozen: '❄️',
  blocked: '✋',
  ejected: '❌',
  left: '⏹️'
}

const CALLS = {
  nobody: 'Nothing for you to do.',
  /** The author may save time by looking, but need not. */
  reader: 'Nothing to do yet, but it is worth a look.',
  author: 'You need to act.',
  maintainer: 'A maintainer needs to act.'
}

export interface Notice {
  mark: keyof typeof MARKS
  headline: string
  actor: keyof typeof CALLS
  why: string
  next?: string
  body?: (string | false | undefined)[]
}

export const heading = (mark: Notice['mark'], headline: string): string => `### ${MARKS[mark]} Merge train: ${headline}`

export function notice({mark, headline, actor, why, next, body = []}: Notice): string {
  return paragraphs(heading(mark, headline), `**${CALLS[actor]}** ${why}`, next && `**Next:** ${next}`, ...body)
}

/** A section that is closed until it is clicked. `summary` is HTML, so it must hold no untrusted text. */
export function folded(summary: string, ...parts: (string | false | undefined)[]): string | false {
  const content = paragraphs(...parts)
  return content !== '' && `<details><summary>${summary}</summary>\n\n${content}\n\n</details>`
}

export function bullets(items: readonly (string | false | undefined)[]): string {
  return items.flatMap(item => (item ? `- ${item}` : [])).join('\n')
}
