/** Reads the event stream of `go test -json`. */
import {isFields, parseOrUndefined, text, type Fields} from '../json.js'
import {LIMITS} from '../limits.js'
import {skipIdleGoParents} from '../placeholders.js'
import {joinNames, outsideTests, UnreadableReportError, type Status, type TestCase} from '../report.js'

const ENDINGS = new Map<unknown, Status>([
  ['pass', 'passed'],
  ['bench', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped']
])
/** Before Go 1.24 a build failure is this plain line among the events. */
const PLAIN_FAILURE = /^FAIL\s+(\S+) \[(?:build|setup) failed\]/

interface Package {
  running: Map<string, {output: string; paused: boolean}>
  output: string
  failed: boolean
}

export function isGoEvents(text: string): boolean {
  return /^\{(?:"\w+": ?"[^"\n]*", ?){0,3}"Action": ?"(?:start|run|output|pass|fail|skip|build-\w+)"/m.test(text)
}

/** `go test -json`. A test that ran twice counts twice, since `-count=2` and a retry look alike. */
export function readGoEvents(lines: string[]): TestCase[] {
  const run = new Run()
  lines.forEach((line, index) => {
    const event = line.startsWith('{') ? parseOrUndefined(line) : undefined
    if (isFields(event)) return run.take(event)
    const unbuilt = PLAIN_FAILURE.exec(line)?.[1]
    if (unbuilt) return run.cases.push(outsideTests(unbuilt, line))
    // The compiler and the module downloader write plain lines to the same stream.
    const isCut = index === lines.length - 1 && line.trim() !== ''
    if (isCut || line.startsWith('{') || line.includes('"Action":')) {
      throw new UnreadableReportError(`Line ${index + 1} is not a whole event.`)
    }
  })
  const [unfinished] = run.open.keys()
  if (unfinished !== undefined)
    throw new UnreadableReportError(`The events are cut short: package "${unfinished}" never ends.`)
  return skipIdleGoParents(run.cases)
}

class Run {
  readonly cases: TestCase[] = []
  readonly open = new Map<string, Package>()
  private readonly buildOutput = new Map<string, string>()
  private readonly failedBuilds = new Set<string>()

  take(event: Fields): void {
    if (text(event.Action).startsWith('build-')) return this.takeBuild(event)
    if (event.Action === undefined) return
    const name = text(event.Package)
    const state = this.open.get(name) ?? {running: new Map(), output: '', failed: false}
    this.open.set(name, state)
    if (event.Test) this.takeTest(name, state, event)
    else if (ENDINGS.has(event.Action)) this.endPackage(name, state, event)
    else state.output = append(state.output, event)
  }

  private takeBuild(event: Fields): void {
    const path = text(event.ImportPath)
    const output = append(this.buildOutput.get(path) ?? '', event)
    this.buildOutput.set(path, output)
    if (event.Action !== 'build-fail') return
    this.failedBuilds.add(path)
    this.cases.push(outsideTests(path.split(' ')[0] ?? '', output))
  }

  private takeTest(name: string, state: Package, event: Fields): void {
    const test = text(event.Test)
    if (event.Action === 'run') state.running.set(test, {output: '', paused: false})
    const [progress, status] = [state.running.get(test), ENDINGS.get(event.Action)]
    if (status) {
      this.cases.push({id: joinNames([name, test], '.'), status, message: progress?.output})
      state.failed ||= status === 'failed'
      state.running.delete(test)
    } else if (progress) {
      progress.output = append(progress.output, event)
      if (event.Action === 'pause' || event.Action === 'cont') progress.paused = event.Action === 'pause'
    }
  }

  private endPackage(name: string, state: Package, event: Fields): void {
    this.open.delete(name)
    if (event.Action !== 'fail') return
    // A timeout or a crash leaves tests without a result. A paused test was not running, so it is not the cause.
    for (const [test, {output, paused}] of state.running) {
      this.cases.push({id: joinNames([name, test], '.'), status: paused ? 'skipped' : 'failed', message: output})
      state.failed ||= !paused
    }
    if (!state.failed && !this.failedBuilds.has(text(event.FailedBuild))) {
      this.cases.push(outsideTests(name, state.output))
    }
  }
}

function append(output: string, event: Fields): string {
  const more = text(event.Output)
  return output.length > LIMITS.messageChars || more.startsWith('=== ') ? output : output + more
}
