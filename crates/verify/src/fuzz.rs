//! Damaged output of test runners, and damaged scripts of demonstrations.

use crate::test_results::test_results;
use autobots_core::stored_demo::StoredDemo;
use autobots_testkit::fuzzing::{Dice, fuzz, mutated, require};

#[test]
fn any_output_of_a_test_runner_reads_the_same_in_colour() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/test_results/samples");
    let mut files = Vec::from_iter(
        std::fs::read_dir(folder)
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    files.sort();
    let samples = Vec::from_iter(files.iter().map(|file| std::fs::read(file).unwrap()));
    let words = [
        "FAIL ",
        "ok ",
        " passed",
        "4294967295",
        "99999999999999999999",
        "語",
        "\r",
        "    ",
    ];
    let make = move |dice: &mut Dice| mutated(dice, &samples, &words);
    fuzz("test output", 300, make, |input| {
        let text = String::from_utf8_lossy(input);
        let results = test_results(&text);
        require(
            test_results(&format!("\x1b[32m{text}")) == results,
            "colour changes the result",
        )?;
        Ok(results.is_some())
    });
}

#[test]
fn any_stored_demonstration_keeps_its_command_when_it_is_written_again() {
    let demo = StoredDemo {
        path: "1.sh".into(),
        example: "Café costs 3\n\n  Total | 3".into(),
        command: "# Start it\nnpm start &\ntest \"$(./shop)\" = 3".into(),
    };
    let make = move |dice: &mut Dice| {
        mutated(
            dice,
            &[demo.text()],
            &["# >", "#", "\r", "\n", "\u{2028}", "語"],
        )
    };
    fuzz("demonstrations", 300, make, |input| {
        let read = StoredDemo::read("1.sh", input);
        let again = StoredDemo::read("1.sh", read.text().as_bytes());
        let code = |demo: &StoredDemo| {
            let lines = demo
                .command
                .lines()
                .map(str::trim)
                .filter(|it| !it.is_empty() && !it.starts_with('#'));
            Vec::from_iter(lines.map(String::from))
        };
        require(code(&again) == code(&read), "the command has changed")?;
        Ok(read.example != "1.sh")
    });
}
