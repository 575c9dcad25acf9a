//! Turns a commit and its checks into evidence.

mod tally;
