/** Parses the `Depends-On:` lines of a description, and puts pull requests in dependency order. */
import {createHash} from 'node:crypto'
import {proseLines, runOnParts, type ProseLine} from '../../text/markdown.js'

export const DEPENDENCIES_MAX = 20

/** A pull request anywhere on the host. */
export interface Ref {
  /** `owner/name`, in lower case. */
  repository: string
  number: number
}

export interface Declared {
  refs: Ref[]
  /** The values that could not be read as pull requests. */
  flaws: string[]
}

const CHECKBOX = /^\[[ x]\]\s+/i
const LABEL = /^(?:\[[ x]\]\s+)?[*_]{0,3}depends([- ])on[*_]{0,3}:[*_]{0,3}(.*)$/is
/** Values that mean "no dependency", such as a template's placeholder. */
const NOTHING = /^(|#|-+|none|nothing|n\/?a)\.?$/i
const SHORT = /^([\w.-]+\/[\w.-]+)?#([1-9]\d{0,8})$/
const ADDRESS = /^https?:\/\/(?:www\.)?([^/]+)\/([\w.-]+\/[\w.-]+)\/(?:pull|issues)\/([1-9]\d{0,8})(?:[/?#].*)?$/i

export const keyOf = ({repository, number}: Ref): string => `${repository}#${number}`

/** The bare number for a pull request in the train's own repository (`home`), and `owner/name#12` for any other. */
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
    .split(/[\s,;]+/)
    .map(word => word.replace(/^[`<(*_]{1,4}|[`>)*_.:]{1,4}$/g, ''))
    .filter(Boolean)
}

/**
 * Reads a description. A `Depends-On:` that cannot be parsed is reported as a flaw, because ignoring a typo would land
 * a change before its dependency. `Depends on:`, with a space, may be an ordinary sentence, so it is never a flaw.
 */
export function declaredIn(description: string, home: string, host: string): Declared {
  const refs = new Map<string, Ref>()
  const flaws: string[] = []
  const parts = /depends/i.test(description) ? [description, ...runOnParts(description)] : []
  const isRef = (word: string): boolean => parseRef(word, home, host) !== undefined
  const places = parts.map(proseLines).flatMap(lines => lines.map((line, index) => ({line, index, lines})))
  for (const {line, index, lines} of places) {
    const [, separator, rest = ''] = LABEL.exec(line.withAddresses.trim()) ?? LABEL.exec(line.text.trim()) ?? []
    if (!separator) continue
    const text = rest.trim() || valuesBelow(lines, index, isRef)
    const words = wordsOf(text)
    const found = words.flatMap(word => parseRef(word, home, host) ?? [])
    for (const ref of found) refs.set(keyOf(ref), ref)
    if (separator === ' ' || NOTHING.test(text)) continue
    const broken = words.find(word => /#\w|\/pull\//.test(word) && !isRef(word))
    if (broken ?? found.length === 0) flaws.push((broken ?? text).slice(0, 100))
  }
  if (refs.size > DEPENDENCIES_MAX) flaws.push(`more than ${DEPENDENCIES_MAX} pull requests`)
  return {refs: [...refs.values()].slice(0, DEPENDENCIES_MAX), flaws}
}

/**
 * The values of a bare `Depends-On:`, up to the next blank line: the items of a list right under it, and lines that
 * start with a pull request. Any other text that follows is not about it, as in a template that was left empty.
 */
function valuesBelow(lines: readonly ProseLine[], index: number, isRef: (word: string) => boolean): string {
  const values: string[] = []
  const isRightUnder = !lines[index + 1]?.startsBlock
  for (let at = index + 1, line = lines[at]; line; line = lines[++at]) {
    const value = line.withAddresses.trim().replace(CHECKBOX, '')
    if ((line.startsBlock && values.length > 0) || LABEL.test(value)) break
    if (!(line.isListItem && isRightUnder) && !isRef(wordsOf(value)[0] ?? '')) break
    values.push(value)
  }
  return values.join(' ')
}

/** Identifies a set of upstream pull requests at their heads. The hash is too long for anyone to forge a match. */
export function setIdOf(upstreams: readonly {ref: Ref; head: string}[]): string {
  const members = upstreams.map(({ref, head}) => `${keyOf(ref)}@${head}`).sort()
  return createHash('sha256').update(members.join(' ')).digest('hex').slice(0, 20)
}

/** The command that approves a set. It counts as a new request, so for a fork it must name the head again. */
export function goAheadFor(setId: string, {fork, head}: {fork: boolean; head: string}): string {
  return `/train add ${fork ? `${head} ` : ''}--set ${setId}`
}

/** Everything that `root` needs, dependencies first and `root` last, and any cycles among them. */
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
