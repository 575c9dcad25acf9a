//! The secrets in this process's environment.

use autobots_core::text::Redactor;

/// The values of this process's variables whose names look secret.
pub fn secrets_in_environment() -> Vec<String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| Redactor::is_secret(name, value))
        .map(|(_, value)| value)
        .collect()
}
