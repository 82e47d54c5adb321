/** The `build-train` action: its inputs and outputs, and the manual commands that need no tick. */
import {hasCode} from '../errors.js'
import {recordOnly} from '../github/changes/dispatch-inputs.js'
import {fetchPolicy} from '../github/config/files.js'
import {planManually} from '../github/dependencies/merge-plan.js'
import {HELP} from '../messages/comments.js'
import {buildTrain} from '../steps/build-train.js'
import {idleOutcome, type Outcome} from '../steps/tick.js'
import {idsOf, type Action} from './action.js'
import {keepingFindings} from './recovery.js'

export const buildTrainAction: Action = {
  name: 'build-train',
  prepare(inputs) {
    const manual = {prs: inputs.text('prs'), command: inputs.text('command')}
    const onlyRecords = inputs.flag('record-only')
    const help = /\bhelp$/i.test(manual.command) ? HELP : undefined
    // A plan only reads, so it neither takes the train nor records a request.
    if (/^(\/train\s+)?plan$/i.test(manual.command))
      return {trains: 'any', run: async session => ({...idleOutcome(), note: await planManually(session, manual.prs)})}
    const isGiven = manual.prs !== '' || manual.command !== ''
    return {
      trains: !onlyRecords ? 'due' : isGiven ? 'named' : 'any',
      manual: isGiven ? manual : undefined,
      async run(session, ports, {dryRun}) {
        const record = async (): Promise<void> =>
          recordOnly(ports.manual, await fetchPolicy(session.api, await ports.host.baseTip()), dryRun)
        if (onlyRecords) {
          await record()
          return {...idleOutcome(), note: help ?? 'The request is in order. The next tick acts on it.'}
        }
        try {
          const build = (): Promise<Outcome> => buildTrain(ports, {dryRun, mayFollowLand: true})
          return {...(await keepingFindings(ports.store, dryRun, build)), note: help}
        } catch (error) {
          // The tick that has the train knows nothing of this run's inputs.
          if (hasCode(error, 'busy') && session.manual) await record()
          throw error
        }
      }
    }
  },
  outputs: ({board, events}) => ({
    line: board.line.map(({id}) => id).join(','),
    started: events.filter(({type, outcome}) => type === 'started' && outcome !== 'borrowed').length,
    ejected: idsOf(events, 'ejected')
  })
}
