/** Translates a trigger's path filter into the policy's globs. The two give different meanings to the same marks. */
import {escapeGlob, looksLikeClass, opposite, type Reach} from '../text/glob.js'

/** `**`, or else `*`, a class or one character. The last two may be followed by marks that repeat them. */
const TOKEN = /\*\*+|\*|(\\.|\[[A-Za-z0-9-]+\]|.)([?+]*)/gsu
/** A `+` that was surely meant as part of a name, as in `+page.svelte` and `c++`, or in `[x+2e]`. */
const PLUS_IN_NAME = /\/\+|\+\+|\[\w\+\w+\]/

/** A filter's brackets are a class even in `app/[id]`, which the policy would take for the folder of that name. */
function translateClass(text: string, reach: Reach): string {
  const inside = text.slice(1, -1)
  if (reach === 'wide' || looksLikeClass(inside)) return text
  const members = inside.match(/\w-\w|./g) ?? []
  return `{${members.map(member => (member.length > 1 ? `[${member}]` : member)).join(',')}}`
}

/** In a filter, `?` makes the character before it optional, and `+` repeats it. */
function repeated(atom: string, marks: string): string {
  if (marks === '') return atom
  if (atom === '/') return marks.includes('?') ? '{,/}' : atom
  return `${marks.includes('+') ? (marks.includes('?') ? '*' : '+') : '?'}(${atom})`
}

function translate(filter: string, reach: Reach): string[] {
  let globs = ['']
  for (const {0: token, 1: atom, 2: marks = '', index} of filter.matchAll(TOKEN)) {
    let forms = [token.slice(0, 2)]
    if (atom !== undefined) {
      const isClass = atom.length > 2
      const character = escapeGlob(atom.replace(/^\\(?=.)/s, '')).replace('*', '\\*')
      forms = [repeated(isClass ? translateClass(atom, reach) : character, marks)]
    } else if (token !== '*' && index > 0 && filter[index - 1] !== '/') {
      // A filter's `**` crosses folders even from the middle of a name.
      forms = ['*', '*/**/*']
    }
    globs = globs.flatMap(glob => forms.map(form => glob + form))
  }
  return globs.map(glob => glob.replace(/^!/, '\\!'))
}

/**
 * `reach` is `wide` for `paths` and `narrow` for `paths-ignore`. Where a filter misses the name that its author plainly
 * meant, the gate reads that name too, and never ignores it.
 */
export function importPaths(filters: readonly string[] | undefined, reach: Reach): string[] | undefined {
  return filters?.flatMap(written => {
    const sign = written.startsWith('!') ? '!' : ''
    const filter = written.slice(sign.length)
    const own = sign ? opposite(reach) : reach
    // No path starts or ends like this, so the filter matches nothing. The policy would read it as a folder.
    if (own === 'narrow' && /^\.?\/|\/$|^$/.test(filter)) return []
    const meant = own === 'wide' && PLUS_IN_NAME.test(filter) ? [filter] : []
    return [...new Set([...translate(filter, own), ...meant])].map(glob => sign + glob)
  })
}
