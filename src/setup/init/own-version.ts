/** Finds the repository and commit that this copy of merge-train was installed from, for `uses:`. */
import {existsSync, readFileSync} from 'node:fs'
import {basename, join} from 'node:path'
import {z} from 'zod'
import {Git} from '../../git/git.js'
import {tryGit, repositoryOf} from '../analysis/checkout.js'

const lockSchema = z.object({packages: z.record(z.string(), z.object({resolved: z.string().optional()}))})

function address(url: string | undefined, ref: string | undefined): string | undefined {
  const repository = repositoryOf(url)
  return /(^|[/@])github\.com[:/]/.test(url ?? '') && repository && ref ? `${repository}@${ref}` : undefined
}

/** npm's lock file has the repository and commit of a package that was installed from git. */
function fromLock(folder: string): string | undefined {
  try {
    const {packages} = lockSchema.parse(JSON.parse(readFileSync(join(folder, '../.package-lock.json'), 'utf8')))
    const url = packages[`node_modules/${basename(folder)}`]?.resolved
    return address(url, url?.split('#')[1])
  } catch {
    return undefined
  }
}

/** The newest commit of a clone that its origin is known to have. */
async function fromClone(folder: string): Promise<string | undefined> {
  if (!['.git', 'actions/build-train/action.yml'].every(path => existsSync(join(folder, path)))) return undefined
  const git = new Git(folder)
  const pushed = await tryGit(git, 'for-each-ref', '--count=1', '--contains=HEAD', 'refs/remotes/origin', 'refs/tags')
  const commit = await tryGit(git, ...(pushed ? ['rev-parse', 'HEAD'] : ['merge-base', 'HEAD', 'origin/HEAD']))
  return address(await tryGit(git, 'config', 'remote.origin.url'), commit)
}

/** `OWNER/REPO@COMMIT` of the copy of merge-train in `folder`, if it came from github.com. */
export async function findOwnSource(folder: string): Promise<string | undefined> {
  return fromLock(folder) ?? (await fromClone(folder))
}
