/** Knows the settings and flags by which test runners load files that no test imports. */
import type {RunnerSettings} from './model.js'
import {recordOf, stringsIn} from './values.js'

export type Role = 'setups' | 'plugins' | 'presets' | 'roots'

const KEYS: Record<Role, string> = {
  setups: 'setupFiles setupFilesAfterEnv globalSetup globalTeardown supportFile',
  plugins:
    'require import loader preload file transform testEnvironment environment resolver runner testRunner reporters ' +
    'snapshotSerializers snapshotResolver testSequencer moduleNameMapper alias plugins presets',
  presets: 'preset extends projects workspace',
  roots: 'rootDir root'
}
const ROLES = new Map(Object.entries(KEYS).flatMap(([role, keys]) => keys.split(' ').map(key => [key, role as Role])))
const FLAG =
  /(?<![^\s"'=])(-c|--config|-r|--(?:require|import|loader|preload|file|setupFiles\w*|global\w+))[ =]+["']?([^\s"']+)/g

export const roleOf = (key: string): Role | undefined => ROLES.get(key)

export function note(settings: RunnerSettings, role: Role, values: readonly string[]): void {
  // Ordinary code has such keys too, and no tool's module has a space in its name.
  for (const value of values) if (role === 'setups' || !/\s/.test(value)) (settings[role] ??= []).push(value)
}

/** Adds the settings of a configuration that is data, such as JSON. */
export function noteData(settings: RunnerSettings, data: unknown): RunnerSettings {
  for (const [key, value] of Object.entries(Array.isArray(data) ? {...(data as unknown[])} : recordOf(data))) {
    const role = roleOf(key)
    if (role) note(settings, role, stringsIn(value))
    noteData(settings, value)
  }
  return settings
}

/** Adds what the flags of a shell command load. */
export function noteCommand(settings: RunnerSettings, command: string): RunnerSettings {
  for (const [, flag, value = ''] of command.matchAll(FLAG))
    note(settings, flag === '-c' || flag === '--config' ? 'presets' : 'plugins', [value])
  return settings
}
