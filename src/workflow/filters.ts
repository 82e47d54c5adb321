/** Evaluates the branch filters of a workflow's triggers. */
import type {Trigger} from './parse.js'

const SYMBOLS: Record<string, string> = {'**': '.*', '*': '[^/]*', '?': '?', '+': '+'}

/** In a trigger's filter, `?` and `+` repeat the character before them, as in a regular expression. */
function matchesFilter(pattern: string, name: string): boolean {
  const source = pattern.replace(/\\.|\[[\w-]+\]|\*\*|[^\w/]/g, token => {
    if (token.startsWith('[') && token.length > 1) return token
    return SYMBOLS[token] ?? token.slice(-1).replace(/\W/, '\\$&')
  })
  try {
    return new RegExp(`^${source}$`).test(name)
  } catch {
    return false
  }
}

/** The last matching pattern decides, and `!` negates. */
export function selects(patterns: string[], name: string): boolean {
  return patterns.findLast(pattern => matchesFilter(pattern.replace(/^!/, ''), name))?.startsWith('!') === false
}

/** A trigger that filters only tags does not fire for branches. */
export function firesOn(trigger: Trigger | undefined, branch: string): boolean {
  if (!trigger) return false
  if (trigger.branches) return selects(trigger.branches, branch)
  if (trigger['branches-ignore']) return !selects(trigger['branches-ignore'], branch)
  return !trigger.tags && !trigger['tags-ignore']
}
