//! Talks to model providers.
