/** The `Store` port on a file. */
import type {OpenedState, Store} from '../ports.js'
import type {Checkpoint} from '../state/schema.js'
import {emptyState, parseState, serializeState, type ReadonlyState, type State} from '../state/state.js'
import {originOf, readText, replaceFile} from './files.js'

/** The state in one file. The lock is held for as long as the process runs the train, so a tick has nothing to claim. */
export class FileStore implements Store {
  private released = false

  private constructor(
    private readonly path: string,
    private readonly base: string,
    private text: string | undefined
  ) {}

  static async load(path: string, base: string): Promise<FileStore> {
    return new FileStore(path, base, await readText(path))
  }

  /** A copy of what was saved last. */
  read(): State {
    return this.text === undefined ? emptyState(this.base) : parseState(this.text, originOf(this.path))
  }

  /** Takes this as the saved state without writing it, for a dry run. */
  assume(state: ReadonlyState): void {
    this.text = serializeState(state)
  }

  peek(): Promise<Checkpoint | undefined> {
    return Promise.resolve(this.text === undefined ? undefined : this.read().checkpoint)
  }

  open(): Promise<OpenedState> {
    return Promise.resolve({state: this.read(), rebuilt: false})
  }

  claim(): Promise<void> {
    this.released = false
    return Promise.resolve()
  }

  async save(state: ReadonlyState): Promise<void> {
    const text = serializeState(state)
    if (text !== this.text) await replaceFile(this.path, text)
    this.text = text
  }

  async release(state: ReadonlyState): Promise<void> {
    await this.save(state)
    this.released = true
  }

  isReleased(): boolean {
    return this.released
  }
}
