/** Puts the GitHub ports together. */
import type {Ports} from '../ports.js'
import {DueTrains} from './bases/due-trains.js'
import {OtherBases} from './bases/other-bases.js'
import {AutoAdder} from './changes/auto-add.js'
import {Backlog} from './changes/backlog.js'
import {Requests} from './changes/candidates.js'
import {GitHubChanges} from './changes/changes.js'
import {CommentCommands} from './changes/comment-commands.js'
import {DispatchInputs} from './changes/dispatch-inputs.js'
import {Labels} from './changes/labels.js'
import {Configs} from './config/files.js'
import {GitHubStacks} from './dependencies/stacks.js'
import {GitHubGates} from './gates/gates.js'
import {GitHubHost} from './host.js'
import {GitHubLander} from './lander.js'
import {GitHubNotifier} from './notifier/notifier.js'
import {Authorizer} from './pulls/authority.js'
import {Parents} from './pulls/parents.js'
import {PullReader} from './pulls/reader.js'
import {PullWriter} from './pulls/writer.js'
import {MergeRules} from './rules/merge-rules.js'
import type {Session} from './session.js'
import {emptyCache} from './store/cache.js'
import {emptyContinuity} from './store/continuity.js'
import {ArtifactImportCache} from './store/import-cache.js'
import {SavedReports} from './store/saved-reports.js'
import {GitHubStore} from './store/store.js'

export interface GitHubPorts extends Ports {
  store: GitHubStore
  notifier: GitHubNotifier
  manual: DispatchInputs
  dueTrains: DueTrains
}

/** The ports for one step. They keep what they read, so each step needs its own. */
export function createGitHubPorts(session: Session): GitHubPorts {
  const cache = emptyCache()
  const continuity = emptyContinuity()
  const reports = new SavedReports(session, cache)
  const configs = new Configs(session)
  const pulls = new PullReader(session, continuity, cache)
  const parents = new Parents(session, pulls)
  const authorizer = new Authorizer(session.api)
  const writer = new PullWriter(session, pulls)
  const rules = new MergeRules(session, pulls, configs, cache, continuity)
  const requests = new Requests(session, pulls, authorizer, cache, rules)
  const labels = new Labels(session.api, pulls, requests, writer)
  const backlog = new Backlog(session, pulls, requests, cache)
  const manual = new DispatchInputs(session, pulls, parents, authorizer, writer)
  const autoAdder = new AutoAdder(session, {pulls, requests, labels, authorizer, writer, continuity})
  const otherBases = new OtherBases(session, {pulls, parents, requests, labels, writer, continuity})
  const commands = new CommentCommands(session, {pulls, parents, authorizer, labels, writer, otherBases})
  return {
    clock: session.api,
    log: session.log,
    repo: session.repo,
    host: new GitHubHost(session, configs, pulls, manual, cache, continuity, rules),
    store: new GitHubStore(session, cache, continuity, reports),
    changes: new GitHubChanges(session, {
      pulls,
      parents,
      requests,
      labels,
      backlog,
      commands,
      manual,
      autoAdder,
      otherBases,
      writer,
      cache
    }),
    gates: new GitHubGates(session, configs, pulls, continuity, {cache, reports}),
    lander: new GitHubLander(session, pulls, parents, writer),
    notifier: new GitHubNotifier(session, pulls, requests, writer, labels, backlog),
    stacks: new GitHubStacks(session, pulls, writer, cache),
    importCache: new ArtifactImportCache(session, cache),
    manual,
    dueTrains: new DueTrains(session, pulls, parents)
  }
}
