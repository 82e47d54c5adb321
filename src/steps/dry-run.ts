import type {Ports} from '../ports.js'

const nothing = (): Promise<undefined> => Promise.resolve(undefined)

function overriding<T extends object>(port: T, writes: Partial<T>): T {
  return new Proxy(port, {
    get: (target, name): unknown => {
      const member: unknown = Reflect.get(writes, name) ?? Reflect.get(target, name)
      return typeof member === 'function' ? member.bind(target) : member
    }
  })
}

/** The ports for a dry run: they read as usual, and every write succeeds without happening. */
export function dryRunPorts(ports: Ports): Ports {
  return {
    ...ports,
    host: overriding(ports.host, {dispatchAfterLand: nothing, requestTick: () => Promise.resolve(false)}),
    store: overriding(ports.store, {claim: nothing, save: nothing, release: nothing}),
    gates: overriding(ports.gates, {
      start: attempts => Promise.resolve(attempts.map(() => ({kind: 'started'}))),
      retry: ({run}) => Promise.resolve(run),
      cancel: nothing,
      prune: nothing
    }),
    lander: overriding(ports.lander, {
      land: (_entries, prefix) => Promise.resolve({kind: 'merged', commit: prefix.commit}),
      retract: nothing,
      finish: nothing
    }),
    notifier: overriding(ports.notifier, {remove: nothing, freeze: nothing, publish: () => Promise.resolve(true)})
  }
}
