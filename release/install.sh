#!/bin/sh
# Installs a released Autobots binary, once its checksum matches.
#   AUTOBOTS_BIN        where it goes; ~/.local/bin by default
#   AUTOBOTS_DOWNLOADS  the address of the release's files; the release workflow fills in the default
set -eu

fail() {
  printf 'error: %s\nnext: %s\n' "$1" "$2" >&2
  exit 1
}

target() {
  case "$(uname -sm)" in
    'Linux x86_64') echo x86_64-unknown-linux-gnu ;;
    'Linux aarch64' | 'Linux arm64') echo aarch64-unknown-linux-gnu ;;
    'Darwin arm64') echo aarch64-apple-darwin ;;
    'Darwin x86_64') echo x86_64-apple-darwin ;;
    *) fail "there is no binary for $(uname -sm)" "On Windows, use WSL 2. Elsewhere, build it with cargo." ;;
  esac
}

download() {
  curl -fsSL --proto-redir '=https' -o "$work/$1" "$downloads/$1" ||
    fail "could not download $downloads/$1" "Check the network, and that curl is installed. Nothing was installed."
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
  downloads=${AUTOBOTS_DOWNLOADS:-@DOWNLOADS@}
  case $downloads in
    @*) fail "this copy of the installer belongs to no release" "Use the one on the release's page, or set AUTOBOTS_DOWNLOADS." ;;
  esac
  bin=${AUTOBOTS_BIN:-$HOME/.local/bin}
  platform=$(target)
  archive=autobots-$platform.tar.gz
  # Beside its place, so that one rename replaces even a binary that is running.
  { mkdir -p "$bin" && work=$(mktemp -d "$bin/.autobots.XXXXXX"); } ||
    fail "could not write to $bin" "Set AUTOBOTS_BIN to a folder of yours."
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM

  download "$archive.sha256"
  download "$archive"
  wanted=$(cut -d ' ' -f 1 "$work/$archive.sha256")
  if [ -z "$wanted" ] || [ "$wanted" != "$(checksum <"$work/$archive")" ]; then
    fail "$archive does not match its checksum" "Nothing was installed. Try again, and report it if it happens twice."
  fi
  tar -xzf "$work/$archive" -C "$work" autobots
  version=$("$work/autobots" --version) ||
    fail "the binary does not run on this machine" "On Linux it needs glibc 2.35 or later. Build it with cargo."
  mv -f "$work/autobots" "$bin/autobots"

  echo "$version is installed in $bin."
  case ":$PATH:" in
    *":$bin:"*) ;;
    *) echo "Add that folder to your PATH: export PATH=\"$bin:\$PATH\"" ;;
  esac
  echo "Next, run: autobots doctor"
}

# Last, so that a download that was cut short runs nothing.
main
