/** Plays rows one after another, each on a fresh base, and prints their findings as they come. */
import {print} from '../../src/cli/output.js'
import {describeFinding, isBad, type Finding} from './findings.js'
import {Observer, RowEnded} from './observer.js'
import {timingRows} from './rows/timing.js'
import {tokenRows} from './rows/token.js'
import {trainRows} from './rows/train.js'
import {describeError, type Scratch} from './scratch.js'
import {NEEDS, Stage, type Extras, type Row} from './stage.js'

const LINKS_MAX = 5

/** The plain questions go first, since their answers explain a train that fails. */
export const ROWS: Row[] = [...tokenRows, ...timingRows, ...trainRows]

export interface PlayOptions extends Extras {
  settleMs: number
  signal: AbortSignal
}

async function playRow(scratch: Scratch, row: Row, options: PlayOptions): Promise<Finding[]> {
  const findings: Finding[] = []
  const see = new Observer(scratch, options.settleMs, options.signal, finding => {
    findings.push(finding)
    print(describeFinding(finding))
  })
  if (row.needs && !options[row.needs]) {
    see.skip('The row', NEEDS[row.needs])
    return findings
  }
  const stage = new Stage(scratch, options, see)
  try {
    await stage.setUp(row.setup)
    await row.play(stage, see)
  } catch (error) {
    if (options.signal.aborted) return findings
    if (!(error instanceof RowEnded)) see.report({result: 'FAILED', what: 'The row', seen: describeError(error)})
  }
  const runs = findings.some(isBad) ? await stage.runs().catch(() => []) : []
  for (const run of runs.filter(({conclusion}) => conclusion !== 'skipped').slice(-LINKS_MAX))
    print(`  see      ${run.html_url} (${run.path.split('/').at(-1)}, ${run.conclusion ?? run.status})`)
  for (const seen of await scratch.reset()) see.report({result: 'FAILED', what: 'Undoing the row', seen})
  return findings
}

export async function playRows(
  scratch: Scratch,
  rows: readonly Row[],
  options: PlayOptions
): Promise<Map<string, Finding[]>> {
  const played = new Map<string, Finding[]>()
  for (const row of rows) {
    if (options.signal.aborted) break
    print(`\n${row.name}: ${row.title}`)
    played.set(row.name, await playRow(scratch, row, options))
  }
  return played
}
