# shellcheck shell=bash
# What every try can call. `get`, `post`, `send` and `run` keep what the user saw, and
# `shows`, `hides` and `status` judge it. Exit code 3 means that the user was let down.
set -e
SEEN=$PWD/.seen
STARTED=
trap '[ -z "$STARTED" ] || { kill $STARTED 2>/dev/null || :; wait; }' EXIT

free_port() {
  python3 -Sc 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}
PORT=$(free_port)
export PORT

# listen PORT COMMAND...: start a server, and wait until its port is open.
listen() {
  port=$1
  shift
  "$@" >>.server.log 2>&1 &
  STARTED="$STARTED $!"
  python3 -S "$HELPERS/wait.py" "$port" || { cat .server.log; exit 1; }
}
serve() { listen "$PORT" "$@"; }

# outside JSON: another company's service, at $OUTSIDE. It always gives this answer, and
# `received` is what it was sent.
outside() {
  OUTSIDE=http://127.0.0.1:$(free_port)
  : >.received
  listen "${OUTSIDE##*:}" python3 -S "$HELPERS/outside.py" "${OUTSIDE##*:}" "$1"
}
received() { run cat .received; }

# get PATH [CURL OPTION...]. React's markers between text nodes are dropped.
get() {
  path=$1
  shift
  : >.body
  STATUS=$(curl -sg -m 90 -b .cookies -c .cookies -o .body -w '%{http_code}' "$@" "http://127.0.0.1:$PORT$path") || :
  sed 's/<!-- -->//g' .body >"$SEEN"
}
# post PATH FORM [CURL OPTION...], and send PATH JSON [CURL OPTION...]
post() { path=$1 data=$2; shift 2; get "$path" -d "$data" "$@"; }
send() { post "$@" -H 'Content-Type: application/json'; }
run() { STATUS=0; "$@" >"$SEEN" 2>&1 || STATUS=$?; }
# sql FILE SCRIPT
sql() { python3 -Sc 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' "$@"; }
# Runs the script on standard input against the built page; see browse.mjs.
browse() { node "$HELPERS/browse.mjs"; }

fail() { printf '%s\n%s\n' "$(tail -c 500 "$SEEN")" "LET DOWN (status $STATUS): $1"; exit 3; }
shows() { grep -qF -- "$1" "$SEEN" || fail "it does not show $1"; }
hides() { ! grep -qF -- "$1" "$SEEN" || fail "it shows $1"; }
status() { [ "$STATUS" = "$1" ] || fail "the status is not $1"; }
