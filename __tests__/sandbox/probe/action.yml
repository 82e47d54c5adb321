name: Probe
description: Uses the real toolkit, so that the stand-in's runner and artifact service can be tested.
inputs:
  token:
    description: The token to call the API with.
    default: ${{ github.token }}
  artifact:
    description: The name of an artifact to upload, and download again.
runs:
  using: node24
  main: index.js
