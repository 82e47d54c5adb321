import {appendFileSync, existsSync, readFileSync} from 'node:fs'

/**
 * Answers that cannot change, such as the result of merging two commits. With a file, they are kept for the later steps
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
        // A step was killed in the middle of this line, so the answer is worked out again.
      }
    }
  }

  /** The answer must be JSON. */
  async of<T>(question: readonly unknown[], answer: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question)
    if (this.known.has(key)) return this.known.get(key) as T
    const value = await answer()
    this.known.set(key, value)
    if (this.file) appendFileSync(this.file, `\n${JSON.stringify([key, value])}`)
    return value
  }
}
