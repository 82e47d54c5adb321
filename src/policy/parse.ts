/** Reads the policy file, and turns each mistake in it into a message with its line and a next step. */
import {closest} from 'fastest-levenshtein'
import {isMap, isNode, isScalar, type Document} from 'yaml'
import {z} from 'zod'
import {TrainError, type Problem} from '../errors.js'
import {POLICY_PATH, type Policy} from './policy.js'
import {resolvePolicy} from './resolve.js'
import {policyErrors, type PolicyError} from './rules.js'
import {
  autoAddSchema,
  budgetSchema,
  freezeWindowSchema,
  gateSchema,
  policySchema,
  stampSchema,
  upstreamSchema,
  versionSchema
} from './schema.js'
import {decodeText} from '../text/codec.js'
import {readYaml, type YamlFault} from '../text/yaml.js'

const BYTES_MAX = 256_000
/** Wording a mistake means a search of the file, so the rest are reported once these are corrected. */
const PROBLEMS_MAX = 100
const SEE_REFERENCE = 'docs/policy.md lists every key and its values.'
const SHORTEN_HINT = 'Shorten it: one pattern with * can stand for many names.'
const NO_BREAK_SPACE_HINT = 'That line has a no-break space, as text copied from a web page does. Make it a plain one.'
const SECTIONS: Record<string, z.ZodObject> = {
  gates: gateSchema,
  'freeze-windows': freezeWindowSchema,
  'auto-add': autoAddSchema,
  budget: budgetSchema,
  upstreams: upstreamSchema,
  stamp: stampSchema
}

export interface PolicyOptions {
  /** The policy is for a local train. */
  local?: boolean
}

const isQuotedScalar = (input: unknown): boolean => typeof input === 'string' && /^(\d+|true|false)$/.test(input)

/** The likely fix for a line that is not valid YAML. */
function yamlHint(line: string): string {
  if (line.includes('\u00A0')) return NO_BREAK_SPACE_HINT
  return /[\s[,{][*!]/.test(line) ? 'A value that starts with * or ! needs quotes.' : 'Correct the YAML.'
}

function errorsOfIssue(issue: z.core.$ZodIssue): PolicyError[] {
  const {path} = issue
  if (issue.code === 'unrecognized_keys') {
    const section = path[0] === 'stamp' && path.length > 1 ? versionSchema : SECTIONS[String(path[0])]
    const known = Object.keys((section ?? policySchema).shape)
    return issue.keys.slice(0, PROBLEMS_MAX).map(key => ({
      path: [...path, key],
      message: 'is not a known key',
      hint: key.includes('\u00A0') ? NO_BREAK_SPACE_HINT : `Did you mean "${closest(key, known)}"?`
    }))
  }
  if (issue.code === 'invalid_key') {
    const hint = path[0] === 'upstreams' ? 'Use owner/name.' : 'Use up to 40 letters, digits, hyphens and underscores.'
    return [{path, message: 'is not a valid name', hint}]
  }
  if (issue.code === 'invalid_type' && issue.input === undefined) {
    return [{path, message: 'is missing', hint: `Add it. ${SEE_REFERENCE}`}]
  }
  if (issue.code === 'invalid_type' && /^(number|boolean)$/.test(issue.expected) && isQuotedScalar(issue.input)) {
    return [
      {
        path,
        message: `must be ${issue.expected === 'number' ? 'a number' : 'true or false'}, and is text`,
        hint: 'Remove the quotes.'
      }
    ]
  }
  return [{path, message: issue.message, hint: SEE_REFERENCE}]
}

const zodMessage = z.locales.en().localeError

/** Words an issue for which the schema has no message of its own. Every message completes "The key ...". */
const defaultMessage: z.core.$ZodErrorMap = issue => {
  // A union's own message says nothing, so its first alternative speaks for it.
  const cause = issue.code === 'invalid_union' ? issue.errors[0]?.[0] : undefined
  if (cause) return cause.message
  const given = zodMessage(issue)
  const message = typeof given === 'string' ? given : (given?.message ?? issue.code)
  return `is wrong (${message.replace(/^Invalid (input|option): /, '')})`
}

/** Where the key at `path` starts in the file, or else its nearest parent. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0
  const parent = document.getIn(path.slice(0, -1), true)
  const node = isMap(parent)
    ? parent.items.find(({key}) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true)
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1))
}

function withoutKeys(value: unknown, errors: PolicyError[]): unknown {
  const copy = structuredClone(value)
  for (const {path} of errors) {
    const parent = path.slice(0, -1).reduce((at, key) => (at as Record<PropertyKey, unknown> | null)?.[key], copy)
    if (parent && typeof parent === 'object') Reflect.deleteProperty(parent, path.at(-1) ?? '')
  }
  return copy
}

export interface PolicyReading {
  /** If there are problems, this lacks the faulty keys and gates. Use it then only to look for further problems. */
  policy?: Policy
  problems: Problem[]
}

function validate(value: unknown, options: PolicyOptions, lineOf: (path: PropertyKey[]) => string): PolicyReading {
  const parsed = policySchema.safeParse(value, {reportInput: true, error: defaultMessage})
  const errors = parsed.error?.issues.slice(0, PROBLEMS_MAX).flatMap(errorsOfIssue) ?? []
  const file = parsed.data ?? policySchema.safeParse(withoutKeys(value, errors)).data
  const policy = file && resolvePolicy(file)
  // A faulty key has been removed by now. An error at that key or above it may be just the result of the removal.
  const isConsequence = ({path}: PolicyError): boolean =>
    errors.some(error => path.every((key, index) => error.path[index] === key))
  const further = file ? [...policyErrors(file, options.local ?? false)].filter(error => !isConsequence(error)) : []
  const problems = [...errors, ...further].slice(0, PROBLEMS_MAX).map(({path, message, hint}) => ({
    code: 'policy-invalid',
    message: `${lineOf(path)}${path.length > 0 ? JSON.stringify(path.join('.')) : 'the policy'} ${message}.`,
    hint
  }))
  return {policy, problems}
}

/** The reading of a policy file of this size, if that alone decides it. */
export function refuseOversized(bytes: number): PolicyReading | undefined {
  if (bytes <= BYTES_MAX) return undefined
  const message = `${POLICY_PATH} has ${bytes.toLocaleString('en')} bytes, and the limit is ${BYTES_MAX.toLocaleString('en')}.`
  return {problems: [{code: 'policy-invalid', message, hint: SHORTEN_HINT}]}
}

/** Reads the policy file, or the lack of one, and reports everything that is wrong with it. */
export function readPolicy(source: Uint8Array | string | undefined, options: PolicyOptions = {}): PolicyReading {
  if (source === undefined) {
    const hint = 'Run "merge-train init", or commit that file with "gates: {test: {workflow: ci.yml}}".'
    return {problems: [{code: 'policy-missing', message: `The base branch has no ${POLICY_PATH}.`, hint}]}
  }
  const bytes = typeof source === 'string' ? new TextEncoder().encode(source) : source
  const oversized = refuseOversized(bytes.length)
  if (oversized) return oversized
  const text = decodeText(bytes)
  const {document, lineCounter, value, faults} = readYaml(text)
  const lines = text.split('\n')
  const place = (offset: number): string => `${POLICY_PATH}, line ${lineCounter.linePos(offset).line}: `
  const problemOf = ({offset, message, isLimit}: YamlFault): Problem => ({
    code: 'policy-invalid',
    message: `${place(offset)}${message}.`,
    hint: isLimit ? SHORTEN_HINT : yamlHint(lines[lineCounter.linePos(offset).line - 1] ?? '')
  })
  if (faults.length > 0) return {problems: faults.slice(0, PROBLEMS_MAX).map(problemOf)}
  return validate(value ?? {}, options, path => place(offsetOf(document, path)))
}

function orThrow({policy, problems}: PolicyReading): Policy {
  if (!policy || problems.length > 0) throw new TrainError(problems)
  return policy
}

export function parsePolicy(source: Uint8Array | string | undefined, options: PolicyOptions = {}): Policy {
  return orThrow(readPolicy(source, options))
}

/** A policy from a value spelled like the file, for callers that have flags instead of a file. */
export function policyFrom(value: unknown, options: PolicyOptions = {}): Policy {
  return orThrow(validate(value, options, () => ''))
}
