/**
 * Computes evidence keys: a hash of a gate's definition, plus the content that the gate reads. Prefixes with the same
 * key share their results.
 */
import {createHash} from 'node:crypto'
import {pathMatcher} from '../policy/patterns.js'
import type {Gate} from '../policy/policy.js'
import type {EvidenceKey} from './model.js'

export interface TreeFile {
  path: string
  mode: string
  oid: string
}

const digest = (text: string): string => createHash('sha256').update(text).digest('hex')

/**
 * The fields of a gate that do not change what a result means: when the gate runs, for how long a result is valid, and
 * which content it is keyed by. Every other field is hashed, so a forgotten field costs a run and never a false green.
 */
const EXCLUDED = new Set([
  'timeoutMs',
  'hasDefaultTimeout',
  'needs',
  'reuseMs',
  'reusePrRun',
  'byCommit',
  'paths',
  'pathsIgnore',
  'onlyPaths'
])

/**
 * Stored keys hash these fields by position, with this value for a field that the gate's kind lacks. Never edit the
 * list: that changes every key, and so discards every pending run and every green on an upgrade.
 */
const POSITIONAL = {
  name: null,
  workflow: null,
  command: null,
  inputs: {},
  jobs: [],
  maySkip: [],
  mayFail: [],
  artifacts: [],
  records: [],
  mustRun: [],
  passEnv: [],
  incompleteExitCodes: []
}

/** Any other field is appended by name, unless it is undefined. So give a new field no default, and old keys stay. */
function definitionOf(gate: Gate): string {
  const fields: Record<string, unknown> = {...gate}
  // The positions of `workflow` and `command` already tell these two kinds from any other.
  if (gate.kind in POSITIONAL) delete fields.kind
  const positional = Object.entries(POSITIONAL).map(([name, absent]) => fields[name] ?? absent)
  const named = Object.keys(fields)
    .filter(name => !(name in POSITIONAL) && !EXCLUDED.has(name) && fields[name] !== undefined)
    .sort()
    .map(name => [name, fields[name]])
  return digest(JSON.stringify([...positional, ...named])).slice(0, 16)
}

const readsSubset = (gate: Gate): boolean =>
  !gate.byCommit && (gate.paths.length + gate.pathsIgnore.length > 0 || gate.onlyPaths !== undefined)

/**
 * Returns a test of whether a gate reads a file. Every gate reads `.github/`. Otherwise a gate reads a file that it does
 * not ignore if it has no `paths`, if its `paths` match, or if no gate's `paths` do: such a file, a lock file for
 * example, may matter to all. A gate with `only-paths` reads just those, and takes no file from another gate.
 */
export function readerOf(gate: Gate, gates: readonly Gate[]): (path: string) => boolean {
  const claims = gates.filter(other => other.paths.length > 0).map(other => pathMatcher(other.paths, 'narrow'))
  const own = pathMatcher(gate.paths)
  const ignored = pathMatcher(gate.pathsIgnore, 'narrow')
  const isRead = gate.onlyPaths
    ? pathMatcher(gate.onlyPaths)
    : (path: string): boolean => gate.paths.length === 0 || own(path) || !claims.some(claim => claim(path))
  return path => path.startsWith('.github/') || (!ignored(path) && isRead(path))
}

/** The same paths come up in every prefix, and matching globs is slow. */
function memoized(test: (path: string) => boolean): (path: string) => boolean {
  const results = new Map<string, boolean>()
  return path => {
    const result = results.get(path) ?? test(path)
    results.set(path, result)
    return result
  }
}

export interface Fingerprinter {
  /** Whether `keysOf` must be given the files of the tree. */
  needsFiles: boolean
  keysOf(content: {commit: string; tree: string}, files: readonly TreeFile[]): Record<string, EvidenceKey>
}

/** Keys evidence by what each gate reads: the tree, some of its files, or with `reuse: false` the commit. */
export function fingerprinterFor(gates: readonly Gate[]): Fingerprinter {
  const perGate = gates.map(gate => ({gate, definition: definitionOf(gate), reads: memoized(readerOf(gate, gates))}))
  return {
    needsFiles: gates.some(readsSubset),
    keysOf: ({commit, tree}, files) =>
      Object.fromEntries(
        perGate.map(({gate, definition, reads}) => {
          if (!readsSubset(gate)) return [gate.name, `${definition}:${gate.byCommit ? commit : tree}`]
          const listing = files.filter(({path}) => reads(path)).map(({path, mode, oid}) => `${mode} ${oid} ${path}\0`)
          return [gate.name, `${definition}:${digest(listing.join(''))}`]
        })
      )
  }
}
