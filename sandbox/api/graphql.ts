import {
  buildClientSchema,
  execute,
  GraphQLError,
  parse,
  validate,
  type DocumentNode,
  type GraphQLFieldResolver,
  type GraphQLSchema,
  type IntrospectionQuery
} from 'graphql'
import type {Hub} from '../core/hub.js'
import type {Json, Token} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import {pointsOf} from './graphql-cost.js'
import {rootNode} from './graphql-root.js'
import type {Reply} from './traffic.js'

const TYPE_OF_STATUS: Record<number, string> = {403: 'FORBIDDEN', 404: 'NOT_FOUND'}

let loading: Promise<GraphQLSchema> | undefined
const documents = new Map<string, DocumentNode>()

async function loadSchema(): Promise<GraphQLSchema> {
  const {schema} = await import('@octokit/graphql-schema')
  return buildClientSchema(schema.json as IntrospectionQuery, {assumeValid: true})
}

/** A field is a value, or a function of its arguments. One that a node lacks is not modelled, and must not read as null. */
const fieldResolver: GraphQLFieldResolver<Json, unknown, Json> = (node, args, _, {fieldName, parentType}) => {
  if (!(fieldName in node)) throw new Error(`Unknown GraphQL field ${parentType.name}.${fieldName}.`)
  const field = node[fieldName]
  return typeof field === 'function' ? (field as (args: Json) => unknown)(args) : field
}

function formatError(hub: Hub, error: GraphQLError): Json {
  const {originalError: cause, path, locations, message} = error
  if (!(cause instanceof Refusal)) {
    hub.problems.push(`POST /graphql: ${cause?.stack ?? message}`)
    return {path, locations, message}
  }
  const {type = TYPE_OF_STATUS[cause.status] ?? 'UNPROCESSABLE', errors} = cause.extra as {
    type?: string
    errors?: {message: string}[]
  }
  return {type, path, locations, message: errors?.[0]?.message ?? message}
}

function check(schema: GraphQLSchema, query: string): readonly GraphQLError[] {
  try {
    const document = parse(query)
    const errors = validate(schema, document)
    if (errors.length === 0) documents.set(query, document)
    return errors
  } catch (error) {
    if (error instanceof GraphQLError) return [error]
    throw error
  }
}

/** Runs a document against GitHub's published schema. As on GitHub, errors come with status 200. */
export async function answerGraphql(hub: Hub, token: Token, body: Json): Promise<Reply> {
  const schema = await (loading ??= loadSchema())
  const {query = '', variables, operationName} = body as {query?: string; variables?: Json; operationName?: string}
  const invalid = documents.has(query) ? [] : check(schema, query)
  const document = documents.get(query)
  const {data, errors} = document
    ? await execute({
        schema,
        document,
        rootValue: rootNode({hub, token}),
        variableValues: variables,
        operationName,
        fieldResolver
      })
    : {data: undefined, errors: invalid}
  const points = document && data ? pointsOf(document, variables, operationName) : 1
  return {status: 200, body: {data, errors: errors?.map(error => formatError(hub, error))}, points}
}
