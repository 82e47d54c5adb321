/** The dependency graph of a git tree. Only the runs that need it import this module. */
export {findAffected} from './affected.js'
export {Facts} from './facts.js'
export {GateGraph} from './gate-graph.js'
export {Project} from './project.js'
export {findUnknownPackages} from './unknown-packages.js'
