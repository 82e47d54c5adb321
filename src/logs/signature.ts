/** Hashes the errors in a step's output, so that like failures get one signature whenever and wherever they ran. */
import {createHash} from 'node:crypto'
import {maskVarying} from './masks.js'
import type {Line} from './step-output.js'

const SIGNATURE_LENGTH = 16

/** Lines that say only that something failed. They would make all failures of a tool look alike. */
const GENERIC = [
  /^Process completed with exit code|^The (?:operation was canceled|process '.*' failed with exit code)/,
  /^(?:error:? )?(?:could not compile|aborting due to|test (?:run )?failed|Command failed|script ".*" exited)/i,
  /^npm (?:error|ERR!) (?:code (?:\d|ELIFECYCLE)|path|command|workspace|location|Lifecycle|A complete log)/,
  /^ ?ERROR +run failed|^\[ERROR\](?:$| ->| \[Help| To see| Re-run| For more| After correcting| {3}mvn )/,
  /^\[warn\] Code style issues|^g?make(?:\[\d+\])?: (?:\*\*\* \[|Target )|^ ?ELIFECYCLE/
]

/** A compiler's or a linter's finding in a file. */
const FINDING = [
  // gcc, clang, javac, tsc, C#: `a.c:1:2: error: …`, `a.ts(1,2): error TS1: …`, `a.ts:1:2 - error TS1: …`
  /^\s*\S+\.\w{1,8}(?::\d+(?::\d+)?(?::| -)|\(\d+,\d+\):) (?:fatal )?error\b/,
  // Go, flake8: `a.go:1:2: …`
  /^\S+\.\w{1,8}:\d+:\d+: (?!warning|note|info)/i,
  // Maven: `[ERROR] A.java:[1,2] …`, and the symbol that it lacks
  /^\[ERROR\] (?:\S+\.\w{1,8}:\[\d| {2}symbol: )/,
  // Prettier
  /^\[warn\] \S+$/
]
/** ESLint puts the file on a line above its findings. */
const FINDING_UNDER_FILE = /^ +\d+:\d+ +error /
const FILE = /^\S+\.\w{1,8}$/
/** rustc and Ruff put the file on the line below. */
const FILE_UNDER_FINDING = /^ *--> \S+:\d+:\d+$/

/** An exception, or a tool's own error. */
const ERROR =
  /^(?:Uncaught )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: |^(?:error|fatal|panic|E)(?:\[\w+\])?: |^npm (?:error|ERR!) |^\[ERROR\] /i

/** For any other tool: a line near the end that speaks of trouble, points into a file, or opens a diff. */
const TROUBLE = [
  /error\b|\bfail(?:ed|ure|s)?\b|\b(?:cannot|could not|not found|no such|undefined|denied|missing|invalid|unexpected)\b/i,
  /^\s*(?:[✖✘✗×] |(?:\d+:\d+ +)[✖✘✗×] )|^\S+\.\w{1,8}:\d|^diff --git |^Diff in |\^-* ?\^? ?[A-Z]+\d+ /
]
const LAST_LINES = 60
/** A line with no other words than these only counts failures. */
const COUNTING =
  /\b(?:errors?|warnings?|problems?|fail(?:ed|ures?|s|ing)?|pass(?:ed|ing)?|skipped|total|found|tests?|specs?|files?|build|result|in|of|and|with|m?s)\b/gi
const onlyCounts = (text: string): boolean => !/\p{L}{2}/u.test(text.replace(/\d/g, ' ').replace(COUNTING, ''))

const ABSOLUTE_FOLDERS = /(?<![\w.:/\\-])(?:file:\/\/|[A-Za-z]:)?[\\/](?:[^\s\\/'"()]+[\\/])+/g
/** tsc writes it in one way with colours, and in another without. */
const TSC_POSITION = /\(\d+,\d+\):|:\d+:\d+ -/
const HEX = /\b(?=[a-f]*\d)[0-9a-f]{7,}\b/g
const DAY_OR_MONTH = /\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b/g
/** With its unit. A number within a word, as in the code `TS2322`, stays. */
const NUMBER = /\b\d[\d.,:]*(?: ?(?:[nµum]?s|[mh]|[kKMG]i?B)\b)?/g

/** Line numbers go too, since a change ahead in the line moves them. */
function normalize(text: string): string {
  return maskVarying(text)
    .replace(ABSOLUTE_FOLDERS, '')
    .replace(TSC_POSITION, ':0')
    .replace(HEX, '0')
    .replace(DAY_OR_MONTH, '0')
    .replace(NUMBER, '0')
    .replace(/\s+/g, ' ')
    .trim()
}

function findings(lines: readonly string[]): string[] {
  let file = ''
  return lines.flatMap((line, at) => {
    if (FILE.test(line)) file = line.slice(-100).replace(/^.*[\\/]/, '')
    if (FINDING_UNDER_FILE.test(line)) return `${file} ${line}`
    const above = lines[at - 1] ?? ''
    if (FILE_UNDER_FINDING.test(line)) return /^(?:warning|note|help)/.test(above) ? [] : `${line} ${above}`
    return FINDING.some(pattern => pattern.test(line)) ? line : []
  })
}

/**
 * Takes the most telling kind of line that there is: findings in files, errors, GitHub's annotations, or last any
 * sign of trouble. Their order and their number do not count. Undefined if there is none.
 */
export function signatureOf(output: readonly Line[]): string | undefined {
  const lines = output.filter(({text}) => !GENERIC.some(pattern => pattern.test(text)))
  const texts = lines.map(({text}) => text)
  const kinds = [
    findings(texts),
    texts.filter(text => ERROR.test(text)),
    lines.flatMap(({text, isError}) => (isError && text ? text : [])),
    texts.slice(-LAST_LINES).filter(text => TROUBLE.some(pattern => pattern.test(text)) && !onlyCounts(text))
  ]
  const telling = kinds.find(kind => kind.length > 0)
  if (!telling) return undefined
  const distinct = [...new Set([...new Set(telling)].map(normalize))].sort()
  return createHash('sha256').update(distinct.join('\n')).digest('hex').slice(0, SIGNATURE_LENGTH)
}
