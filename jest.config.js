export default {
  testEnvironment: 'node',
  roots: ['<rootDir>/__tests__'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {'^(\\.{1,2}/.*)\\.js$': '$1'},
  transform: {'^.+\\.ts$': ['ts-jest', {useESM: true}]},
  // Scenarios spend their time in child processes, so one worker a core is not too many.
  maxWorkers: '100%',
  // Only a guard against hangs: no test waits for the clock.
  testTimeout: 600_000
}
