//! Links a debug build at a fixed address. Half a million relocations would else take most of each start,
//! and the tests start the program tens of thousands of times.

fn main() {
    let is = |name, value| std::env::var(name).is_ok_and(|given| given == value);
    if is("PROFILE", "debug")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
    {
        println!("cargo::rustc-link-arg=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
