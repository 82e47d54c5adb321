import {policyByApi} from '../github/configs.js'
import {recordOnly} from '../github/manual.js'
import {createGitHubPorts} from '../github/ports.js'
import {HELP} from '../messages/comments.js'
import {buildTrain} from '../steps/build-train.js'
import {idleOutcome} from '../steps/tick.js'
import {idsOf, type Action} from './action.js'

export const buildTrainAction: Action = {
  name: 'build-train',
  prepare(inputs) {
    const manual = {prs: inputs.text('prs'), command: inputs.text('command')}
    const onlyRecords = inputs.flag('record-only')
    const help = /\bhelp$/i.test(manual.command) ? HELP : undefined
    return {
      manual: manual.prs || manual.command ? manual : undefined,
      async run(session, dryRun) {
        const ports = createGitHubPorts(session)
        if (!onlyRecords) return {...(await buildTrain(ports, {dryRun})), note: help}
        await recordOnly(ports.manual, await policyByApi(session.api, await ports.host.baseTip()), dryRun)
        return {...idleOutcome(), note: help ?? 'The request is in order. The next tick acts on it.'}
      }
    }
  },
  outputs: ({board, events}) => ({
    line: board.line.map(({id}) => id).join(','),
    started: events.filter(({type, outcome}) => type === 'started' && outcome !== 'borrowed').length,
    ejected: idsOf(events, 'ejected')
  })
}
