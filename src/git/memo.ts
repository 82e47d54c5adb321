/** Caches the results of git commands, in memory and optionally in a file. */
import {appendFileSync, existsSync, readFileSync} from 'node:fs'

/**
 * For results that cannot change, such as that of merging two commits. With a file, they are kept for the later steps
 * of a job, each of which builds the same prefixes in the same clone.
 */
export class Memo {
  private readonly known = new Map<string, unknown>()

  constructor(private readonly file?: string) {
    const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []
    for (const line of lines.filter(Boolean)) {
      try {
        this.known.set(...(JSON.parse(line) as [string, unknown]))
      } catch {
        // A step was killed in the middle of this line, so its result is computed again.
      }
    }
  }

  /** Returns the cached result for `inputs`, or computes it. The result must survive `JSON.stringify`. */
  async of<T>(inputs: readonly unknown[], compute: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(inputs)
    if (this.known.has(key)) return this.known.get(key) as T
    const value = await compute()
    this.known.set(key, value)
    if (this.file) appendFileSync(this.file, `\n${JSON.stringify([key, value])}`)
    return value
  }
}
