/** Finds the output of the failed step in a job's log, and removes what GitHub's runner and the terminal added to it. */
import {stripAnsi} from '../text/ansi.js'
import {clip} from '../text/shorten.js'

/** The rest of a longer line is dropped, which bounds the cost of every pattern. */
const LINE_LENGTH_MAX = 500
const LINES_MAX = 100_000

/** The runner starts each of its blocks with a byte-order mark. Further lines of one message have no time. */
const TIME = /^\uFEFF?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z)(?: |$)/
const TAG = /^##\[(\w+)\]/
const STEP_START = /^##\[group\]Run /
/** A step's heading lists its script or inputs, and its environment. A group that a script opens has no such line. */
const STEP_SETTING = /^(?:shell: |with:$|env:$)/

export interface Line {
  text: string
  /** GitHub shows it as an error annotation. */
  isError: boolean
}

interface RawLine {
  text: string
  time?: string
}

const linesOf = (text: string): string[] => text.split(/\r\n?|\n/).slice(-LINES_MAX)

const visible = (line: string): string => clip(stripAnsi(clip(line, 4 * LINE_LENGTH_MAX)), LINE_LENGTH_MAX).trimEnd()

function parseLine(line: string): RawLine {
  const [prefix = '', time] = TIME.exec(line) ?? []
  return {text: visible(line.slice(prefix.length)), time}
}

export function plainOutput(output: string): Line[] {
  return linesOf(output).map(line => ({text: visible(line), isError: false}))
}

/** Each step's output, without its heading. */
function splitSteps(lines: readonly RawLine[]): RawLine[][] {
  const steps: RawLine[][] = []
  let step: RawLine[] = []
  let groupAt: number | undefined
  const endStep = (length: number): void => {
    steps.push(step.slice(0, length))
    step = []
  }
  for (const line of lines) {
    if (line.text === 'Post job cleanup.') endStep(step.length)
    else if (line.text === '##[endgroup]' && groupAt !== undefined) {
      const inside = step.slice(groupAt + 1)
      if (inside.length === 0 || inside.some(({text}) => STEP_SETTING.test(text))) endStep(groupAt)
    } else step.push(line)
    if (STEP_START.test(line.text)) groupAt = step.length - 1
    else if (step.length === 0 || line.text === '##[endgroup]') groupAt = undefined
  }
  return [...steps, step]
}

/**
 * The failed step is the first that logs an error after `stepStartMs`. An earlier one had `continue-on-error`, and a
 * later one runs after a failure.
 */
export function failedStepOutput(log: string, stepStartMs = -Infinity): Line[] {
  const fails = ({text, time}: RawLine): boolean =>
    text.startsWith('##[error]') && Date.parse(time ?? '') >= stepStartMs
  const output = splitSteps(linesOf(log).map(parseLine)).find(step => step.some(fails)) ?? []
  return output.flatMap(({text}) => {
    const [prefix = '', tag] = TAG.exec(text) ?? []
    return tag === 'debug' || tag === 'endgroup' ? [] : {text: text.slice(prefix.length), isError: tag === 'error'}
  })
}
