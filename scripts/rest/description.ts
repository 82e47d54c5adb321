/** Reads GitHub's OpenAPI description: finds the operation for a request, and checks values against its schemas. */
import {readFileSync} from 'node:fs'
import {Ajv, type ValidateFunction} from 'ajv'
import addFormats from 'ajv-formats'

export interface Schema {
  $ref?: string
  properties?: Record<string, Schema>
  required?: string[]
  additionalProperties?: unknown
  items?: Schema
  allOf?: Schema[]
  anyOf?: Schema[]
  oneOf?: Schema[]
}

interface Content {
  content?: Record<string, {schema?: Schema}>
}

export interface Parameter {
  name: string
  in: string
  required?: boolean
  schema: Schema
}

export interface Operation {
  parameters: Parameter[]
  /** Absent if it takes no body. */
  body?: Schema
  isBodyRequired: boolean
  /** By status. No schema means no JSON. */
  replies: Map<number, Schema | undefined>
}

interface Document {
  paths: Record<string, Record<string, Described | undefined> | undefined>
  components: Record<string, Record<string, unknown> | undefined>
}

interface Described {
  parameters?: Parameter[]
  requestBody?: Content & {required?: boolean}
  responses: Record<string, Content>
}

/** OpenAPI 3.0 to JSON Schema. A discriminator only chooses among schemas that are all tried anyway. */
function translate(key: string, value: unknown): unknown {
  if (key === 'discriminator') return undefined
  if (key === '$ref' && typeof value === 'string') return `github${value}`
  if ((value as {nullable?: unknown} | null)?.nullable !== true) return value
  return {anyOf: [{...(value as object), nullable: undefined}, {type: 'null'}]}
}

/** GitHub's published description of its REST API. */
export class Description {
  private readonly document: Document
  private readonly ajv: Ajv
  private readonly validators = new Map<Schema, ValidateFunction>()

  constructor(file: string) {
    this.document = JSON.parse(readFileSync(file, 'utf8'), translate) as Document
    this.ajv = new Ajv({strict: false, allErrors: true, logger: false, validateSchema: false, inlineRefs: false})
    addFormats(this.ajv)
    this.ajv.addSchema({components: {schemas: this.document.components.schemas}}, 'github')
  }

  /** A route is a method and a path, such as `GET /rate_limit`. */
  operation(route: string): Operation | undefined {
    const [method = '', path = ''] = route.split(' ')
    const described = this.document.paths[path]?.[method.toLowerCase()]
    if (!described) return undefined
    const jsonOf = (part: Content): Schema | undefined => this.resolve(part).content?.['application/json']?.schema
    return {
      parameters: (described.parameters ?? []).map(parameter => this.resolve(parameter)),
      body: described.requestBody && jsonOf(described.requestBody),
      isBodyRequired: described.requestBody?.required ?? false,
      replies: new Map(Object.entries(described.responses).map(([status, reply]) => [Number(status), jsonOf(reply)]))
    }
  }

  /** The ways in which a value breaks a schema. */
  violations(schema: Schema, value: unknown): string[] {
    const validate = this.validators.get(schema) ?? this.ajv.compile(schema)
    this.validators.set(schema, validate)
    if (validate(value)) return []
    return (validate.errors ?? []).map(error => `${error.instancePath.replace(/\/\d+/g, '/*')} ${error.message}`.trim())
  }

  /** The schemas admit any further field, but GitHub would ignore a misspelt one, and would never send an invented one. */
  undescribed(schemas: Schema[], value: unknown, path = ''): string[] {
    if (typeof value !== 'object' || value === null) return []
    const all = schemas.flatMap(schema => this.alternatives(schema))
    if (Array.isArray(value)) {
      const items = all.flatMap(schema => schema.items ?? [])
      return value.flatMap(item => this.undescribed(items, item, `${path}/*`))
    }
    const isOpen = all.some(schema => schema.additionalProperties) || !all.some(schema => schema.properties)
    return Object.entries(value).flatMap(([key, inner]) => {
      const own = all.flatMap(schema => schema.properties?.[key] ?? [])
      if (own.length > 0) return this.undescribed(own, inner, `${path}/${key}`)
      // A few fields are required without being defined.
      return isOpen || all.some(schema => schema.required?.includes(key)) ? [] : [`${path}/${key} is not described`]
    })
  }

  private alternatives(given: Schema): Schema[] {
    const schema = this.resolve(given)
    const parts = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(list => list ?? [])
    return [schema, ...parts.flatMap(part => this.alternatives(part))]
  }

  private resolve<T extends object>(part: T): T {
    const [kind = '', name = ''] = (part as Schema).$ref?.split('/').slice(-2) ?? []
    return name ? this.resolve(this.document.components[kind]?.[name] as T) : part
  }
}
