//! The `autobots` program.

fn main() -> std::process::ExitCode {
    autobots::main()
}
