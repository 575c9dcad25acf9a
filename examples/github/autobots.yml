# Audits the trail of a pull request, and checks that its tests would notice a fault.
# Copy it to .github/workflows/, and set two repository variables:
#   AUTOBOTS_REPO   OWNER/NAME of the repository that publishes Autobots' releases
#   AUTOBOTS_CHECK  the command that runs your tests, such as `npm test`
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
    env:
      AUTOBOTS_REPO: ${{ vars.AUTOBOTS_REPO }}
      AUTOBOTS_CHECK: ${{ vars.AUTOBOTS_CHECK }}
      BASE: ${{ github.event.pull_request.base.sha }}
    defaults:
      run:
        # Named, so that a failed download fails its pipe.
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          # The audit reads the whole history.
          fetch-depth: 0
          persist-credentials: false

      # Install your project's toolchain here, if the runner lacks it.

      - name: Install Autobots and its sandbox
        id: install
        run: |
          : "${AUTOBOTS_REPO:?Set the repository variable AUTOBOTS_REPO to OWNER/NAME}"
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          curl -fsSL "https://github.com/$AUTOBOTS_REPO/releases/latest/download/install.sh" | sh
          echo "$HOME/.local/bin" >> "$GITHUB_PATH"

      # Add --strict to fail a branch that was rebased or squashed, too.
      - name: Audit the trail, and run its checks again
        run: autobots trail verify --base "$BASE" --replay

      - name: Would the tests notice if the change were missing or wrong?
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          : "${AUTOBOTS_CHECK:?Set the repository variable AUTOBOTS_CHECK to your test command}"
          autobots verify --base "$BASE" --check "$AUTOBOTS_CHECK"
