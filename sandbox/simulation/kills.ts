import {Command} from 'commander'
import {startSandbox} from '../sandbox.js'
import {playWithKill, type Killed} from './kill-scenario.js'
import {commandLine, wholeNumber} from './options.js'

const {from, every} = commandLine<{from: number; every: number}>(
  new Command('simulate:kills')
    .description(
      'Plays one scenario through the bundles again and again, and kills an action at another write each time.'
    )
    .option('--from <number>', 'the first write to kill at', wholeNumber(1), 1)
    .option('--every <count>', 'kill only at every so-manyth write', wholeNumber(1), 1)
)

async function play(killAt: number): Promise<Killed> {
  const github = await startSandbox()
  try {
    const killed = await playWithKill(github, (job, name, inputs) => job.action(name, {inputs}), killAt)
    const what =
      killAt === 0 ? `no kill, ${killed.writes.length} writes` : `write ${killAt}, ${killed.writes[killAt - 1]}`
    console.log([`${killed.problems.length === 0 ? 'ok    ' : 'FAILED'} ${what}`, ...killed.problems].join('\n       '))
    if (killed.problems.length > 0) process.exitCode = 1
    return killed
  } finally {
    await github.close()
  }
}

const {writes} = await play(0)
for (let killAt = from; killAt <= writes.length; killAt += every) await play(killAt)
