/**
 * Loaded before an unmodified bundle. Its sleeps move the stand-in's clock instead of taking time, and it reports its
 * memory.
 */
import {syncBuiltinESMExports} from 'node:module'
import timers from 'node:timers/promises'

const realNow = Date.now
let skippedMs = 0

Date.now = () => realNow() + skippedMs
timers.setTimeout = async ms => {
  skippedMs += ms
  await globalThis.fetch(`${process.env.BENCH_CLOCK_URL}/${ms}`, {headers: {connection: 'close'}})
}
syncBuiltinESMExports()

process.on('exit', () => console.log(`peak memory: ${process.resourceUsage().maxRSS} kB`))
