/** Adds the `workflow_dispatch` trigger to a workflow's text. */
import {isDeepStrictEqual} from 'node:util'
import {isMap, isNode, isScalar, isSeq, parseDocument} from 'yaml'
import {eventsOf} from '../../workflow/parse.js'

const EVENT = 'workflow_dispatch'

interface Edit {
  from: number
  to?: number
  text: string
}

function editFor(text: string, lineEnd: string): Edit | undefined {
  const {contents} = parseDocument(text, {schema: 'core'})
  const pair = isMap(contents) ? contents.items.find(({key}) => isScalar(key) && key.value === 'on') : undefined
  if (!pair?.value) return undefined
  const {key, value} = pair
  const [start, end] = value.range
  if (isScalar(value)) return {from: start, to: end, text: `[${text.slice(start, end)}, ${EVENT}]`}
  if (!isSeq(value) && !isMap(value)) return undefined
  if (value.flow) {
    const next = isMap(value) ? value.items[0]?.key : undefined
    if (next) return {from: next.range[0], text: `${EVENT}: {}, `}
    const last = value.items.at(-1)
    return isNode(last) ? {from: last.range[1], text: `, ${EVENT}`} : undefined
  }
  // Insert directly under `on:`. Anywhere else, the new line could separate a comment from what it describes.
  const indent = /^ */.exec(text.slice(text.lastIndexOf('\n', start) + 1))?.[0] ?? ''
  return {
    from: text.indexOf('\n', key.range[1]) + 1,
    text: indent + (isMap(value) ? `${EVENT}:` : `- ${EVENT}`) + lineEnd
  }
}

function meaningOf(text: string): {events: object; rest: object} | undefined {
  const document = parseDocument(text, {schema: 'core'})
  if (document.errors.length > 0) return undefined
  const {on, ...rest} = (document.toJS() ?? {}) as {on?: unknown}
  return {events: eventsOf(on), rest}
}

/**
 * Adds `workflow_dispatch` to a workflow, and leaves every other character as it is. Returns undefined unless the
 * result parses as the same workflow plus that trigger.
 */
export function addDispatch(source: string): string | undefined {
  // The parser does not take a lone CR for a line end. The replacement keeps every offset.
  const parseable = (text: string): string => text.replace(/\r(?!\n)/g, '\n')
  const before = meaningOf(parseable(source))
  const edit = before && editFor(parseable(source), /\r\n|\r|\n/.exec(source)?.[0] ?? '\n')
  if (!edit) return undefined
  const result = source.slice(0, edit.from) + edit.text + source.slice(edit.to ?? edit.from)
  const after = meaningOf(parseable(result))
  if (!after || !Reflect.has(after.events, EVENT)) return undefined
  Reflect.deleteProperty(after.events, EVENT)
  return isDeepStrictEqual(before, after) ? result : undefined
}
