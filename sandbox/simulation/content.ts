import {listFiles} from '../core/git.js'
import type {GatePlan} from './plan.js'
import type {Site} from './site.js'

/** A test that fails, and the files that make it fail. */
export interface Failure {
  test: string
  files: string[]
}

/** The files that a gate reads, with their blobs: its own lane, and all that is in no lane. */
export function readBy({repo, plan}: Site, gate: GatePlan, commit: string): [path: string, oid: string][] {
  const {git} = repo.model
  const isInLane = (path: string, {folder}: GatePlan): boolean => folder !== undefined && path.startsWith(`${folder}/`)
  return [...listFiles(git, git.commit(commit).tree)]
    .filter(([path]) => !gate.folder || isInLane(path, gate) || !plan.gates.some(other => isInLane(path, other)))
    .map(([path, {oid}]) => [path, oid])
}

export function contentFor(site: Site, gate: GatePlan, commit: string): string {
  return `${gate.name} ${readBy(site, gate, commit).join()}`
}

/**
 * A file that starts with `bug` fails a test of its own, for which a file that starts with `relapse` shares the blame.
 * Files that start with `clash` pass alone, and fail together.
 */
export function failuresIn(site: Site, gate: GatePlan, commit: string): Failure[] {
  const texts = readBy(site, gate, commit).filter(([path]) => path.endsWith('.txt'))
  const starting = (word: string): string[] =>
    texts.filter(([, oid]) => site.repo.model.git.blob(oid).toString().startsWith(word)).map(([path]) => path)
  const relapses = site.people.changes
    .map(({file}) => file)
    .filter(file => site.repo.file(file, commit)?.startsWith('relapse'))
  const clashing = starting('clash')
  return [
    ...starting('bug').map(path => ({test: path, files: [path, ...relapses]})),
    ...(clashing.length > 1 ? [{test: 'clash', files: clashing}] : [])
  ]
}
