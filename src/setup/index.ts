export {openCheckout} from './analysis/checkout.js'
export {examine} from './doctor/doctor.js'
export {carryOut, planInit} from './init/init.js'
export {sourceOf} from './init/own-version.js'
