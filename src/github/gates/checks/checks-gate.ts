/** The driver of `checks` gates. */
import type {ChecksGate} from '../../../policy/policy.js'
import type {GateDriver} from '../driver.js'

export const checksDriver: GateDriver<ChecksGate> = {
  workflows: () => [],
  check: () => Promise.resolve([]),
  isSerial: () => Promise.resolve(false),
  start: () => Promise.resolve({kind: 'failed', detail: 'this version cannot run a "checks" gate'}),
  poll: pending => Promise.resolve(pending.map(() => ({kind: 'lost'}))),
  canRetry: () => false,
  retry: () => Promise.resolve(undefined),
  reusePullRun: () => Promise.resolve(undefined)
}
