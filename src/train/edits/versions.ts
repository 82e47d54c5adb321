import type {Bump, Stamp} from '../../policy/policy.js'
import {patternOf} from './fields.js'

const BUMPS: Bump[] = ['major', 'minor', 'patch']

type Version = [major: number, minor: number, patch: number]

export function parseVersion(text: string | undefined): Version | undefined {
  return text !== undefined && /^\d+\.\d+\.\d+$/.test(text) ? (text.split('.').map(Number) as Version) : undefined
}

/** A file in the folder of fragments that is one, as opposed to what keeps the folder in git or explains it. */
export function isFragment(path: string): boolean {
  return !/(^|\/)(\.[^/]*|readme(\.[^/]*)?)$/i.test(path)
}

function bumpNamedBy(fragment: string): Bump | undefined {
  const words = (fragment.split('/').at(-1) ?? '').toLowerCase().split('.')
  return BUMPS.find(bump => words.slice(1).includes(bump))
}

function bumpBetween(from: Version, to: Version | undefined): Bump | undefined {
  const place = from.findIndex((number, index) => number !== to?.[index])
  return (to?.[place] ?? -1) > (from[place] ?? 0) && place < 2 ? BUMPS[place] : undefined
}

/**
 * The version after `previous`: always its direct successor, so that versions have no gap and no duplicate. The step is
 * the largest that a fragment's name asks for, or that the change has made by hand.
 */
export function nextVersion(
  previous: Version,
  change: {fragments: readonly string[]; written?: Version},
  fallback: Bump
): string {
  const asked = [...change.fragments.map(bumpNamedBy), bumpBetween(previous, change.written)]
  const place = BUMPS.indexOf(BUMPS.find(bump => asked.includes(bump)) ?? fallback)
  return previous.map((number, index) => (index < place ? number : index === place ? number + 1 : 0)).join('.')
}

/** Where the first line starts that is a version's heading, or -1. */
export function newestSectionIn(changelog: string, heading: string): number {
  const start = patternOf(`${heading.slice(0, heading.indexOf('{version}'))}{version}`)
  return changelog.search(new RegExp(`^${start.source}`, 'm'))
}

/** Puts a version's section above the newest one, or else at the end. The file's line ends are kept. */
export function addChangelogSection(
  changelog: string,
  {heading}: NonNullable<Stamp['changelog']>,
  version: string,
  fragments: readonly string[]
): string {
  const texts = fragments.map(text => text.replace(/\r\n?/g, '\n').trim()).filter(Boolean)
  if (texts.length === 0) return changelog
  const lineEnd = changelog.includes('\r\n') ? '\r\n' : '\n'
  const isList = texts.every(text => /^[-*+] /.test(text))
  const section = `${heading.replace('{version}', version)}\n\n${texts.join(isList ? '\n' : '\n\n')}\n`
  const at = newestSectionIn(changelog, heading)
  const lines = (text: string): string => text.replaceAll('\n', lineEnd)
  if (at >= 0) return changelog.slice(0, at) + lines(`${section}\n`) + changelog.slice(at)
  return changelog.trimEnd() + lines(changelog.trim() ? `\n\n${section}` : section)
}
