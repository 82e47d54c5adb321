/** What a description says that its change depends on, and what follows from that. */
import {createHash} from 'node:crypto'

export const DEPENDENCIES_MAX = 20

/** A pull request anywhere on the host. */
export interface Ref {
  /** `owner/name`, in lower case. */
  repository: string
  number: number
}

export interface Declared {
  refs: Ref[]
  /** What stands where a pull request should. */
  flaws: string[]
}

const LINE = /^\s{0,3}(?:(?:[-*+]|\d+\.)\s+(?:\[[ x]\]\s+)?)?[*_]{0,2}depends([- ])on[*_]{0,2}:[*_]{0,2}(.*)$/i
/** What a template leaves, or a person writes in it. */
const NOTHING = /^(|#|-+|none|nothing|n\/?a)\.?$/i
const SHORT = /^([\w.-]+\/[\w.-]+)?#([1-9]\d{0,8})$/
const ADDRESS = /^https?:\/\/(?:www\.)?([^/]+)\/([\w.-]+\/[\w.-]+)\/(?:pull|issues)\/([1-9]\d{0,8})(?:[/?#].*)?$/i

export const keyOf = ({repository, number}: Ref): string => `${repository}#${number}`

/** As an id of the train if it is at home, and in full otherwise. */
export const idOf = (ref: Ref, home: string): string => (ref.repository === home ? String(ref.number) : keyOf(ref))

/** Reads `#12`, `owner/repo#12` or a pull request's address. An address on another host is no pull request. */
export function parseRef(word: string, home: string, host?: string): Ref | undefined {
  const short = SHORT.exec(word)
  if (short) return {repository: (short[1] ?? home).toLowerCase(), number: Number(short[2])}
  const [, at, repository = '', number] = ADDRESS.exec(word) ?? []
  const isHere = at !== undefined && (host === undefined || at.toLowerCase() === host.toLowerCase())
  return isHere ? {repository: repository.toLowerCase(), number: Number(number)} : undefined
}

function wordsOf(text: string): string[] {
  return text
    .replace(/\[[^[\]]*\]\(([^()\s]*)\)/g, ' $1 ')
    .split(/[\s,;]+/)
    .map(word => word.replace(/^[`<(*]{1,4}|[`>)*.:]{1,4}$/g, ''))
    .filter(Boolean)
}

/**
 * `lines` are those that a reader sees as prose. A `Depends-On:` that cannot be read is a flaw and never passed over,
 * or a slip of the pen would land a change ahead of what it needs. `Depends on:` may also be just a sentence.
 */
export function declaredIn(lines: readonly string[], home: string, host: string): Declared {
  const refs = new Map<string, Ref>()
  const flaws: string[] = []
  for (const [index, line] of lines.entries()) {
    const [, joint, rest = ''] = LINE.exec(line) ?? []
    if (!joint) continue
    const text = rest.trim() || listAfter(lines, index)
    const words = wordsOf(text)
    const found = words.flatMap(word => parseRef(word, home, host) ?? [])
    for (const ref of found) refs.set(keyOf(ref), ref)
    if (joint !== '-' || NOTHING.test(text)) continue
    const broken = words.find(word => /#\w|\/pull\//.test(word) && !parseRef(word, home, host))
    if (broken ?? found.length === 0) flaws.push((broken ?? text).slice(0, 100))
  }
  if (refs.size > DEPENDENCIES_MAX) flaws.push(`more than ${DEPENDENCIES_MAX} pull requests`)
  return {refs: [...refs.values()].slice(0, DEPENDENCIES_MAX), flaws}
}

/** The items of a list right under a bare `Depends-On:`. */
function listAfter(lines: readonly string[], index: number): string {
  const items: string[] = []
  for (let at = index + 1; /^\s*[-*+] /.test(lines[at] ?? ''); at++) items.push(lines[at]?.trim().slice(2) ?? '')
  return items.join(' ')
}

/** Names a set of upstream pull requests at their heads. It is long enough that no other head can be made to fit. */
export function setIdOf(upstreams: readonly {ref: Ref; head: string}[]): string {
  const members = upstreams.map(({ref, head}) => `${keyOf(ref)}@${head}`).sort()
  return createHash('sha256').update(members.join(' ')).digest('hex').slice(0, 20)
}

/** The go-ahead is a new request, so for a fork it must name the head again. */
export function goAheadFor(setId: string, {fork, head}: {fork: boolean; head: string}): string {
  return `/train add ${fork ? `${head} ` : ''}--set ${setId}`
}

/** Everything that `root` needs, dependencies first and `root` last, with the cycles that stand in the way. */
export function mergeOrder(
  needs: ReadonlyMap<string, readonly string[]>,
  root: string
): {order: string[]; cycles: string[][]} {
  const order: string[] = []
  const cycles: string[][] = []
  const visit = (key: string, path: string[]): void => {
    if (path.includes(key)) cycles.push([...path.slice(path.indexOf(key)), key])
    if (path.includes(key) || order.includes(key)) return
    for (const next of needs.get(key) ?? []) visit(next, [...path, key])
    order.push(key)
  }
  visit(root, [])
  return {order, cycles}
}
