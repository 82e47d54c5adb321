/** The process that an action runs in, as an interface, so that it can also be run in memory. */
import type {Address, Connection} from '../github/connect.js'

/** What an action needs of the process that it runs in. */
export interface Runner {
  env: Record<string, string | undefined>
  /** Trimmed, and empty if it was not given. */
  input(name: string): string
  info(line: string): void
  annotate(level: 'error' | 'warning' | 'notice', line: string): void
  connect(address: Address): Promise<Connection>
  /** Does something every few seconds, whatever the step is waiting for. Returns a function that ends that. */
  repeat?(act: () => Promise<void>): () => void
}
