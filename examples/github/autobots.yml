# Checks that a pull request's tests would notice a fault, and audits its trail.
# Copy it to .github/workflows/. In its last line, put the repository that publishes Autobots, and a release's tag.
name: Autobots

on: pull_request

permissions:
  contents: read

concurrency:
  group: autobots-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          # The audit reads the whole history.
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/autobots@v0.1.0
