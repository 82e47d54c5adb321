/** Knows the settings and flags by which test runners load files that no test imports. */
import type {RunnerSettings} from './model.js'
import {recordOf, stringsIn} from './values.js'

export type Role = 'setups' | 'plugins' | 'mapped' | 'presets' | 'roots'

const KEYS: Record<Role, string> = {
  setups: 'setupFiles setupFilesAfterEnv globalSetup globalTeardown supportFile',
  plugins:
    'require import loader preload file transform testEnvironment environment resolver runner testRunner reporters ' +
    'snapshotSerializers snapshotResolver snapshotEnvironment testSequencer plugins presets execArgv nodeArguments node-option',
  mapped: 'moduleNameMapper alias',
  presets: 'preset extends projects workspace',
  roots: 'rootDir root'
}
const ROLES = new Map(Object.entries(KEYS).flatMap(([role, keys]) => keys.split(' ').map(key => [key, role as Role])))
const LOADING = 'require|import|(?:experimental-)?loader|preload|file|setup[\\w-]*|(?:test-)?global[\\w-]+|env'
const FLAG = new RegExp(`(?<![^\\s"'=])(cd|-c|--config|--root(?:Dir)?|-r|--(?:${LOADING}))[ =]+["']?([^\\s"';&]+)`, 'g')
/** The start of one of Node's flags in a list of them. Mocha writes it without dashes. */
const FLAG_NAME = new RegExp(`^(--)?(${LOADING})=`)
/** A key of `moduleNameMapper` that is plain text, perhaps with one group that takes the rest. */
const MAPPER_KEY = /^\^?((?:[\w@~#:/-]|\\\W)+)(?:(\(\.[*+]\))\$?|\$)$/

export const roleOf = (key: string): Role | undefined => ROLES.get(key)

export function note(settings: RunnerSettings, role: Role, values: readonly string[]): void {
  // Ordinary code has such keys too, and no tool's module has a space in its name.
  for (const value of values)
    if (role === 'setups' || !/\s/.test(value)) (settings[role] ??= []).push(value.replace(FLAG_NAME, ''))
}

/** Adds an alias, whose name is Jest's regular expression or Vite's prefix. Any more intricate is left out. */
export function noteAlias(settings: RunnerSettings, name: string, written: string): void {
  const target = written.replace(/^(<rootDir>\/?|\/)/, './')
  const add = (pattern: string, to: string): unknown => (settings.aliases ??= []).push([pattern, to])
  const [, text, group] = MAPPER_KEY.exec(name) ?? []
  if (text) add(text.replaceAll('\\', '') + (group ? '*' : ''), target.replaceAll('$1', '*'))
  else if (/^[\w@~#$][\w@:./-]*$/.test(name)) {
    add(name, target)
    add(name.replace(/\/?$/, '/*'), `${target}/*`)
  }
}

/** Adds the settings of a configuration that is data, such as JSON. */
export function noteData(settings: RunnerSettings, data: unknown): RunnerSettings {
  for (const [key, value] of Object.entries(Array.isArray(data) ? {...(data as unknown[])} : recordOf(data))) {
    const role = roleOf(key)
    if (role) note(settings, role, stringsIn(value))
    for (const [name, targets] of role === 'mapped' ? Object.entries(recordOf(value)) : [])
      for (const target of stringsIn(targets)) noteAlias(settings, name, target)
    noteData(settings, value)
  }
  return settings
}

/** Adds what the flags of a shell command load. */
export function noteCommand(settings: RunnerSettings, command: string): RunnerSettings {
  for (const [, flag = '', value = ''] of command.matchAll(FLAG))
    note(settings, /^(-c|--config)$/.test(flag) ? 'presets' : /^(cd|--root)/.test(flag) ? 'roots' : 'plugins', [value])
  return settings
}
