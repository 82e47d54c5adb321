/** Reads streams in the Test Anything Protocol (TAP). */
import {checkLimit, LIMITS} from '../limits.js'
import {asSkipped, isScriptPath, isTestFilePath} from '../placeholders.js'
import {
  isExecuted,
  isFailed,
  joinNames,
  outsideTests,
  StoppedEarlyError,
  UnreadableReportError,
  withUnlistedFailure
} from '../report.js'
import type {Status, TestCase} from '../report.js'

const POINT = /^(not )?ok(?=\s|$)\s*(\d+\b)?\s*(?:-(?:\s|$))?(.*)$/s
const DIRECTIVE = /(?:^|\s)#\s*(skip|todo|time=)/i
const BOOKKEEPING = /^(?:duration_ms|location|failureType):/
const SUBTEST_INDENT = 4

interface Point {
  name: string
  status: Status
  /** The comment above it, where tape names the test that an assertion belongs to. */
  heading: string
  /** node:test says whether a point is a `test` or a `suite`. */
  type?: string
  notes: string
  children: Point[]
  /** It has subtests or a plan for them, even one of none. */
  isParent: boolean
}

export function isTap(text: string): boolean {
  return /^(?:TAP version \d|1\.\.\d+[ \t]*(?:#|$)|ok (?:\d+(?:\s|$)|- )|not ok\b|Bail out!|# Subtest: )/m.test(text)
}

export function readTap(lines: string[]): TestCase[] {
  const stream = new Stream()
  for (const line of lines) stream.take(line)
  const points = stream.finish()
  // tape is recognised by the two spaces in its "# pass" line.
  const isTape = lines.some(line => /^# pass {2}\d+$/.test(line))
  if (lines.some(line => /^# suites \d+$/.test(line))) skipIdleFiles(points)
  const found = points.flatMap(point => casesOf(point, isTape ? point.heading : ''))
  if (stream.bailOut !== undefined) return [...found, outsideTests('', stream.bailOut)]
  if (stream.plans < Math.max(1, stream.versions))
    throw new UnreadableReportError('The TAP is cut short: it has no plan line.')
  const cases = withUnlistedFailure(found, stream.claimsFailure)
  if (stream.planned !== stream.seen) {
    const problem = `The TAP plans ${stream.planned} tests, but has ${stream.seen}.`
    // A plan at the end shows that the stream is whole. Its count may differ: Mocha's is wrong when a hook fails.
    if (!stream.endsWithPlan) throw new UnreadableReportError(problem)
    throw new StoppedEarlyError(problem, cases)
  }
  return cases
}

/**
 * Marks node:test's placeholders for files as skipped. One for a script of any name looks just like a test that is
 * named after that script, so such a name is taken for a placeholder only if the stream has no other kind.
 */
function skipIdleFiles(points: Point[]): void {
  const areAllScripts = points.every(({name, type, isParent}) => type === 'test' && !isParent && isScriptPath(name))
  for (const point of points) {
    if (point.status === 'passed' && !point.isParent && (areAllScripts || isTestFilePath(point.name)))
      point.status = 'skipped'
  }
}

class Stream {
  versions = 0
  plans = 0
  planned = 0
  seen = 0
  endsWithPlan = false
  claimsFailure = false
  bailOut: string | undefined
  /** The points at each depth that have no parent yet. */
  private readonly levels: Point[][] = [[]]
  private last: Point | undefined
  private heading = ''
  private yamlIndent: number | undefined
  /** The depth of the last plan of subtests, until the next point. */
  private subplanDepth: number | undefined

  take(line: string): void {
    const body = line.trim()
    if (body === '') return
    const indent = line.length - line.trimStart().length
    if (this.takeYaml(body, indent)) return
    const depth = indent / SUBTEST_INDENT
    const point = Number.isInteger(depth) ? POINT.exec(body) : null
    if (point) this.takePoint(point, depth)
    else if (/^Bail out!/i.test(body) && Number.isInteger(depth)) this.bailOut = body
    else if (body === '}' && Number.isInteger(depth)) this.closeBrace(depth)
    else if (indent === 0) this.takeTopLine(body)
    else if (/^1\.\.\d/.test(body)) this.subplanDepth = depth
    else if (!body.startsWith('# Subtest')) this.note(body)
  }

  finish(): Point[] {
    if (this.yamlIndent !== undefined)
      throw new UnreadableReportError('The TAP is cut short inside a block of details.')
    return this.levels.flat()
  }

  /** A block of details can quote anything, test points included, and Vitest does not indent what it quotes. */
  private takeYaml(body: string, indent: number): boolean {
    if (this.yamlIndent === undefined) {
      if (body !== '---' || indent === 0 || !this.last || this.last.notes !== '') return false
      this.yamlIndent = indent
      return true
    }
    const type = indent === this.yamlIndent ? /^type: '(\w+)'$/.exec(body)?.[1] : undefined
    if (body === '...' && indent === this.yamlIndent) this.yamlIndent = undefined
    else if (type && this.last) this.last.type = type
    else if (!BOOKKEEPING.test(body)) this.note(body)
    return true
  }

  private takePoint([, not, number, rest = '']: RegExpExecArray, depth: number): void {
    checkLimit('depth', depth, 'The depth of the subtests')
    const directive = DIRECTIVE.exec(rest)
    const word = directive?.[1]?.toLowerCase()
    const status = word === 'todo' ? 'skipped' : not ? 'failed' : word === 'skip' ? 'skipped' : 'passed'
    // Bats appends the time taken, and a brace opens subtests that follow their parent.
    const name = rest.slice(0, directive?.index).replace(/(?: in \d+ms| \{)$/, '')
    const children = this.levels.splice(depth + 1).flat()
    this.last = {
      name: name.replace(/\\([#\\])/g, '$1').trim() || `test ${number ?? this.seen + 1}`,
      status,
      heading: this.heading,
      notes: '',
      children,
      isParent: children.length > 0 || this.subplanDepth === depth + 1
    }
    this.subplanDepth = undefined
    ;(this.levels[depth] ??= []).push(this.last)
    if (depth > 0) return
    this.seen++
    this.endsWithPlan = false
  }

  private closeBrace(depth: number): void {
    const parent = this.levels[depth]?.at(-1)
    if (parent?.children.length === 0) parent.children = this.levels.splice(depth + 1).flat()
    this.subplanDepth = undefined
  }

  private takeTopLine(body: string): void {
    const plan = /^1\.\.(\d+)\s*(?:#|$)/.exec(body)
    if (plan) {
      this.plans++
      this.planned += Number(plan[1])
      this.endsWithPlan = this.seen > 0 && this.plans === 1
      this.last = undefined
    } else if (/^TAP version \d+$/.test(body)) this.versions++
    else if (/^# (?:fail|cancelled) +[1-9]\d*$/.test(body)) this.claimsFailure = true
    else if (body.startsWith('#') && !body.startsWith('# Subtest')) {
      this.heading = body.slice(1).trim()
      if (!this.last?.notes.includes('operator:')) this.note(this.heading)
    }
  }

  private note(line: string): void {
    if (this.last && this.last.notes.length < LIMITS.messageChars) this.last.notes += `${line}\n`
  }
}

function casesOf(point: Point, scope: string): TestCase[] {
  const id = joinNames([scope, point.name])
  const inner = point.children.flatMap(child => casesOf(child, id))
  const isGroup = point.type === 'suite' || (point.type !== 'test' && inner.length > 0)
  const own = {id, status: point.status, message: point.notes}
  if (!isGroup) return [...inner, point.isParent && !inner.some(isExecuted) ? asSkipped(own) : own]
  return point.status === 'failed' && !inner.some(isFailed) ? [...inner, outsideTests(id, point.notes)] : inner
}
