import {interpolate, valueOf} from './expressions.js'
import type {GroupMember, Json, Repo} from './model.js'
import type {Concurrency} from './workflow-file.js'

/**
 * Puts a run or a job in its group, whose first member is the one running. Returns a function that starts the
 * contest and one that leaves, so that the caller holds the second before anything can be cancelled.
 */
export function groupPlace(
  repo: Repo,
  concurrency: Concurrency,
  contexts: Json,
  member: GroupMember
): {enter: () => void; leave: () => void} {
  const options = typeof concurrency === 'string' ? {group: concurrency} : concurrency
  const name = interpolate(options.group, contexts).toLowerCase()
  const members = repo.groups.get(name) ?? []
  repo.groups.set(name, members)
  return {
    enter() {
      const [running, ...pending] = members
      members.push(member)
      if (!running) return member.admit()
      if (options.queue !== 'max') for (const other of pending) other.cancel()
      else if (pending.length >= 100) member.cancel()
      if (valueOf(options['cancel-in-progress'], contexts) === true) running.cancel()
    },
    leave() {
      const index = members.indexOf(member)
      if (index >= 0) members.splice(index, 1)
      if (index === 0) members[0]?.admit()
    }
  }
}
