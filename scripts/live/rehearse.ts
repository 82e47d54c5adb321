/** `npm run live:rehearse [-- --only ROWS]`: every row of the live run, on the stand-in. */
import {once} from 'node:events'
import {startSandbox} from '../../sandbox/index.js'
import {createScratch, SCRATCH, spawnLive} from './rehearsal.js'

const github = await startSandbox()
createScratch(github)
// The stand-in sends nothing to a webhook.
const extras = ['--app', '--webhook', github.url, '--settle', '4']
const child = spawnLive(github, [SCRATCH, '--confirm', SCRATCH, ...extras, ...process.argv.slice(2)], {
  LIVE_SECOND_TOKEN: github.userToken('reviewer')
})
child.stdout.pipe(process.stdout)
child.stderr.pipe(process.stderr)
// The child needs the stand-in until it has cleaned up.
for (const name of ['SIGINT', 'SIGTERM'] as const) process.on(name, () => child.kill(name))
await once(child, 'close')
process.exitCode = child.exitCode ?? 1
await github.close()
