import {data, Evaluator, Lexer, Parser} from '@actions/expressions'
import type {Json} from './model.js'

/** How things stand for `success()`, `failure()` and `cancelled()`. */
export interface Standing {
  success: boolean
  failure: boolean
  cancelled: boolean
}

const CONTEXTS = ['github', 'inputs', 'vars', 'secrets', 'env', 'needs', 'matrix', 'strategy', 'steps', 'job', 'runner']
const GOOD: Standing = {success: true, failure: false, cancelled: false}
// A quoted string inside an expression may hold `}}`.
const EXPRESSION = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/g

function evaluate(source: string, contexts: Json, standing = GOOD): data.ExpressionData {
  const functions = Object.entries({...standing, always: true}).map(([name, value]) => {
    return {name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(value)}
  })
  const tree = new Parser(new Lexer(source).lex().tokens, CONTEXTS, functions).parse()
  const all = {...Object.fromEntries(CONTEXTS.map(name => [name, {}])), ...contexts}
  const dictionary = JSON.parse(JSON.stringify(all), data.reviver) as data.Dictionary
  return new Evaluator(tree, dictionary, new Map(functions.map(each => [each.name, each]))).evaluate()
}

export type Scalar = string | number | boolean | null

export function interpolate(template: Scalar | undefined, contexts: Json): string {
  return String(template ?? '').replace(EXPRESSION, (_, source: string) => evaluate(source, contexts).coerceString())
}

export function interpolateAll(templates: Record<string, Scalar> | undefined, contexts: Json): Record<string, string> {
  return Object.fromEntries(
    Object.entries(templates ?? {}).map(([name, value]) => [name, interpolate(value, contexts)])
  )
}

function soleExpression(text: string): string | undefined {
  const [first] = text.trim().matchAll(EXPRESSION)
  return first?.[0] === text.trim() ? first[1] : undefined
}

/** Like `interpolate`, but a value that is one expression keeps its type. */
export function valueOf(template: unknown, contexts: Json): unknown {
  if (typeof template !== 'string') return template
  const source = soleExpression(template)
  if (source === undefined) return interpolate(template, contexts)
  return JSON.parse(JSON.stringify(evaluate(source, contexts), data.replacer))
}

/** An `if`. Unless it asks for a status itself, it holds only on success. */
export function holds(condition: Scalar | undefined, contexts: Json, standing: Standing): boolean {
  const text = String(condition ?? true)
  const source = soleExpression(text) ?? text
  const asksStatus = /\b(success|failure|cancelled|always)\s*\(/i.test(source)
  if (!asksStatus && !standing.success) return false
  // Text around an expression makes the whole a string, which is true whatever the expression gives.
  if (soleExpression(text) === undefined && text.includes('${{')) return true
  return evaluate(`!!(${source})`, contexts, standing).coerceString() === 'true'
}
