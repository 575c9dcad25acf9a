name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  first-run:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          cargo install --locked --debug --path . --target-dir target
      - name: Type-check the build for Intel Macs
        run: |
          rustup target add x86_64-apple-darwin
          cargo check --locked --all-features --target x86_64-apple-darwin
      # A Mac has none of the containers, desktop bus or network namespaces that the other tests need.
      - name: The rules, and the tests of a first run
        run: |
          cargo test --locked -p autobots-core -p autobots-syntax -p autobots-model -p autobots-journal
          cargo test --locked --test cli -- first_run:: demos:: application:: review:: planning::
      - name: Doctor
        if: ${{ !cancelled() }}
        run: |
          cp -R examples/counter "$RUNNER_TEMP/counter"
          cd "$RUNNER_TEMP/counter"
          git init -q && git add -A && git -c user.name=CI -c user.email=ci@example.com commit -qm Start
          # There is no model here, so only the other rows must be well.
          autobots doctor --bundle --json >doctor.json || true
          cat ~/.local/share/autobots/doctor.txt
          jq -e '[.checks[] | select(.name != "models") | .ok] | all' doctor.json
          jq -e '.checks[] | select(.name == "browser") | .detail | startswith("A page opens")' doctor.json
      - name: The demo, whose demonstrations use the browser that doctor fetched
        if: ${{ !cancelled() }}
        run: |
          autobots demo | tee demo.txt
          grep -q 'data:image/jpeg' "$(grep -o '/[^ ]*report.html' demo.txt | tail -1)"
