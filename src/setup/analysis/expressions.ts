import {data, Evaluator, Lexer, Parser, type Expr} from '@actions/expressions'
import {Binary, ContextAccess, FunctionCall, Grouping, IndexAccess, Logical, Unary} from '@actions/expressions/ast'
import {truthy} from '@actions/expressions/result'

export type Contexts = Record<string, object>
/** `undefined` when it depends on something that only a real run knows. */
export type Truth = boolean | undefined
/** A value, or only its truth, or nothing. */
type Value = data.ExpressionData | Truth

/** What is missing from these is unknown. What is missing from `github` is null, as it would be in a run. */
const OPEN = ['needs', 'steps', 'env', 'vars', 'secrets', 'matrix', 'strategy', 'job', 'jobs', 'runner', 'inputs']
/** Every run is imagined green. */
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

function partsOf(expression: Expr): Expr[] {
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

/** GitHub's evaluator gives every value. This only keeps track of which parts it can be trusted with. */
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
  if (!partsOf(expression).map(inner).every(isKnown)) return undefined
  const value = new Evaluator(expression, contexts, new Map(FUNCTIONS.map(each => [each.name, each]))).evaluate()
  const root = rootOf(expression)
  const name = root instanceof ContextAccess ? root.name.lexeme.toLowerCase() : ''
  // An input that is not declared is null. One whose value is unknown is given as an empty object.
  const isAbsent = value.kind === data.Kind.Null && name !== 'inputs'
  return OPEN.includes(name) && (isAbsent || !value.primitive) ? undefined : value
}

function evaluate(source: string, contexts: Contexts): Value {
  const all = {...Object.fromEntries(OPEN.map(name => [name, {}])), ...contexts}
  try {
    const tree = new Parser(new Lexer(source).lex().tokens, [...OPEN, 'github'], FUNCTIONS).parse()
    return reduce(tree, JSON.parse(JSON.stringify(all), data.reviver) as data.Dictionary)
  } catch {
    // The check of the file's syntax reports what does not parse.
    return undefined
  }
}

export function expressionsIn(template: string): string[] {
  return [...template.matchAll(EXPRESSION)].map(([whole]) => whole)
}

/** Fills in what is known. The other expressions stay as they are written. */
export function fill(template: string, contexts: Contexts): string {
  return template.replace(EXPRESSION, (whole, source: string) => {
    const value = evaluate(source, contexts)
    return isKnown(value) ? value.coerceString() : whole
  })
}

export const isFilled = (text: string): boolean => !text.includes('${{')

/** A name as a pattern of the policy: `*` stands for each expression. */
export const asWildcard = (template: string): string => template.replace(EXPRESSION, '*')

/** Whether an `if` holds in a green run. */
export function isTrue(condition: string | undefined, contexts: Contexts): Truth {
  const text = condition?.trim()
  if (!text) return true
  if (isFilled(text)) return truthOf(evaluate(text, contexts))
  // Text around an expression makes the whole a string, which is true whatever the expression gives.
  return expressionsIn(text)[0] === text ? truthOf(evaluate(text.slice(3, -2), contexts)) : true
}

export function both(...truths: Truth[]): Truth {
  if (truths.includes(false)) return false
  return truths.includes(undefined) ? undefined : true
}
