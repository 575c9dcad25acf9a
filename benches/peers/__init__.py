"""Autobots beside Claude Code, Codex and mini-swe-agent, on the same scripted work."""
