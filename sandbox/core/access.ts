import {isPull, type Account, type Issue, type Repo, type Role, type Token} from './model.js'
import {Refusal} from './refusal.js'

const ROLES: Role[] = ['none', 'read', 'triage', 'write', 'maintain', 'admin']

export type Level = 'read' | 'write'

export function roleOf(repo: Repo, account: Account): Role {
  const role = repo.roles.get(account.login) ?? 'none'
  return role === 'none' && !repo.settings.private && account.type === 'User' ? 'read' : role
}

export function hasRole(repo: Repo, account: Account, least: Role): boolean {
  return ROLES.indexOf(roleOf(repo, account)) >= ROLES.indexOf(least)
}

function isInstalled(token: Token, repo: Repo): boolean {
  return token.repos?.includes(repo.fullName) ?? true
}

export function canSee(token: Token | undefined, repo: Repo): boolean {
  if (!repo.settings.private) return true
  if (!token) return false
  return token.kind === 'user' ? hasRole(repo, token.account, 'read') : isInstalled(token, repo)
}

/** `role` is what a person needs in order to write: anyone who can read may comment, and triage may label. */
export function can(token: Token | undefined, repo: Repo, scope: string, level: Level, role: Role = 'write'): boolean {
  if (!canSee(token, repo)) return false
  if (level === 'read' && (scope === 'metadata' || !repo.settings.private)) return true
  if (!token) return false
  if (token.kind === 'user') return level === 'read' || hasRole(repo, token.account, role)
  const held = isInstalled(token, repo) ? token.permissions[scope] : undefined
  return held === 'write' || held === level
}

export function forbidden(token: Token | undefined): Refusal {
  if (!token) return new Refusal(401, 'Requires authentication')
  return new Refusal(
    403,
    `Resource not accessible by ${token.kind === 'user' ? 'personal access token' : 'integration'}`
  )
}

export function demand(token: Token | undefined, repo: Repo, scope: string, level: Level, role?: Role): void {
  if (!can(token, repo, scope, level, role)) throw forbidden(token)
}

export function scopeOf(issue: Issue): string {
  return isPull(issue) ? 'pull-requests' : 'issues'
}

/** A job token never can. */
export function canBypass(token: Token, repo: Repo): boolean {
  return token.kind === 'user' ? hasRole(repo, token.account, 'admin') : token.kind === 'app' && token.bypass
}

export function associationOf(repo: Repo, account: Account): string {
  if (account === repo.owner) return 'OWNER'
  return (repo.roles.get(account.login) ?? 'none') === 'none' ? 'NONE' : 'COLLABORATOR'
}
