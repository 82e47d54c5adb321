// Installs the locked dependencies unless they are already there, so that `npm start` and `npm test` work on a fresh clone.
import {spawnSync} from 'node:child_process'
import {existsSync, readFileSync} from 'node:fs'

const packagesOf = file => JSON.parse(readFileSync(file, 'utf8')).packages

function isInstalled() {
  if (!existsSync('node_modules/.package-lock.json')) return false
  const installed = packagesOf('node_modules/.package-lock.json')
  return Object.entries(packagesOf('package-lock.json')).every(
    ([path, locked]) => path === '' || locked.optional || installed[path]?.version === locked.version
  )
}

if (!isInstalled()) {
  console.error('Installing dependencies...')
  const command = 'npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error'
  process.exit(spawnSync(command, {shell: true, stdio: ['ignore', 2, 2]}).status ?? 1)
}
