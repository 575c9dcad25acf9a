//! The real binary, with real git, processes, sandbox and HTTP. Only the model is scripted.
#![cfg(test)]

mod cast;
mod desktop;
#[path = "../../src/fuzzing/dice.rs"]
mod dice;
#[path = "../../src/sandbox/tests/podman.rs"]
mod podman;
mod receiver;
#[path = "../../src/scripted/mod.rs"]
mod scripted;
mod world;

mod agent;
mod agent_loop;
mod audit;
mod browser;
mod clones;
mod commands;
mod compaction;
mod confinement;
mod container;
mod context;
mod control;
mod cost;
mod crash;
mod dashboard;
mod earlier;
mod engines;
mod evidence;
mod faults;
mod gates;
mod git;
mod guard;
mod hooks;
mod human;
mod install;
mod intent;
mod jobs;
mod land;
mod latency;
mod limits;
mod manual;
mod mcp;
mod notifications;
mod permissions;
mod planning;
mod plans;
mod plugins;
mod probes;
mod projects;
mod proof;
mod proxy;
mod pull_request;
mod rail;
mod replanning;
mod report;
mod repos;
mod resuming;
mod review;
mod router;
mod setting_up;
mod sizes;
mod skills;
mod soak;
mod spending;
mod stored;
mod subagents;
mod supervision;
mod survival;
mod tool_hooks;
mod toolchains;
mod trail;
mod trying;
mod watchers;
mod web;
mod workers;
