/** What the command line says about the gates, and the copy of it that a repository can remember. */
import {rm} from 'node:fs/promises'
import {join} from 'node:path'
import {z} from 'zod'
import {readJson, replaceFile} from './files.js'
import type {Overrides} from './policy.js'
import type {Repository} from './repository.js'

const strings = z.array(z.string())

export const overridesSchema: z.ZodType<Overrides> = z.object({
  gates: z.array(z.object({command: z.string().regex(/\S/), records: strings})).optional(),
  records: strings.optional(),
  timeout: z.string().optional(),
  mergeMethod: z.enum(['merge', 'squash', 'rebase']).optional(),
  verify: z.enum(['each', 'batch']).optional(),
  maxPrefixes: z.number().optional(),
  reruns: z.number().optional(),
  setup: z.string().optional(),
  copy: strings.optional(),
  reuse: z.literal(false).optional()
})

const fileSchema = z.object({version: z.literal(1), overrides: overridesSchema})
const pathIn = ({commonDir}: Repository): string => join(commonDir, 'merge-train', 'remembered.json')

/** Only what is set, in one order, so that equal settings give equal JSON. */
export function tidy(overrides: Overrides): Overrides {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : value !== undefined)
  return Object.fromEntries(Object.entries(overridesSchema.parse(overrides)).filter(([, value]) => isSet(value)))
}

export async function readRemembered(repository: Repository): Promise<Overrides | undefined> {
  return (await readJson(pathIn(repository), fileSchema))?.overrides
}

/** Undefined forgets. */
export async function remember(repository: Repository, overrides: Overrides | undefined): Promise<void> {
  if (overrides) await replaceFile(pathIn(repository), JSON.stringify({version: 1, overrides: tidy(overrides)}), true)
  else await rm(pathIn(repository), {force: true})
}

/** Flags override what is remembered, one by one. A command that names its own gate uses nothing that is remembered. */
export async function withRemembered(repository: Repository, flags: Overrides): Promise<Overrides> {
  const remembered = flags.gates?.length ? undefined : await readRemembered(repository)
  return remembered ? tidy({...remembered, ...tidy(flags)}) : flags
}
