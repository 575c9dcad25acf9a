#!/bin/bash
# Starts an app, and opens its first page. It is a guess, so it passes even if there is no page.
log=$(mktemp)
(export PYTHONUNBUFFERED=1; "$@") >"$log" 2>&1 &
for _ in $(seq 150); do
  for tried in $(grep -Eo '[0-9]{4,5}' "$log" | head -20) "$PORT" 3000 8000; do
    if (: <>"/dev/tcp/localhost/$tried") 2>/dev/null; then
      autobots-browser open "localhost:$tried"
      exit 0
    fi
  done
  kill -0 $! 2>/dev/null || break
  sleep 0.2
done
