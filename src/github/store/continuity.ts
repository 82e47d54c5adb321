/**
 * What the GitHub ports keep in the state ref, where even an idle tick sees it: what lets a train recognize its own past
 * when its token changes or its base is renamed, and how far it has looked for work.
 */
import {z} from 'zod'

const LOGINS_KEPT = 5

/** How far `auto-add` has looked through the pull requests, by their times of change. */
const autoAddCursorSchema = z.object({
  /** A digest of the conditions. With others it starts afresh. */
  rule: z.string(),
  sinceMs: z.number(),
  /** The later versions of pull requests that are decided, and those that were looked at too soon to be sure. */
  decided: z.array(z.string()),
  doubted: z.array(z.string())
})
export type AutoAddCursor = z.infer<typeof autoAddCursorSchema>

/** A command that the lead train has read, and that is for the train of `base`. `comment` names it as a cursor does. */
const handoverSchema = z.object({base: z.string(), comment: z.string(), atMs: z.number()})
export type Handover = z.infer<typeof handoverSchema>

export const continuitySchema = z.object({
  /** The logins that its steps have acted as, latest last. */
  logins: z.array(z.string()),
  /** The names that the base has had, and when the train found each to be gone. */
  formerBases: z.array(z.object({name: z.string(), untilMs: z.number()})),
  /** Whether the base is the default branch. */
  isDefault: z.boolean().optional(),
  /** Whether it has its train by the policy's `bases`. */
  isListed: z.boolean().optional(),
  /** A recent tip of the base. */
  tip: z.string().optional(),
  autoAdd: autoAddCursorSchema.optional(),
  handovers: z.array(handoverSchema).optional()
})

/** The ports of a step share one. The store fills it when it reads the state ref. */
export type Continuity = z.infer<typeof continuitySchema>

export function emptyContinuity(): Continuity {
  return {logins: [], formerBases: []}
}

export function addLogins(continuity: Continuity, logins: readonly string[]): void {
  continuity.logins = [...new Set([...continuity.logins, ...logins])].slice(-LOGINS_KEPT)
}
