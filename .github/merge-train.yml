gates:
  ci:
    workflow: ci.yml
    jobs: [check]
    artifacts: [test-report-*]
    records: [jest.json]
    timeout: 45m
merge-method: merge
