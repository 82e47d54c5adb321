/** Evaluates a workflow's `${{ }}` expressions outside a run, where some of their values may be unknown. */
import {data, Evaluator, Lexer, Parser, type Expr} from '@actions/expressions'
import {Binary, ContextAccess, FunctionCall, Grouping, IndexAccess, Logical, Unary} from '@actions/expressions/ast'
import {truthy} from '@actions/expressions/result'

export type Contexts = Record<string, object>
/** `undefined` when it depends on something that only a real run knows. */
export type Truth = boolean | undefined
/** A known value, or only whether the value is truthy, or `undefined` if not even that is known. */
type Value = data.ExpressionData | Truth

/**
 * How to read the contexts that an expression is given.
 * - `partial`: they are what is known of a green run. A value that they lack is unknown, except in `github`.
 * - `complete`: they are all there is, and a value that they lack is null. Any other context, and a function that needs
 *   a real run such as `success()`, makes the whole expression unknown.
 */
export type Knowledge = 'partial' | 'complete'

/** The contexts in which, with partial knowledge, a missing value is unknown. */
const OPEN = ['needs', 'steps', 'env', 'vars', 'secrets', 'matrix', 'strategy', 'job', 'jobs', 'runner', 'inputs']
/** With partial knowledge, stands for a value of `github` that could be anything, as could all that is inside it. */
export const UNKNOWN = '\0unknown'
/** What the status functions return in a green run. */
const STATUS = {success: true, always: true, failure: false, cancelled: false}
const FUNCTIONS = [
  ...Object.entries(STATUS).map(([name, value]) => ({
    name,
    minArgs: 0,
    maxArgs: 0,
    call: () => new data.BooleanData(value)
  })),
  {name: 'hashfiles', minArgs: 1, maxArgs: 255, call: () => new data.Null()}
]
// A quoted string inside an expression may hold `}}`.
const EXPRESSION = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/g

const isKnown = (value: Value): value is data.ExpressionData => typeof value === 'object'
const truthOf = (value: Value): Truth => (isKnown(value) ? truthy(value) : value)

function rootOf(expression: Expr): Expr {
  return expression instanceof IndexAccess ? rootOf(expression.expr) : expression
}

function operandsOf(expression: Expr): Expr[] {
  if (expression instanceof Binary) return [expression.left, expression.right]
  if (expression instanceof FunctionCall) return expression.args
  return expression instanceof IndexAccess && !(rootOf(expression) instanceof ContextAccess) ? [rootOf(expression)] : []
}

/** `unknown && false` is false, and `unknown || true` is true. */
function shortCircuit(values: Value[], stopsAt: boolean): Value {
  const stop = values.findIndex(value => truthOf(value) === stopsAt)
  const passed = stop < 0 ? values : values.slice(0, stop)
  if (passed.some(value => truthOf(value) === undefined)) return stop < 0 ? undefined : stopsAt
  return values.at(stop)
}

function compute(expression: Expr, contexts: data.Dictionary): data.ExpressionData {
  return new Evaluator(expression, contexts, new Map(FUNCTIONS.map(each => [each.name, each]))).evaluate()
}

function readsUnknown(expression: Expr, contexts: data.Dictionary): boolean {
  if (!(expression instanceof IndexAccess)) return false
  return compute(expression, contexts).coerceString() === UNKNOWN || readsUnknown(expression.expr, contexts)
}

/** Evaluates with unknowns. GitHub's evaluator computes every value, but gets only the parts whose operands are known. */
function reduce(expression: Expr, contexts: data.Dictionary): Value {
  const inner = (part: Expr): Value => reduce(part, contexts)
  if (expression instanceof Grouping) return inner(expression.group)
  if (expression instanceof Logical)
    return shortCircuit(expression.args.map(inner), expression.operator.lexeme === '||')
  if (expression instanceof Unary) {
    const truth = truthOf(inner(expression.expr))
    return truth === undefined ? undefined : new data.BooleanData(!truth)
  }
  if (expression instanceof FunctionCall && /^hashfiles$/i.test(expression.functionName.lexeme)) return undefined
  if (!operandsOf(expression).map(inner).every(isKnown)) return undefined
  if (readsUnknown(expression, contexts)) return undefined
  const value = compute(expression, contexts)
  const root = rootOf(expression)
  const name = root instanceof ContextAccess ? root.name.lexeme.toLowerCase() : ''
  // An input that is not declared is null. One whose value is unknown is given as an empty object.
  const isAbsent = value.kind === data.Kind.Null && name !== 'inputs'
  return OPEN.includes(name) && (isAbsent || !value.primitive) ? undefined : value
}

function evaluate(source: string, contexts: Contexts, knowledge: Knowledge): Value {
  const isPartial = knowledge === 'partial'
  const all = isPartial ? {...Object.fromEntries([...OPEN, 'github'].map(name => [name, {}])), ...contexts} : contexts
  try {
    const tree = new Parser(new Lexer(source).lex().tokens, Object.keys(all), isPartial ? FUNCTIONS : []).parse()
    const dictionary = JSON.parse(JSON.stringify(all), data.reviver) as data.Dictionary
    return isPartial ? reduce(tree, dictionary) : new Evaluator(tree, dictionary).evaluate()
  } catch {
    // An expression that does not parse is unknown here. The syntax check of `doctor` reports it.
    return undefined
  }
}

export function expressionsIn(template: string): string[] {
  return [...template.matchAll(EXPRESSION)].map(([whole]) => whole)
}

/** Replaces each expression whose value is known. The others stay as they are written. */
export function fill(template: string, contexts: Contexts, knowledge: Knowledge = 'partial'): string {
  return template.replace(EXPRESSION, (whole, source: string) => {
    const value = evaluate(source, contexts, knowledge)
    return isKnown(value) ? value.coerceString() : whole
  })
}

export const isFilled = (text: string): boolean => !text.includes('${{')

/** Turns a job's or artifact's name into a pattern for the policy, with `*` in place of each expression. */
export const asWildcard = (template: string): string => template.replace(EXPRESSION, '*')

/** The value of an `if`. An absent one is true. */
export function isTrue(condition: string | undefined, contexts: Contexts, knowledge: Knowledge = 'partial'): Truth {
  const text = condition?.trim()
  if (!text) return true
  if (isFilled(text)) return truthOf(evaluate(text, contexts, knowledge))
  // Text around an expression makes the whole a string, which is true whatever the expression gives.
  return expressionsIn(text)[0] === text ? truthOf(evaluate(text.slice(3, -2), contexts, knowledge)) : true
}

/** Three-valued AND. */
export function allTrue(...truths: Truth[]): Truth {
  if (truths.includes(false)) return false
  return truths.includes(undefined) ? undefined : true
}
