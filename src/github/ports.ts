import type {Ports} from '../ports.js'
import {GitHubChanges} from './changes/changes.js'
import {Configs} from './config/files.js'
import {PullWriter} from './pulls/writer.js'
import {GitHubGates} from './gates/gates.js'
import {GitHubHost} from './host.js'
import {CommentCommands} from './changes/comment-commands.js'
import {GitHubLander} from './lander.js'
import {DispatchInputs} from './changes/dispatch-inputs.js'
import {GitHubStacks} from './dependencies/stacks.js'
import {GitHubNotifier} from './notifier/notifier.js'
import {Authorizer} from './pulls/authority.js'
import {PullReader} from './pulls/reader.js'
import {Requests} from './changes/candidates.js'
import type {Session} from './session.js'
import {GitHubStore} from './store/store.js'

/** The ports for one step. They keep what they read, so each step needs its own. */
export function createGitHubPorts(session: Session): Ports & {manual: DispatchInputs} {
  const configs = new Configs(session)
  const pulls = new PullReader(session)
  const authorizer = new Authorizer(session.api)
  const writer = new PullWriter(session, pulls)
  const requests = new Requests(session, pulls, authorizer)
  const manual = new DispatchInputs(session, pulls, authorizer, writer)
  const intake = new CommentCommands(session, {pulls, authorizer, requests, writer, manual})
  return {
    clock: session.api,
    log: session.log,
    repo: session.repo,
    host: new GitHubHost(session, configs, pulls, manual),
    store: new GitHubStore(session),
    changes: new GitHubChanges(session, pulls, requests, intake),
    gates: new GitHubGates(session, configs, pulls),
    lander: new GitHubLander(session, pulls, writer),
    notifier: new GitHubNotifier(session, pulls, requests, writer),
    stacks: new GitHubStacks(session, pulls, writer),
    manual
  }
}
