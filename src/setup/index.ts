/** What the `init` and `doctor` commands load when they run. */
export {openCheckout} from './analysis/checkout.js'
export {examine} from './doctor/doctor.js'
export {writeChanges, planInit} from './init/init.js'
export {findOwnSource} from './init/own-version.js'
export {appSteps} from './init/app-steps.js'
export {askGitHub} from './init/ask-github.js'
export {describePlan, describeWays} from './init/describe-plan.js'
