//! Finds out how a project is set up and checked, and makes a clone ready to run.
