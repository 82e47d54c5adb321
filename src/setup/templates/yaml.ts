/** Quotes values for the YAML templates. */
import {parse} from 'yaml'

const WIDTH = 120

/** Text as a YAML scalar that is safe on one line, and inside brackets. */
export function yamlText(text: string): string {
  if (/^\w[\w./ -]*$/.test(text) && parse(text, {version: '1.1'}) === text && parse(text) === text) return text
  return /\p{Cc}/u.test(text) ? JSON.stringify(text) : `'${text.replaceAll("'", "''")}'`
}

/** What follows the colon of a key whose value is a list: brackets if they fit on the line, else a line for each. */
export function yamlList(items: string[], indent: number, key: string): string {
  const inline = ` [${items.map(yamlText).join(', ')}]`
  if (indent + key.length + inline.length < WIDTH) return inline
  return items.map(item => `\n${' '.repeat(indent + 2)}- ${yamlText(item)}`).join('')
}
