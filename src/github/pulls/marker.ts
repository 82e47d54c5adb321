/** The hidden JSON at the start of the train's own comments and issues. */
import {z} from 'zod'

/** How a head got onto its branch, by GitHub's log of pushes: when first, and when and by whom last. */
const pushSchema = z.object({firstAtMs: z.number(), atMs: z.number(), by: z.string()})
export type Push = z.infer<typeof pushSchema>

const markerSchema = z.discriminatedUnion('kind', [
  /** A request by a manual run or by `auto-add`, recorded on the pull request. */
  z.object({
    kind: z.literal('request'),
    id: z.string(),
    verb: z.enum(['add', 'retry', 'remove']),
    by: z.string(),
    atMs: z.number(),
    order: z.number(),
    sha: z.string().optional(),
    priority: z.boolean(),
    fixesBase: z.boolean(),
    set: z.string().optional(),
    /** For `auto-add`. `metAtMs` is when the last of its conditions came to hold. */
    auto: z.object({push: pushSchema, metAtMs: z.number()}).optional()
  }),
  /** The request for the head `from` also covers `to`, which the train has made or checked. */
  z.object({kind: z.literal('moved'), request: z.string(), from: z.string(), to: z.string()}),
  /** The end of a request. Bots read `reason`, `gate` and `cases`. */
  z.object({
    kind: z.literal('outcome'),
    request: z.string(),
    head: z.string(),
    reason: z.string(),
    gate: z.string().optional(),
    cases: z.array(z.string()).optional(),
    files: z.array(z.string()).readonly().optional(),
    /** The `/train remove` that ended it, and when that was written. */
    stop: z.object({comment: z.string(), atMs: z.number()}).optional()
  }),
  /** The base is red after `landed` went in without the rest of their span. */
  z.object({kind: z.literal('partial-span'), landed: z.array(z.string()).readonly()}),
  z.object({kind: z.literal('status')}),
  z.object({
    kind: z.literal('reply'),
    to: z.number(),
    verb: z.string().optional(),
    /** Whether the command was carried out. */
    obeyed: z.boolean().optional(),
    /** The edit that is answered, if the comment was edited. */
    editedAtMs: z.number().optional()
  }),
  /** The train is about to change the pull request's target branch. */
  z.object({kind: z.literal('retarget'), from: z.string(), to: z.string()}),
  z.object({
    kind: z.literal('freeze'),
    base: z.string(),
    reason: z.string(),
    /** The base is the default branch, whatever that is called later. */
    isDefault: z.boolean().optional(),
    /** The train froze itself. Any other freeze is a person's. */
    isAutomatic: z.boolean().optional()
  }),
  /** On a freeze issue: this pull request has landed in spite of it. */
  z.object({kind: z.literal('passed'), id: z.string()}),
  z.object({kind: z.literal('dashboard'), base: z.string()})
])

/** What the train hides at the very start of its own comments and issues, where no quoted text can be. */
export type Marker = z.infer<typeof markerSchema>

export type RequestMarker = Extract<Marker, {kind: 'request'}>

export function marked(marker: Marker, body: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return `<!-- merge-train ${JSON.stringify(marker).replace(/[<>@]|(?<=-)-/g, escape)} -->\n${body}`
}

export function markerIn(body: string): Marker | undefined {
  const json = /^<!-- merge-train (\{[^\n]*?\}) -->/.exec(body)?.[1]
  try {
    return json === undefined ? undefined : markerSchema.safeParse(JSON.parse(json)).data
  } catch {
    return undefined
  }
}
