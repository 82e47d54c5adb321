// Keeps every text that the train's comments and its dashboard have had, since it edits them in place.
import type {RepoHandle} from '../index.js'

export interface Version {
  atMs: number
  /** Without the hidden marker. */
  markdown: string
}

const MARKER = /^<!-- merge-train .*? -->\n/

export class Recorder {
  /** Oldest first, as are all versions. */
  readonly dashboard: Version[] = []
  /** By pull request, then by comment. */
  private readonly comments = new Map<number, Map<number, Version[]>>()

  constructor(readonly repo: RepoHandle) {}

  /** Notes what has changed since the last look. */
  look(): void {
    const board = this.repo.issues().find(({labels}) => labels.includes('merge-train-dashboard'))
    if (board) this.note(this.dashboard, board.body)
    for (const pull of this.repo.pulls()) {
      const thread = this.comments.get(pull.number) ?? new Map<number, Version[]>()
      this.comments.set(pull.number, thread)
      for (const {id, body} of pull.comments().filter(comment => MARKER.test(comment.body)))
        thread.set(id, this.note(thread.get(id) ?? [], body))
    }
  }

  /** The versions of each of the train's comments on a pull request. */
  threadOf(number: number): Version[][] {
    return [...(this.comments.get(number)?.values() ?? [])]
  }

  private note(versions: Version[], body: string): Version[] {
    const markdown = body.replace(MARKER, '')
    if (versions.at(-1)?.markdown !== markdown) versions.push({atMs: this.repo.github.clock.now(), markdown})
    return versions
  }
}
