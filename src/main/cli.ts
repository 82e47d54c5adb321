/** Runs the command line. */
import {runCli} from '../cli/program.js'

await runCli(process.argv.slice(2))
