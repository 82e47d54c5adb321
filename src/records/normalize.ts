/** Makes test ids the same from run to run, and bounds the length of ids and messages. */
import {stripAnsi} from '../text/ansi.js'
import {clip, shortenId} from '../text/shorten.js'
import {LIMITS} from './limits.js'
import type {TestCase} from './report.js'

/** Where GitHub's runners check out: hosted, self-hosted, in a container, and on Windows. */
const WORKSPACE = /(?:(?:[A-Z]:)?(?:[\\/][\w.-]+){0,8}[\\/](?:_?work|__w)|[A-Z]:[\\/]a)[\\/]([\w.-]+)[\\/]\1[\\/]/g
/** An id that opens with a source file's absolute path. node:test puts the class name `test` before it. */
const LEADING_FOLDERS = /^(test\.)?(?:[A-Za-z]:)?[\\/](?:[^\\/>]+[\\/])+(?=[^\\/\s]+\.(?:[cm]?[jt]sx?|py|rb|php|dll)\b)/
const TEMP_FOLDER = /(\/tmp|\/var\/folders\/[^/]+\/[^/]+\/T|\\Temp)([\\/])[^\\/\s]+(?=[\\/])/g
/** How Java and Python print an object that has no text of its own. */
const ADDRESS = /(?<=[\w;]@)[0-9a-f]{6,8}(?![\w.])|(?<= at 0x)[0-9a-f]{6,16}\b/g
const CONTROL = /\p{Cc}+/gu

/** Makes a case small enough to store, and comparable with the same case from a run in another folder. */
export function normalizeCase({id, status, message}: TestCase, roots: string[]): TestCase {
  const tidy = {id: stableId(id, roots), status}
  const text = status === 'failed' && normalizeMessage(message ?? '')
  return text ? {...tidy, message: text} : tidy
}

export function normalizeMessage(message: string): string {
  const text = stripAnsi(clip(message.trim(), 8 * LIMITS.messageChars))
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .trim()
  return detach(clip(text, LIMITS.messageChars) === text ? text : `${clip(text, LIMITS.messageChars - 1)}…`)
}

function stableId(raw: string, roots: string[]): string {
  // Only the start is searched for what varies, which bounds the cost. The rest still tells ids apart.
  const start = clip(raw, 8 * LIMITS.idChars)
  let id = stripAnsi(start).replace(CONTROL, ' ')
  if (/[\\/]/.test(id)) {
    for (const root of roots) id = id.replaceAll(root, '')
    id = id.replace(WORKSPACE, '').replace(LEADING_FOLDERS, '$1').replace(TEMP_FOLDER, '$1$2*')
  }
  if (id.includes('@') || id.includes(' at 0x')) id = id.replace(ADDRESS, '*')
  id += raw.slice(start.length).replace(CONTROL, ' ')
  return detach(shortenId(id.trim() || '(unnamed)', LIMITS.idChars))
}

/** A slice of a string keeps the whole report in memory. A copy does not. */
function detach(text: string): string {
  return Buffer.from(text).toString()
}
