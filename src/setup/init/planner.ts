/** Collects the changes that `init` would make to a checkout, without making them. */
import {TrainError} from '../../errors.js'
import {editText, UnencodableError, type Edit} from '../../text/edit.js'
import type {Checkout} from '../analysis/checkout.js'
import {finding, type Finding} from '../analysis/diagnostic.js'

export interface FileChange {
  path: string
  isNew: boolean
  what: string
  content: Uint8Array
}

function editFile(path: string, bytes: Uint8Array, edit: Edit): Uint8Array | undefined {
  try {
    return editText(bytes, edit)
  } catch (error) {
    if (!(error instanceof UnencodableError)) throw error
    const hint = 'Save it as UTF-8, and run init again.'
    throw new TrainError({code: 'write-failed', message: `${path} ${error.message}.`, hint})
  }
}

export class InitPlanner {
  private readonly files = new Map<string, FileChange>()
  readonly findings: Finding[] = []

  constructor(readonly checkout: Checkout) {}

  get changes(): FileChange[] {
    return [...this.files.values()]
  }

  create(path: string, what: string, text: string): void {
    this.files.set(path, {path, isNew: true, what, content: Buffer.from(text)})
  }

  /** Builds on earlier edits of the file. False if the edit could not be made. */
  edit(path: string, what: string, edit: Edit): boolean {
    const earlier = this.files.get(path)
    const bytes = earlier?.content ?? this.checkout.bytes(path)
    const content = bytes && editFile(path, bytes, edit)
    if (!bytes || !content) return false
    const all = earlier?.what.includes(what) ? earlier.what : [earlier?.what, what].filter(Boolean).join('; ')
    if (Buffer.compare(bytes, content) !== 0) this.files.set(path, {path, isNew: false, what: all, content})
    return true
  }

  /** Warns of a change that init would not or could not make. */
  warnLeftAlone(path: string, message: string, hint: string): void {
    this.findings.push(finding('warning', 'left-alone', {file: path}, message, hint))
  }

  /** The checkout as it will be after the changes. */
  result(): Checkout {
    return this.checkout.withFiles(this.changes.map(({path, content}) => [path, content]))
  }
}
