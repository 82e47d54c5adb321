/**
 * Loaded before an unmodified bundle. Its sleeps move the stand-in's clock instead of taking time, and it reports its
 * memory and CPU time.
 */
import {existsSync, readFileSync} from 'node:fs'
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

process.on('exit', () => {
  console.log(`peak memory: ${process.resourceUsage().maxRSS} kB`)
  if (!existsSync('/proc/self/stat')) return
  // User and system time, of this process and of its children, in hundredths of a second.
  const times = readFileSync('/proc/self/stat', 'utf8').replace(/.*\) /, '').split(' ').slice(11, 15)
  console.log(`CPU time: ${times.reduce((sum, time) => sum + Number(time), 0) / 100} s`)
})
