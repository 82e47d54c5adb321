/** Computes the next version and the changelog section of a stamp. */
import type {Bump, Stamp} from '../../policy/policy.js'
import {patternOf} from './fields.js'

const BUMPS: Bump[] = ['major', 'minor', 'patch']
const ANY_DATE = String.raw`\d{4}-\d\d-\d\d`

type Version = [major: number, minor: number, patch: number]

/** What a section's heading can hold. The date is written as `2026-03-01`. */
export interface Release {
  version: string
  date: string
}

export function parseVersion(text: string | undefined): Version | undefined {
  return text !== undefined && /^\d+\.\d+\.\d{1,9}$/.test(text) ? (text.split('.').map(Number) as Version) : undefined
}

/** Whether a version has more than numbers, as do `2.0.0-rc.1`, `2.0.0b1`, `1.0-SNAPSHOT` and `2.0.0+build`. */
export function isPreRelease(value: string): boolean {
  return /^\d+\.\d+(?:\.\d+\D|\.?[^\d.])/.test(value)
}

/** Every file in the fragments folder is a fragment, except a README and dot files such as `.gitkeep`. */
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
 * Always a direct successor of `previous`, so that versions have no gap and no duplicate. The bump is the largest that
 * a fragment's name asks for, or that the pull request made by editing the version (`written`).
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

/** The offset of the first version heading, or -1. */
export function newestSectionIn(changelog: string, heading: string): number {
  const start = patternOf(`${heading.slice(0, heading.indexOf('{version}'))}{version}`)
  return changelog.search(new RegExp(`^${start.source.replaceAll(String.raw`\{date\}`, ANY_DATE)}`, 'm'))
}

/** Puts a version's section above the newest one, or else at the end. It only inserts, with the file's line ends. */
export function addChangelogSection(
  changelog: string,
  {heading}: NonNullable<Stamp['changelog']>,
  {version, date}: Release,
  fragments: readonly string[]
): string {
  const texts = fragments.map(text => text.replace(/\r\n?/g, '\n').trim()).filter(Boolean)
  if (texts.length === 0) return changelog
  const lineEnd = changelog.includes('\r\n') ? '\r\n' : '\n'
  const isList = texts.every(text => /^[-*+] /.test(text))
  const section = `${heading.replace('{version}', version).replaceAll('{date}', date)}\n\n${texts.join(isList ? '\n' : '\n\n')}\n`
  const at = newestSectionIn(changelog, heading)
  const lines = (text: string): string => text.replaceAll('\n', lineEnd)
  if (at >= 0) return changelog.slice(0, at) + lines(`${section}\n`) + changelog.slice(at)
  const lineEndsAtEnd = changelog.slice(changelog.trimEnd().length).split('\n').length - 1
  const gap = changelog.trim() ? '\n'.repeat(Math.max(0, 2 - lineEndsAtEnd)) : ''
  return changelog + lines(gap + section)
}
