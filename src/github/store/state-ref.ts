import {z} from 'zod'
import {checkpointSchema, farewellsIn, STATE_VERSION, type Document} from '../../state/schema.js'
import {parseVersioned} from '../../state/state.js'
import {stateRefName} from '../names.js'

const stateRefSchema = z.object({
  version: z.literal(STATE_VERSION),
  base: z.string(),
  sequence: z.number(),
  /** Makes the commit unique, so that a push cannot succeed by finding the same commit in place. */
  nonce: z.string(),
  atMs: z.number(),
  artifact: z.object({id: z.number(), digest: z.string().regex(/^[0-9a-f]{64}$/), savedAtMs: z.number()}).optional(),
  owner: z.object({run: z.number(), attempt: z.number(), released: z.boolean()}),
  /** Who is in the train. Were this lost with the artifact, one who had left meanwhile would look queued for ever. */
  entries: z.array(z.object({id: z.string(), head: z.string(), request: z.string()})),
  /** Steps that have failed since a tick last came to its end. */
  failures: z.number().default(0),
  durable: checkpointSchema
})

/** The message of the commit at the state ref. Artifacts have no order, lock or trustworthy name, so this has them. */
export type StateRef = z.infer<typeof stateRefSchema>

/** The entries, and those that have left and are yet to be told so. */
export function entriesToCheckpoint({entries, notes}: Document): StateRef['entries'] {
  const untold = farewellsIn(notes).flatMap(({type, id, commit}) =>
    type === 'left' && id && commit && !entries.some(entry => entry.id === id) ? [{id, head: commit, request: ''}] : []
  )
  return [...entries, ...untold]
}

export function serializeStateRef(pointer: StateRef): string {
  return `${JSON.stringify(stateRefSchema.parse(pointer))}\n`
}

export function parseStateRef(message: string, base: string): StateRef {
  const ref = stateRefName(base)
  const remedy = `Delete it with "git push origin :${ref}". The train is then rebuilt from its requests.`
  return parseVersioned(message, stateRefSchema, {name: `The state ref ${ref}`, remedy})
}
