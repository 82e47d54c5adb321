export {openCheckout} from './checkout.js'
export {examine} from './doctor.js'
export {carryOut, planInit} from './init.js'
export {sourceOf} from './source.js'
