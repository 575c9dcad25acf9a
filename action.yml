name: Autobots
description: Check that a change's tests would notice a fault, and audit any review trail. It needs no model and no key.

inputs:
  base:
    description: Where the change starts.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  check:
    description: The command that runs your tests, if what is detected is wrong.
    default: ""

runs:
  using: composite
  steps:
    - name: Install Autobots and its sandbox
      shell: bash
      env:
        AUTOBOTS_DOWNLOADS: https://github.com/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/release/action" install'
    - name: Verify the change, and audit its trail
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        CHECK: ${{ inputs.check }}
      run: '"$GITHUB_ACTION_PATH/release/action" verify'
