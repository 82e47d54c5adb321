import type {Ports} from '../ports.js'
import {GitHubChanges} from './changes/changes.js'
import {Configs} from './config/files.js'
import {Desk} from './pulls/writer.js'
import {GitHubGates} from './gates/gates.js'
import {GitHubHost} from './host.js'
import {Intake} from './changes/comment-commands.js'
import {GitHubLander} from './lander.js'
import {Manual} from './changes/dispatch-inputs.js'
import {GitHubLinks} from './dependencies/stacks.js'
import {GitHubNotifier} from './notifier/notifier.js'
import {People} from './pulls/authority.js'
import {Pulls} from './pulls/reader.js'
import {Requests} from './changes/candidates.js'
import type {Session} from './session.js'
import {GitHubStore} from './store/store.js'

/** The ports for one step. They keep what they read, so each step needs its own. */
export function createGitHubPorts(session: Session): Ports & {manual: Manual} {
  const configs = new Configs(session)
  const pulls = new Pulls(session)
  const people = new People(session.api)
  const desk = new Desk(session, pulls)
  const requests = new Requests(session, pulls, people)
  const manual = new Manual(session, pulls, people, desk)
  const intake = new Intake(session, {pulls, people, requests, desk, manual})
  return {
    clock: session.api,
    log: session.log,
    repo: session.repo,
    host: new GitHubHost(session, configs, pulls, manual),
    store: new GitHubStore(session),
    changes: new GitHubChanges(session, pulls, requests, intake),
    gates: new GitHubGates(session, configs, pulls),
    lander: new GitHubLander(session, pulls, desk),
    notifier: new GitHubNotifier(session, pulls, requests, desk),
    links: new GitHubLinks(session, pulls, desk),
    manual
  }
}
