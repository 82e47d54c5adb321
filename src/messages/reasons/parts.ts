/** What the wording of a reason is made from. */
import type {ReasonCode} from '../../train/model.js'

/** The reason's fields, quoted for their destination. One that the reason lacks is empty. */
export interface Parts {
  detail: string
  /** The detail as it is, to look wording up by. It is never shown. */
  key: string
  ids: string
  chain: string
  files: string
  commit: string
  /** A command for people to type, quoted. */
  say: (command: string) => string
  add: string
  /** The command that asks for the pull request's latest commit by its id. */
  addHead: string
  commands: string
  /** How to resolve a conflict with the base, under the policy's merge method. */
  update: string
}

export type Wording = Record<ReasonCode, (parts: Parts) => [why: string, next: string]>
