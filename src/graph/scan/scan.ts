/** Parses one blob, as the kind of file that it is. Loading this module loads all the parsers. */
import {parse as parseToml} from 'smol-toml'
import {messageOf} from '../../errors.js'
import {decodeText} from '../../text/codec.js'
import * as manifests from './manifests.js'
import type {Kind, Scans, Script} from './model.js'
import {noteData} from './runner-settings.js'
import {scanScript} from './script.js'
import {compact} from './values.js'

const settingsOf = (data: unknown): Script => compact({runner: noteData({}, data)})

const SCANNERS: {[K in Kind]: (text: string) => Scans[K]} = {
  js: text => scanScript(text, 'js'),
  ts: text => scanScript(text, 'ts'),
  tsx: text => scanScript(text, 'tsx'),
  dts: text => scanScript(text, 'dts'),
  json: text => settingsOf(manifests.parseJsonc(text)),
  yaml: text => settingsOf(manifests.parseYaml(text)),
  toml: text => settingsOf(parseToml(text)),
  style: text => (/@(import|use|forward|require|value)\b|\bcomposes\b|url\(/.test(text) ? {hasIncludes: true} : {}),
  package: manifests.scanPackageJson,
  pnpm: manifests.scanPnpmWorkspace,
  lock: manifests.scanLockFile,
  tsconfig: manifests.scanTsconfig,
  cargo: manifests.scanCargoToml,
  goMod: manifests.scanGoMod,
  go: manifests.scanGo,
  link: target => ({target})
}

/** Never throws. A parser that runs out of stack has not parsed the file, and that is the answer. */
export function scan<K extends Kind>(kind: K, content: Uint8Array): Scans[K] {
  try {
    // The copy holds no slice of the file's text, which would keep all of that in memory.
    return JSON.parse(JSON.stringify(SCANNERS[kind](decodeText(content)))) as Scans[K]
  } catch (error) {
    return {why: `cannot be parsed: ${messageOf(error).split('\n')[0]?.slice(0, 200).replace(/\.$/, '')}`}
  }
}
