/** Recognises a report's format from its content, and tells damaged reports from files that are not reports. */
import {stripAnsi} from '../text/ansi.js'
import {isBunLog, readBunLog} from './formats/bun.js'
import {readCtrf} from './formats/ctrf.js'
import {isGoEvents, readGoEvents} from './formats/go.js'
import {readJest} from './formats/jest.js'
import {readJunit} from './formats/junit.js'
import {readList} from './formats/list.js'
import {readMocha} from './formats/mocha.js'
import {readNunit} from './formats/nunit.js'
import {readPlaywright} from './formats/playwright.js'
import {readPytest} from './formats/pytest.js'
import {readRspec} from './formats/rspec.js'
import {isTap, readTap} from './formats/tap.js'
import {readTrx} from './formats/trx.js'
import {readXunit} from './formats/xunit.js'
import {describeJsonError, fields, parseOrUndefined, type Fields} from './json.js'
import {checkNodes, linesOf} from './limits.js'
import {NotAReportError, UnreadableReportError, type TestCase} from './report.js'
import {parseXml, refuseEntities, rootName, type Element} from './xml.js'

export interface Reader {
  format: string
  read: () => TestCase[]
}

const XML_ROOTS = new Map<string, [format: string, read: (root: Element) => TestCase[]]>([
  ['testsuites', ['junit', readJunit]],
  ['testsuite', ['junit', readJunit]],
  ['testrun', ['trx', readTrx]],
  ['test-run', ['nunit3', readNunit]],
  ['assemblies', ['xunit-net', readXunit]]
])

/** The first format that matches is used. Several have a `tests` key, so the plain list comes last. */
const JSON_FORMATS: [format: string, fits: (json: Fields) => boolean, read: (json: Fields) => TestCase[]][] = [
  ['ctrf', json => json.reportFormat === 'CTRF' || 'tests' in fields(json.results), readCtrf],
  ['jest-json', json => 'testResults' in json, readJest],
  ['playwright-json', json => 'suites' in json && 'config' in json, readPlaywright],
  ['mocha-json', json => 'stats' in json && ('passes' in json || 'failures' in json), readMocha],
  ['pytest-json', json => 'exitcode' in json && 'summary' in json, readPytest],
  ['rspec-json', json => 'examples' in json && ('summary' in json || 'summary_line' in json), readRspec],
  ['list', json => 'tests' in json, readList]
]

/** Signs of test results, in a supported format or not. A file that has one is never silently ignored. */
const XML_RESULTS = /<(?:\w+:)?(?:test-?(?:suites?|case|run|results)|UnitTestResult|assemblies)[\s/>]/i
const XML_FAILURES = /\sfail(?:ures|ed)=["'][1-9]|<failures>[1-9]/
const JSON_RESULTS = /"(?:numTotalTests|numFailedTestSuites|assertionResults|fullTitle|nodeid|reportFormat)"\s*:/
const VERDICT_FIELD = /"(?:status|outcome|result|event|Action)"\s*:\s*"(?:pass|fail)(?:ed)?"/i
const JSON_OPENING =
  /^\{\s*"(?:stats|config|tests|results|created|version|numTotalTestSuites|numFailedTestSuites)"\s*:/m
const XML_OPENING = /^<(?:\?xml|testsuites?)[\s>]/m
const LINE_OPENINGS = ['TAP version 1', '1..1', 'ok 1', 'not ok', 'bun test v', '# Subtest:']

const REPORT_NAME = /\.(?:xml|trx|json|jsonl|ndjson|tap)$/i
const NEVER_REPORT_NAME = /\.(?:html?|css|js|map|svg|png|jpe?g|gif|webm|mp4|md|gitkeep|gitignore|lock)$/i
const UNSUPPORTED = 'It holds test results, but in no supported format. Write JUnit XML, or narrow the globs.'

/** Chooses a reader by content. The name only decides whether an unrecognised file may be ignored. */
export function detect(file: string, whole: string): Reader {
  const text = whole.trimStart()
  if (text === '')
    throw NEVER_REPORT_NAME.test(file) ? new NotAReportError('It is empty.') : new UnreadableReportError('It is empty.')
  if (isXml(text)) return detectXml(text)
  const looksLikeJson = /^(?:\{\s*(?:["}]|$)|\[\s*(?:[[{"\]]|$))/.test(text)
  const json = looksLikeJson || REPORT_NAME.test(file) ? parseJson(text) : undefined
  if (isGoEvents(text) && !jsonReader(json)) return {format: 'go-test-json', read: () => readGoEvents(linesOf(text))}
  if (json !== undefined) return jsonReader(json) ?? refuseJson(file, text)
  const reader = afterOutput(text) ?? (text.startsWith('{') && JSON_OPENING.test(text) ? undefined : lineReader(whole))
  if (reader) return reader
  if (!looksLikeJson) return refuseText(file, text)
  const rows = linesOf(text).filter(line => line.trim() !== '')
  const isLog = rows.length > 1 && !JSON_OPENING.test(text) && rows.every(row => parseOrUndefined(row) !== undefined)
  if (isLog) return refuseJson(file, text)
  throw new UnreadableReportError(
    `The JSON is cut short, damaged, or mixed with other output. ${describeJsonError(text)}`
  )
}

/** Throws if a file's first bytes show that it is not a report. Of an oversized file, only those are read. */
export function refuseByOpening(file: string, text: string): void {
  const opening = text.slice(0, 512)
  if (/^\s*<(?:!doctype html|html)[\s>]/i.test(opening)) notAReport(file, 'an HTML page')
  const hasMagic = /^(?:.PNG\r\n|GIF8[79]a|%PDF-|PK\p{Cc}{2})/u.test(opening)
  // Tests print NUL too, and a crash can leave a file full of it.
  const hasNul = opening.includes('\0') && /^\0{0,7}[^\0<{]/.test(opening.trimStart()) && !lineReader(opening)
  if (hasMagic || hasNul) notAReport(file, 'a binary file')
}

function notAReport(file: string, what: string): never {
  // If the file is named like a report, it is more likely a damaged one, and must not be ignored.
  const Refusal = REPORT_NAME.test(file) ? UnreadableReportError : NotAReportError
  throw new Refusal(`It is ${what}, not a test report.`)
}

function isXml(text: string): boolean {
  if (!text.startsWith('<')) return false
  if (/^<(?:[?!]|[\w:-]*$)/.test(text)) return true
  const root = rootName(text)
  // A test may have printed some markup before a report in another format began.
  return (
    root !== undefined && (XML_ROOTS.has(root) || !(lineReader(text) || JSON_RESULTS.test(text) || isGoEvents(text)))
  )
}

function detectXml(text: string): Reader {
  const root = rootName(text)
  if (root === undefined) throw new UnreadableReportError('The XML is cut short or damaged before its first element.')
  // xUnit.net's own runners wrap their assemblies; Maven uses the bare name for something else.
  const isBareAssembly = root === 'assembly' && /<assembly\s[^>]*test-framework=/.test(text)
  const known = XML_ROOTS.get(isBareAssembly ? 'assemblies' : root)
  if (!known) {
    if (root !== 'html' && (XML_RESULTS.test(text) || XML_FAILURES.test(text)))
      throw new UnreadableReportError(UNSUPPORTED)
    throw new NotAReportError(`It is XML with the root <${root}>, not a test report.`)
  }
  const [format, read] = known
  refuseEntities(text)
  return {format, read: () => read(parseXml(text))}
}

function parseJson(text: string): unknown {
  checkNodes(text, '{[', 'brackets')
  return parseOrUndefined(text)
}

function jsonReader(json: unknown): Reader | undefined {
  const found = JSON_FORMATS.find(([, fits]) => fits(fields(json)))
  return found && {format: found[0], read: () => found[2](fields(json))}
}

function lineReader(coloured: string): Reader | undefined {
  const text = stripAnsi(coloured)
  if (isBunLog(text)) return {format: 'bun-log', read: () => readBunLog(linesOf(text))}
  if (isTap(text)) return {format: 'tap', read: () => readTap(linesOf(text))}
  return undefined
}

/** A report sent to standard output follows whatever npm and the tests printed there. */
function afterOutput(text: string): Reader | undefined {
  const [json, xml] = [text.search(JSON_OPENING), text.search(XML_OPENING)]
  const start = json > 0 && (xml < 0 || json < xml) ? json : xml
  if (start <= 0 || json === 0) return undefined
  const [before, rest] = [text.slice(0, start), text.slice(start)]
  if (showsResults(before) || lineReader(before)) return undefined
  if (start === json) return jsonReader(parseJson(rest))
  return XML_ROOTS.has(rootName(rest) ?? '') ? detectXml(rest) : undefined
}

function showsResults(text: string): boolean {
  return XML_RESULTS.test(text) || JSON_RESULTS.test(text) || /"tests"\s*:\s*\[/.test(text)
}

function refuseJson(file: string, text: string): never {
  // Playwright leaves this note of its last run beside its reports.
  const isRunNote = /(?:^|[\\/])\.last-run\.json$/.test(file)
  if (!isRunNote && (JSON_RESULTS.test(text) || VERDICT_FIELD.test(text))) throw new UnreadableReportError(UNSUPPORTED)
  throw new NotAReportError('It is JSON, but not a test report.')
}

function refuseText(file: string, text: string): never {
  if (NEVER_REPORT_NAME.test(file)) throw new NotAReportError('It is not a test report.')
  if (showsResults(text) || JSON_OPENING.test(text)) {
    throw new UnreadableReportError('It holds test results that are cut short or mixed with other output.')
  }
  if (text.startsWith('\0') || LINE_OPENINGS.some(opening => opening.startsWith(text.trimEnd())))
    throw new UnreadableReportError('It is cut short or damaged.')
  return notAReport(file, 'plain text')
}
