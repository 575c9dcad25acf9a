//! Holds the manual's list of commands to their `--help`. `UPDATE_EXPECT=1` rewrites the list.

use clap::{Arg, Command, CommandFactory};

use super::Arguments;

#[test]
fn the_manual_lists_every_command_and_flag() {
    let mut page = String::new();
    for command in Arguments::command().get_subcommands() {
        describe(&mut page, "autobots", command);
    }
    autobots_testkit::manual::assert_generated("commands.md", &page);
}

fn describe(page: &mut String, parent: &str, command: &Command) {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        for inner in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            describe(page, &name, inner);
        }
        return;
    }
    let about = command.get_about().expect("each command says what it does");
    *page += &format!("\n## `{name}`\n\n{about}.\n");
    let shown = command.get_arguments().filter(|it| !it.is_hide_set());
    let items = String::from_iter(shown.map(item));
    if !items.is_empty() {
        *page += &format!("\n{items}");
    }
}

fn item(argument: &Arg) -> String {
    let value = match argument.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => argument.get_id().as_str().to_uppercase(),
    };
    let usage = match argument.get_long() {
        None => value,
        Some(long) if argument.get_action().takes_values() => format!("--{long} {value}"),
        Some(long) => format!("--{long}"),
    };
    match argument.get_help() {
        Some(help) => format!("- `{usage}`: {help}\n"),
        None => format!("- `{usage}`\n"),
    }
}
