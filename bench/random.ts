/** Seeded random numbers for the benchmark. */

/** MurmurHash3's finalizer. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b)
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35)
  return (second ^ (second >>> 16)) >>> 0
}

/** Uniform in [0, 1): a Weyl sequence through `mix`. Each list of whole numbers seeds a stream of its own. */
export function randomFrom(...seeds: number[]): () => number {
  let state = seeds.reduce((mixed, seed) => mix(mixed + seed), 0)
  return () => mix((state = (state + 0x9e3779b9) >>> 0)) / 2 ** 32
}

/** The index that a uniform number picks, where each has a chance in proportion to its weight. */
export function pickBy(weights: readonly number[], uniform: number): number {
  let left = uniform * weights.reduce((sum, weight) => sum + weight, 0)
  const index = weights.findIndex(weight => (left -= weight) < 0)
  return index < 0 ? weights.length - 1 : index
}

/** The Box–Muller transform: two uniform numbers give a standard normal one. */
export function normalFrom(random: () => number): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random())
}
