name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest Ubuntu sets the oldest glibc that the binary runs on.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      LIBZ_SYS_STATIC: "1"
      LIBGIT2_NO_PKG_CONFIG: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --locked --profile dist --features workers --target "$TARGET"
          release/package "target/$TARGET/dist/autobots" "$TARGET" dist
      - name: Install the archive, and check that it is the tag's version
        run: |
          AUTOBOTS_DOWNLOADS="file://$PWD/dist" AUTOBOTS_BIN="$RUNNER_TEMP" sh release/install.sh
          test "$("$RUNNER_TEMP/autobots" --version)" = "autobots ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          downloads="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed "s|@DOWNLOADS@|$downloads|" release/install.sh >dist/install.sh
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "Install it with \`curl -fsSL $downloads/install.sh | sh\`"
