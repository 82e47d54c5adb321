/**
 * The root of the one bundle. The entry files in dist each call one of these loaders, so a process evaluates only the
 * modules that it uses. The "eager" hint keeps every module in one file; it is still evaluated only when imported.
 */
type Loader = () => Promise<unknown>

/** By the name of the entry file's folder in dist. Loading an action or the command line runs it. */
export const loaders: Record<string, Loader> = {
  'build-train': () => import(/* webpackMode: "eager" */ './build-train.js'),
  verdict: () => import(/* webpackMode: "eager" */ './verdict.js'),
  land: () => import(/* webpackMode: "eager" */ './land.js'),
  cli: () => import(/* webpackMode: "eager" */ './cli.js'),
  library: () => import(/* webpackMode: "eager" */ '../index.js')
}
