/**
 * The ports for a dry run: they read as usual, and every write succeeds without happening. Each method is listed, and
 * nothing is spread, so a new one does not compile until someone has decided what it does in a dry run.
 */
import type {Changes, Gates, Host, ImportCache, Lander, Notifier, Ports, Repo, Stacks, Store} from '../ports.js'

const nothing = (): Promise<undefined> => Promise.resolve(undefined)

function dryHost(host: Host): Required<Host> {
  return {
    base: host.base,
    baseTip: () => host.baseTip(),
    policyAt: commit => host.policyAt(commit),
    check: (baseCommit, state) => host.check(baseCommit, state),
    checkChange: async (commit, policy, context) =>
      (await host.checkChange?.(commit, policy, context)) ?? {underTest: [], afterLanding: []},
    throttle: () => host.throttle(),
    isForOtherBase: async (workflow, baseCommit) => (await host.isForOtherBase?.(workflow, baseCommit)) ?? false,
    dispatchAfterLand: nothing,
    requestTick: () => Promise.resolve(false)
  }
}

/** Building commits changes only the train's private clone. */
function dryRepo(repo: Repo): Required<Repo> {
  return {
    fetch: commits => repo.fetch(commits),
    commit: id => repo.commit(id),
    firstParents: (tip, stop) => repo.firstParents(tip, stop),
    graph: (base, heads) => repo.graph(base, heads),
    readFile: (commit, path) => repo.readFile(commit, path),
    files: tree => repo.files(tree),
    changedFiles: (from, to, folder) => repo.changedFiles(from, to, folder),
    diff: (from, to) => repo.diff(from, to),
    readBlobs: (oids, bytesMax) => repo.readBlobs(oids, bytesMax),
    prepare: (base, heads, options) => repo.prepare(base, heads, options),
    combine: (onto, entry, method) => repo.combine(onto, entry, method),
    commitTree: (tree, parents, details) => repo.commitTree(tree, parents, details),
    amend: (commit, edits, parents) => repo.amend(commit, edits, parents)
  }
}

function dryStore(store: Store): Required<Store> {
  return {
    peek: () => store.peek(),
    open: () => store.open(),
    isReleased: () => store.isReleased(),
    claim: nothing,
    save: nothing,
    release: nothing
  }
}

function dryChanges(changes: Changes): Required<Changes> {
  return {
    hasRequests: checkpoint => changes.hasRequests(checkpoint),
    read: context => changes.preview(context),
    preview: context => changes.preview(context),
    confirm: (entries, context) => changes.confirm(entries, context),
    pollActivity: context => changes.pollActivity(context),
    processCommands: ({state}) => Promise.resolve({cursor: state.checkpoint.cursor, unfreeze: false, hasMore: false})
  }
}

function dryGates(gates: Gates): Required<Gates> {
  return {
    serialGates: context => gates.serialGates(context),
    checkQuota: async context => (await gates.checkQuota?.(context)) ?? [],
    refFor: (attempt, context) => gates.refFor(attempt, context),
    canRetry: (failed, context) => gates.canRetry(failed, context),
    reusePullRun: (gate, prefix, context) => gates.reusePullRun(gate, prefix, context),
    poll: (attempts, context) => gates.poll(attempts, context),
    findRerun: async failed => gates.findRerun?.(failed),
    pause: maxMs => gates.pause(maxMs),
    start: attempts => Promise.resolve(attempts.map(() => ({kind: 'started'}))),
    retry: ({run}) => Promise.resolve(run),
    cancel: nothing,
    prune: nothing
  }
}

function dryLander(lander: Lander): Required<Lander> {
  return {
    mode: policy => lander.mode(policy),
    mergedAs: change => lander.mergedAs(change),
    land: (_entries, prefix) => Promise.resolve({kind: 'merged', commit: prefix.commit}),
    findUnmergeable: () => Promise.resolve([]),
    retract: nothing,
    finish: nothing
  }
}

function dryNotifier(notifier: Notifier): Required<Notifier> {
  return {
    isLifted: handle => notifier.isLifted(handle),
    remove: nothing,
    freeze: nothing,
    reportPartialSpan: nothing,
    publish: () => Promise.resolve({delivered: []})
  }
}

function dryStacks(stacks: Stacks): Required<Stacks> {
  return {
    pushBlocker: entry => stacks.pushBlocker(entry),
    mergesLate: change => stacks.mergesLate(change),
    formerHeads: head => stacks.formerHeads(head),
    upstreamContains: (repository, commit, ancestor) => stacks.upstreamContains(repository, commit, ancestor),
    moveHead: () => Promise.resolve({kind: 'moved'}),
    followHead: nothing
  }
}

function dryImportCache(cache: ImportCache): Required<ImportCache> {
  return {read: part => cache.read(part), write: nothing}
}

export function dryRunPorts(ports: Ports): Record<keyof Ports, unknown> & Ports {
  return {
    clock: ports.clock,
    log: ports.log,
    host: dryHost(ports.host),
    repo: dryRepo(ports.repo),
    store: dryStore(ports.store),
    changes: dryChanges(ports.changes),
    gates: dryGates(ports.gates),
    lander: dryLander(ports.lander),
    notifier: dryNotifier(ports.notifier),
    stacks: ports.stacks && dryStacks(ports.stacks),
    importCache: ports.importCache && dryImportCache(ports.importCache)
  }
}
