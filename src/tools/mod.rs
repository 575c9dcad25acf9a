//! What a model may ask for.

pub mod files;
