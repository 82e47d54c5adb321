/** Connects an action to the runner: its inputs, log, outputs and summary. */
import * as core from '@actions/core'
import {perform, type Action} from '../actions/action.js'
import {connect} from '../github/connect.js'

/** Runs an action as a step of a job. */
export async function runAction(action: Action): Promise<void> {
  const {failed, outputs, summary} = await perform(action, {
    env: process.env,
    input: core.getInput,
    info: core.info,
    annotate: (level, line) => core[level](line),
    connect,
    repeat(act) {
      const timer = setInterval(() => void act(), 10_000)
      return () => clearInterval(timer)
    }
  })
  if (failed) process.exitCode = 1
  for (const [name, value] of Object.entries(outputs)) core.setOutput(name, value)
  if (process.env.GITHUB_STEP_SUMMARY) await core.summary.addRaw(summary).write()
}
