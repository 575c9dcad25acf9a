//! Reads what a change does to its tests and its checks, and whether its code cheats.
