//! Gives Java a home folder that lasts. It takes its own from the user database, and not from `HOME`.

use std::path::Path;

use crate::environment::{Env, pairs};
use crate::tree;
use autobots_core::error::Result;

/// A daemon would outlive a sandbox that cannot end it, and serve the next from inside the old one.
const GRADLE_PROPERTIES: &str = "org.gradle.daemon=false
org.gradle.console=plain
org.gradle.welcome=never
kotlin.compiler.execution.strategy=in-process
";

/// Fills a folder in the build cache `builds`, and gives the variables that lead to it.
/// `maven_settings` are the user's, with no logins.
pub fn furnish_home(builds: &Path, maven_settings: Option<&str>) -> Result<Env> {
    let home = builds.join("java");
    for (path, text) in [
        (".m2/settings.xml", maven_settings.unwrap_or("<settings/>")),
        (".gradle/gradle.properties", GRADLE_PROPERTIES),
        (".gradle/init.gradle", include_str!("results.gradle")),
        ("tmp/.keep", ""),
    ] {
        tree::write(builds, &format!("java/{path}"), text.as_bytes(), false)?;
    }
    let home = home.display();
    Ok(pairs(&[
        // On a Mac, Java also passes over TMPDIR, and the folder that it chooses cannot be written.
        (
            "_JAVA_OPTIONS",
            &format!("\"-Duser.home={home}\" \"-Djava.io.tmpdir={home}/tmp\""),
        ),
        ("GRADLE_USER_HOME", &format!("{home}/.gradle")),
        ("MAVEN_USER_HOME", &format!("{home}/.m2")),
    ]))
}
