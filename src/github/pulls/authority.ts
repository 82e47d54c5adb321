/** Finds out whether a login may give the train orders. */
import {z} from 'zod'
import type {Policy} from '../../policy/policy.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import type {Authority} from './request-history.js'

const bare = (login: string): string => login.toLowerCase().replace(/\[bot\]$/, '')

/** Who may ask. A label proves nothing, since the triage role can add one. */
export class Authorizer {
  private readonly writers = new Map<string, boolean>()

  constructor(private readonly api: Api) {}

  async fetchAuthority(login: string, policy: Policy): Promise<Authority> {
    if (login.endsWith('[bot]')) return policy.bots.some(bot => bare(bot) === bare(login)) ? 'bot' : 'other'
    return (await this.isWriter(login)) ? 'writer' : 'other'
  }

  /** Whether the person behind an event was a writer when that was first seen. `known` has the answers, by event. */
  async wasWriter({id, by}: {id: string; by: string}, known: Record<string, boolean>): Promise<boolean> {
    if (by.endsWith('[bot]')) return false
    return (known[id] ??= await this.isWriter(by))
  }

  private async isWriter(login: string): Promise<boolean> {
    const isWriter = this.writers.get(login) ?? (await this.fetchIsWriter(login))
    this.writers.set(login, isWriter)
    return isWriter
  }

  private async fetchIsWriter(username: string): Promise<boolean> {
    try {
      const schema = z.object({permission: z.string()})
      const {permission} = await this.api.get('GET /collaborators/{username}/permission', {username}, schema)
      return permission === 'admin' || permission === 'write'
    } catch (error) {
      if (isStatus(error, 404)) return false
      throw error
    }
  }
}
