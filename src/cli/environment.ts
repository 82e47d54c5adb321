/** Reads GitHub's token, repository and addresses from environment variables. */

export type GitHubEnvironment = Partial<Record<'token' | 'repository' | 'serverUrl' | 'apiUrl', string>>

/** An empty variable counts as unset, as it does in a workflow. */
export function githubEnvironment({env} = process): GitHubEnvironment {
  const address = (url: string | undefined): string | undefined => url?.replace(/\/+$/, '') || undefined
  return {
    token: env.GITHUB_TOKEN || env.GH_TOKEN || undefined,
    repository: env.GITHUB_REPOSITORY || undefined,
    serverUrl: address(env.GITHUB_SERVER_URL),
    apiUrl: address(env.GITHUB_API_URL)
  }
}
