//! Runs commands where they cannot reach the user's files, keys or network.
