use super::super::{Novelty, TargetShape};
use super::{file, found, labels, targets};

#[test]
fn each_hunk_of_a_script_is_undone_alone_and_comments_are_passed_over() {
    let old = "# old\nset -e\nif [ $1 -gt 5 ]; then\n  echo big\nfi\n";
    let new = "# new\nset -e\nif [ $1 -ge 5 ]; then\n  echo big\nfi\necho done\n";
    let found = found("run.sh", old, new);
    assert_eq!(labels(&found), ["line 3 of run.sh", "line 6 of run.sh"]);
    assert_eq!(
        found[0].novelty,
        Novelty::Behaviour("`-gt` became `-ge`".into())
    );
    assert_eq!(
        found[0].revert.as_ref().and_then(|m| m.apply(new)),
        Some(new.replace("-ge", "-gt"))
    );
    assert_eq!(found[0].finer[1].apply(new), Some(new.replace('5', "6")));
    assert_eq!(
        found[1].gut[0].apply(new),
        Some(new.replace("echo done\n", ""))
    );
}

#[test]
fn a_new_file_is_undone_by_deleting_it_unless_it_only_moved() {
    let new = file("b.rb", "", "puts 1\n");
    let found = targets(std::slice::from_ref(&new), "");
    assert_eq!(
        found[0].revert.as_ref().map(|m| m.apply("puts 1\n")),
        Some(None)
    );
    assert!(targets(&[file("a.rb", "puts 1\n", ""), new], "").is_empty());
}

#[test]
fn many_hunks_are_merged_down_to_six() {
    let text = |value| {
        (0..20)
            .map(|n| format!("a{n}: {value}\nb{n}: 0\n"))
            .collect::<String>()
    };
    let found = found("rates.yaml", &text(2), &text(3));
    assert_eq!(
        found.iter().map(|t| t.shape).collect::<Vec<_>>(),
        [TargetShape::Data; 6]
    );
    let undone = found
        .iter()
        .filter_map(|t| t.revert.as_ref()?.apply(&text(3)));
    assert_eq!(
        undone
            .map(|text| text.matches(": 2").count())
            .sum::<usize>(),
        20
    );
}

#[test]
fn code_that_does_not_parse_falls_back_to_hunks() {
    let found = found("a.py", "x = 1\n", "x = 1\ndef (:\n");
    assert_eq!(
        found.iter().map(|t| t.shape).collect::<Vec<_>>(),
        [TargetShape::Hunk]
    );
}

#[test]
fn each_changed_shell_function_is_broken_once_and_still_parses() {
    let old = "same() { date; }\nwide() {\n  a=1\n  pwd\n  b=1\n}\n";
    let more = "function sub() ( cd /; ls )\nlog() { echo x >&2; }\nidle() { :; }\n";
    let new = old.replace('1', "2") + more;
    let found = found("run.sh", old, &new);
    let mutants = found.iter().flat_map(|target| &target.wrong);
    let mutants: Vec<_> = mutants.map(|wrong| &wrong.mild).collect();
    assert_eq!(
        Vec::from_iter(mutants.iter().map(|mutant| &mutant.what)),
        [
            "made wide() do nothing",
            "made wide() print a wrong answer",
            "made sub() do nothing",
            "made sub() print a wrong answer"
        ]
    );
    for text in mutants.iter().filter_map(|mutant| mutant.apply(&new)) {
        let mut bash = std::process::Command::new("bash");
        let parsed = bash.args(["-n", "-c", &text]).status();
        assert!(parsed.is_ok_and(|status| status.success()), "{text}");
    }
}

/// Each passage of a new file, with the swaps that are tried in it.
fn swaps(path: &str, text: &str) -> Vec<String> {
    let found = found(path, "", text);
    let passages = found.iter().flat_map(|target| &target.passages);
    let described = passages.map(|passage| {
        let swaps = passage.mutants.iter().map(|mutant| {
            let parts: Vec<_> = mutant.what.split('`').collect();
            format!(" [{} {}]", parts[1], parts[3])
        });
        format!("{}:{}", passage.label, swaps.collect::<String>())
    });
    described.collect()
}

#[test]
fn each_function_of_any_language_has_its_operators_numbers_and_truths_changed() {
    let c = "#include <a2.h>\n/* 1 + 1\n * 2 */\nint fee(int *x)\n{\n    char b[64];\n    return *x * 10; // 3 - 1\n}\n\n\
             const char *name(void) { return pick(\"4 + 4\", '5'); }\nint same(int x) { return x; }\n";
    assert_eq!(
        swaps("a.c", c),
        ["fee() in a.c: [* +] [10 11]", "name() in a.c:"]
    );
    let java = "import a.*;\nclass A {\n  private final List<Integer> all;\n  A(List<Integer> all) {\n    this.all = all;\n  }\n  \
                @Override\n  public boolean big(long n) {\n    log.info(\"n\" + 1);\n    if (n >= 5L) {\n      return true;\n    }\n    return no(n);\n  }\n}\n";
    assert_eq!(
        swaps("A.java", java),
        ["big() in A.java: [>= <] [5L 6L] [true false]"]
    );
    let ruby = "=begin\n1 + 1\n=end\nRATE = 3 # 4\ndef fee(x)\n  <<~TEXT\n    é 7 - 7\n  TEXT\n  x - RATE\nend\n";
    assert_eq!(swaps("a.rb", ruby), ["a.rb: [3 4]", "fee() in a.rb: [- +]"]);
    let php = "<?php\n# 1\nfunction may($u) {\n  return $u->age > 17 && $u->ok;\n}\n";
    assert_eq!(
        swaps("a.php", php),
        ["may() in a.php: [&& ||] [> <=] [17 18]"]
    );
    let shell = "#!/bin/sh\nls -l * 2>&1 > out\necho \"it's 9: $(($1 * $#))\"\n";
    assert_eq!(swaps("a.sh", shell), ["a.sh: [* +]"]);
    assert_eq!(swaps("a.sql", "create table a (b varchar(9));\n"), [""; 0]);
}
