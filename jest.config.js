export default {
  testEnvironment: 'node',
  roots: ['<rootDir>/__tests__'],
  // `npm run test:slow` runs the *.slow.ts files, whose time goes into whole workflows and many processes.
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {'^(\\.{1,2}/.*)\\.js$': '$1'},
  transform: {'^.+\\.ts$': ['ts-jest', {useESM: true}]},
  // Scenarios spend their time in child processes, so one worker a core is not too many.
  maxWorkers: '100%',
  // Jest never frees the ES modules of a test file, and a swollen worker is slow.
  workerIdleMemoryLimit: '1GB',
  // Only a guard against hangs: no test waits for the clock.
  testTimeout: 600_000
}
