import type {Hub} from '../core/hub.js'
import type {Token} from '../core/model.js'

export interface As {
  /** Who does it: a login, or the value of a token. */
  as?: string
}

/** A person is about to do something, which takes time. */
export function acting(hub: Hub, who = 'writer'): Token {
  hub.clock.advance(hub.quirks.personStepMs)
  hub.catchUp()
  return hub.tokens.get(who) ?? hub.person(who)
}
