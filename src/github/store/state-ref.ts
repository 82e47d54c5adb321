/** The state ref: a commit with no files, whose message names the current artifact and holds the checkpoint. */
import {z} from 'zod'
import {checkpointOfFormat1} from '../../state/format-1.js'
import {headOf} from '../../state/history.js'
import {checkpointSchema, STATE_VERSION} from '../../state/schema.js'
import type {ReadonlyState} from '../../state/state.js'
import {parseVersioned, type Formats} from '../../state/versioned.js'
import {stateRefName} from '../names.js'
import {continuitySchema} from './continuity.js'

const stateRefSchema = z.object({
  version: z.literal(STATE_VERSION),
  base: z.string(),
  sequence: z.number(),
  /** Makes the commit unique, so that a push cannot succeed by finding the same commit in place. */
  nonce: z.string(),
  atMs: z.number(),
  artifact: z.object({id: z.number(), digest: z.string().regex(/^[0-9a-f]{64}$/), savedAtMs: z.number()}).optional(),
  owner: z.object({run: z.number(), attempt: z.number(), released: z.boolean()}),
  /** The entries. Without these, one that left while the artifact was gone would be shown as queued for ever. */
  entries: z.array(z.object({id: z.string(), head: z.string(), request: z.string()})),
  /** Steps that have failed since a tick last came to its end. */
  failures: z.number().default(0),
  continuity: continuitySchema.optional(),
  checkpoint: checkpointSchema
})

/** Artifacts have no order, no lock and no name that can be trusted, so the ref supplies all three. */
export type StateRef = z.infer<typeof stateRefSchema>

const FORMATS: Formats<StateRef> = [
  stateRefSchema
    .omit({checkpoint: true})
    .extend({version: z.literal(1), durable: checkpointOfFormat1})
    .transform(({durable, ...rest}) => ({...rest, version: STATE_VERSION, checkpoint: durable})),
  stateRefSchema
]

/** The entries, and those that have landed or left and are yet to be told so. */
export function entriesToCheckpoint({entries, outbox}: ReadonlyState): StateRef['entries'] {
  const untold = outbox.flatMap(event => {
    const [id, head] = [event.id, headOf(event)]
    return id && head && !entries.some(entry => entry.id === id) ? [{id, head, request: ''}] : []
  })
  return [...entries, ...untold]
}

export function serializeStateRef(stateRef: StateRef): string {
  return `${JSON.stringify(stateRefSchema.parse(stateRef))}\n`
}

export function parseStateRef(message: string, base: string): StateRef {
  const ref = stateRefName(base)
  const remedy = `Delete it with "git push origin :${ref}". The train is then rebuilt from its requests.`
  return parseVersioned(message, FORMATS, {name: `The state ref ${ref}`, remedy})
}
