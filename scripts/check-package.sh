#!/usr/bin/env bash
# Installs the package outside the checkout, from the tarball of `npm pack` and from a local git URL, on every node binary
# that is named. Each copy must land a branch by its command, and compile and run a program that uses its library.
# The tarball holds the work tree's dist; the git URL, that of HEAD.
# usage: scripts/check-package.sh [NODE...]
set -euo pipefail
shopt -s inherit_errexit

project=$(cd "$(dirname "$0")/.." && pwd)
npm=$(command -v npm)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[ $# -gt 0 ] || set -- node

fail() {
  echo "check-package: $*" >&2
  exit 1
}

# A repository with one branch that must land and one that must not.
make_repository() {
  git init --quiet --initial-branch=main .
  git config user.name writer
  git config user.email writer@example.com
  git commit --quiet --allow-empty --message 'Start'
  for branch in good bad; do
    git switch --quiet --create "$branch" main
    touch "$branch"
    git add "$branch"
    git commit --quiet --message "Add $branch"
  done
  git switch --quiet main
}

# Compiles a user's program against the installed types, and runs it. The current folder is that user's project.
check_library() {
  local kind=$1 output
  cp "$project/__tests__/project/library-user.mts" .
  node "$project/node_modules/typescript/bin/tsc" library-user.mts --strict --module nodenext --skipLibCheck false \
    --target es2022 --lib es2023 --types node --typeRoots "$project/node_modules/@types" ||
    fail "the types in the $kind do not compile"
  mkdir repository
  (cd repository && make_repository)
  # GitHub's toolkit complains of a missing event file as it loads, so this shows whether the import has loaded it.
  output=$(GITHUB_EVENT_PATH=$PWD/absent.json node library-user.mjs repository 2>&1) || fail "the library in the $kind failed: $output"
  [ "$output" = 'done' ] || fail "the library in the $kind printed: $output"
}

check() {
  local node=$1 kind=$2 source=$3 place status=0
  place=$(mktemp -d "$scratch/with space.XXXXXX")
  mkdir "$place/bin" "$place/user" "$place/repository"
  ln -s "$node" "$place/bin/node"
  local PATH="$place/bin:$place/user/node_modules/.bin:$PATH"

  cd "$place/user"
  echo '{"private": true}' > package.json
  # Offline, with an empty cache: the package must need nothing else.
  "$npm" install --offline --cache "$place/cache" --no-audit --no-fund --loglevel=error "$source" > /dev/null
  [ -x node_modules/.bin/merge-train ] || fail "the $kind installs no merge-train command"
  [ "$(merge-train --version)" = "$version" ] || fail "the $kind does not report version $version"
  check_library "$kind"

  cd "$place/repository"
  make_repository
  merge-train run --json --gate 'test ! -e bad' good bad > ../result.json 2> ../log || status=$?
  local outcome
  outcome=$(node -p 'const {landed, ejected} = require("../result.json"); `${landed}; ${ejected.map(e => e.reason)}`' || true)
  if [ "$status: $outcome: $(git ls-tree --name-only main)" != '1: good; culprit: good' ]; then
    cat ../log ../result.json >&2
    fail "from the $kind on Node $(node --version), the train did not land exactly the good branch"
  fi
  echo "ok: $kind on Node $(node --version)"
}

version=$(cd "$project" && node -p 'require("./package.json").version')
tarball=$scratch/$(cd "$project" && "$npm" pack --loglevel=error --pack-destination "$scratch")
# A clone, so that the URL names a branch even when the checkout is detached or shallow.
git clone --quiet --no-local "$project" "$scratch/clone" 2> /dev/null
git -C "$scratch/clone" switch --quiet --force-create check-package

for name in "$@"; do
  node=$("$name" -p process.execPath)
  (check "$node" tarball "$tarball")
  (check "$node" 'git URL' "git+file://$scratch/clone#check-package")
done
