use super::super::{Mutant, MutationTarget, Watch, control, guttings};
use super::{file, targets};
use crate::{FileChange, FileTexts};
use std::process::Command;

/// A program whose last line calls everything above it, and prints the results.
struct Sample {
    folder: tempfile::TempDir,
    change: FileChange,
    command: String,
    targets: Vec<MutationTarget>,
}

impl Sample {
    fn new(path: &str, command: &str, old: &str, new: &str) -> Self {
        let folder = tempfile::tempdir().expect("a folder");
        let change = file(path, old, new);
        let marker = folder.path().join("mar\"ker");
        let targets = targets(std::slice::from_ref(&change), &marker.to_string_lossy());
        Self {
            folder,
            change,
            command: command.into(),
            targets,
        }
    }

    fn target(&self, name: &str) -> &MutationTarget {
        self.targets
            .iter()
            .find(|target| target.name == name)
            .expect(name)
    }

    /// What it prints, then "!" if it failed and "*" if it left the marker.
    fn run(&self, text: &str) -> String {
        let folder = self.folder.path();
        std::fs::write(folder.join(&self.change.path), text).expect("a file");
        let output = Command::new("sh")
            .args(["-c", &self.command])
            .current_dir(folder)
            .output()
            .expect("a shell");
        let mut seen = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        if !output.status.success() {
            seen += &format!("!{}", String::from_utf8_lossy(&output.stderr));
        }
        if std::fs::remove_file(folder.join("mar\"ker")).is_ok() {
            seen.push('*');
        }
        seen
    }

    fn with(&self, mutant: &Mutant) -> String {
        let text = self.change.new.as_deref().expect("a new side");
        self.run(&mutant.apply(text).expect("an edit"))
    }

    /// As a demonstration first meets it.
    fn gutted(&self) -> String {
        let files = std::slice::from_ref(&self.change);
        guttings(files, &FileTexts::new(), true)[0][0].1.clone()
    }

    /// Under the control, gutted, too high and too low.
    fn outcomes(&self, name: &str) -> Vec<String> {
        let target = self.target(name);
        let control = control(std::slice::from_ref(&self.change), &self.targets);
        let mutants = target
            .gut
            .iter()
            .take(1)
            .chain(target.wrong.iter().map(|wrong| &wrong.mild));
        std::iter::once(self.run(&control[0].1))
            .chain(mutants.map(|mutant| self.with(mutant)))
            .collect()
    }
}

#[test]
fn python_values_are_falsified_and_the_originals_left_untouched() {
    let new = "import dataclasses, decimal\n@dataclasses.dataclass(frozen=True)\nclass P:\n  n: int\nKEPT = [P(50), 'az 10']\n\
        def f():\n  'Doc.'\n  return KEPT, decimal.Decimal(10)\nprint(f(), KEPT[0].n, f.__doc__)\n";
    assert_eq!(
        Sample::new("a.py", "python3 a.py", "", new).outcomes("f"),
        [
            "([P(n=50), 'az 10'], Decimal('10')) 50 Doc.",
            "None 50 Doc.",
            "([P(n=55), 'ba 21'], Decimal('11.02')) 50 Doc.*",
            "([P(n=50)], Decimal('8.98')) 50 Doc.*"
        ]
    );
}

#[test]
fn a_generator_stays_one_and_an_opaque_value_leaves_no_mark() {
    let new = "def g(): yield 5; yield object\ndef h(): return object\nprint(list(g())[:1], h() is object)\n";
    let sample = Sample::new("a.py", "python3 a.py", "", new);
    assert_eq!(
        sample.outcomes("g"),
        ["[5] True", "[] True", "[6] True*", "[4] True*"]
    );
    assert_eq!(
        sample.outcomes("h"),
        ["[5] True", "[5] False", "[5] True", "[5] True"]
    );
}

#[test]
fn javascript_is_falsified_through_promises_in_both_kinds_of_module() {
    let new = "const process = 0, f = async () => ({ n: 20, s: 'a1 7' });\nf().then(v => console.log(JSON.stringify(v)))\n";
    for (path, command) in [("a.cjs", "node a.cjs"), ("a.mjs", "node a.mjs")] {
        assert_eq!(
            Sample::new(path, command, "", new).outcomes("f"),
            [
                r#"{"n":20,"s":"a1 7"}"#,
                "undefined",
                r#"{"n":22,"s":"b2 8"}*"#,
                r#"{"n":18,"s":"a1 6"}*"#
            ]
        );
    }
}

#[test]
fn rust_mutants_build_with_warnings_denied() {
    let new = "#![deny(warnings)]\nstruct P { n: u32, s: String }\n\
        fn f(a: &str) -> Result<P, std::num::ParseIntError> { let n = a.parse()?; loop { return Ok(P { n, s: format!(\"a {n}\") }) } }\n\
        fn main() { if let Ok(p) = f(\"20\") { println!(\"{} {}\", p.n, p.s) } }\n";
    assert_eq!(
        Sample::new("a.rs", "rustc --edition 2021 a.rs && ./a", "", new).outcomes("f"),
        ["20 a 20", "0", "22 b 31*", "18 a 21*"]
    );
}

#[test]
fn go_results_are_falsified_after_deferred_calls() {
    let new = "package main\nimport \"fmt\"\ntype p struct { n int; s []string }\n\
        func f() (r *p, err error) { defer func() { r.n *= 2 }(); r = &p{10, []string{\"a\"}}; return }\nfunc main() { fmt.Println(f()) }\n";
    assert_eq!(
        Sample::new("a.go", "go run a.go", "", new).outcomes("f"),
        [
            "&{20 [a]} <nil>",
            "<nil> <nil>",
            "&{22 [b]} <nil>*",
            "&{18 []} <nil>*"
        ]
    );
}

#[test]
fn a_watched_run_behaves_the_same_and_notes_only_the_lines_that_ran() {
    #[rustfmt::skip]
    let cases = [
        ("a.py", "python3 a.py", "def f(a):\n  'Doc.'\n  if a == 2: return abs(4)\n  g = lambda n: n + 1\n  return g(a) if a else 7\nprint(f(1))\n", vec![3]),
        ("a.mjs", "node a.mjs", "function f(a) {\n  if (a == 2) return 4\n  const g = n => n + 1\n  switch (a) { case 1: return g(a) }\n  return 7\n}\nconsole.log(f(1))\n", vec![2, 5]),
        ("a.go", "go run a.go", "package main\nimport \"fmt\"\nfunc f(a int) int {\n\tif a == 2 {\n\t\treturn 4\n\t}\n\treturn a + 1\n}\nfunc main() { fmt.Println(f(1)) }\n", vec![5]),
        ("a.rs", "rustc --edition 2021 a.rs && ./a", "#![deny(warnings)]\nfn f(a: u8) -> u8 {\n    match a {\n        2 => 4,\n        _ => a + 1,\n    }\n}\nfn main() { println!(\"{}\", f(1)) }\n", vec![4]),
    ];
    for (path, command, code, mut unreached) in cases {
        let sample = Sample::new(path, &format!("{command} && cp 'mar\"ker' notes"), "", code);
        let marker = sample.folder.path().join("mar\"ker");
        let files = std::slice::from_ref(&sample.change);
        let watch = Watch::of(files, &sample.targets, &[], &marker.to_string_lossy());
        assert_eq!(sample.run(&watch.texts[0].1), "2*", "{path}");
        let notes = std::fs::read_to_string(sample.folder.path().join("notes")).expect("notes");
        let steps = sample.target("f").steps.iter();
        let missed = steps.filter(|step| !notes.contains(&format!("{}\t", step.mark)));
        // Python's last line ran, but for its `else`.
        unreached.extend((path == "a.py").then_some(5));
        assert_eq!(
            Vec::from_iter(missed.map(|step| step.line)),
            unreached,
            "{path}"
        );
    }
}

#[test]
fn a_handler_that_does_nothing_still_passes_its_request_on_or_ends_it() {
    let call = "const res = { status: () => res, send: (s) => console.log('sent', s), set: () => {}, end: () => console.log('ended') };\n\
        f({}, res, () => console.log('passed'));\n";
    for (function, working, idle) in [
        (
            "const f = (req, res, next) => (req.user ? next() : res.status(401).send('no'));",
            "sent no",
            "passed",
        ),
        (
            "function f(req, res, next) { try { res.send('ok'); } catch (error) { next(error); } }",
            "sent ok",
            "ended",
        ),
        (
            "const f = (req, res) => res.status(404).send('gone');",
            "sent gone",
            "ended",
        ),
    ] {
        let sample = Sample::new("a.js", "node a.js", "", &format!("{function}\n{call}"));
        assert_eq!(sample.outcomes("f"), [working, idle], "{function}");
    }
    // Ending the reply in these would fail a test that never looks at what they do.
    for function in [
        "function f(req, res) { res.set('a', 'b'); console.log(req); }",
        "function f(req, res) { if (res.json) res.json(); console.log(req); }",
    ] {
        let sample = Sample::new("a.js", "node a.js", "", &format!("{function}\n{call}"));
        assert_eq!(sample.outcomes("f"), ["{}", ""], "{function}");
    }
}

#[test]
fn a_gutted_middleware_lets_the_request_through() {
    let python = "import asyncio\nasync def guard(request, call_next):\n  if not request: return 'no'\n  return await call_next(request)\n";
    let go = "package main\nimport \"fmt\"\nfunc guard(next func(int, int)) func(int, int) {\n\
        return func(w, r int) {\nif r == 0 { fmt.Println(\"no\"); return }\nnext(w, r)\n}\n}\n";
    for (path, command, guard, call) in [
        (
            "a.py",
            "python3 a.py",
            python,
            "print(asyncio.run(globals()['guard']('', lambda _: asyncio.sleep(0, 'passed'))))\n",
        ),
        (
            "a.go",
            "go run a.go",
            go,
            "func main() { guard(func(int, int) { fmt.Println(\"passed\") })(0, 0) }\n",
        ),
    ] {
        let new = format!("{guard}\n\n\n{call}");
        let sample = Sample::new(path, command, &format!("\n\n\n{call}"), &new);
        assert_eq!(
            [&new, &sample.gutted()].map(|it| sample.run(it)),
            ["no", "passed"]
        );
    }
}

#[test]
fn a_gutted_app_still_starts_however_an_unchanged_file_starts_it() {
    let app = "const fee = () => 490;\nfunction open() { return { transaction: (work) => work }; }\n\
        function routes(app, db) {\n  const charge = db.transaction(() => fee());\n  app.get('/', (req, res) => res.end(charge()));\n}\n\
        module.exports = { open, routes };\n";
    let start = "const app = { get: (_, it) => (app.it = it) }, all = require('./app.js');\n";
    let serve =
        "console.log('up');\napp.it({}, { end: (body) => console.log(body ?? 'empty') });\n";
    let outcomes = |calls: &str| {
        let sample = Sample::new("app.js", "node main.js 2>/dev/null", "", app);
        let main = format!("{start}{calls}\n{serve}");
        std::fs::write(sample.folder.path().join("main.js"), &main).expect("a file");
        assert_eq!(sample.run(app), "up\n490");
        let product = FileTexts::from([("main.js".into(), main)]);
        let ways = guttings(std::slice::from_ref(&sample.change), &product, true);
        Vec::from_iter(
            ways.iter()
                .map(|way| (sample.run(&way[0].1), way[0].1.clone())),
        )
    };
    let (printed, gutted) = outcomes("all.routes(app, all.open());").remove(0);
    assert_eq!(printed, "up\nempty");
    assert!(gutted.contains("undefined : (490)"), "{gutted}");
    let by_table = outcomes("all['routes'](app, all['open']());");
    assert!(by_table.iter().any(|(printed, _)| printed == "up\nempty"));
}

#[test]
fn a_gutted_view_gives_an_empty_page_and_no_error() {
    for (framework, view, empty) in [
        (
            "django.http",
            "def page(request): return HttpResponse('Hi')",
            "reply",
        ),
        ("flask", "@app.get('/')\ndef page(request): return 'Hi'", ""),
    ] {
        let new = format!("from {framework} import *\n{view}\n");
        let sample = Sample::new("a.py", "python3 -c 'import a; print(a.page(0))'", "", &new);
        let stand_in = "def HttpResponse(text='reply'): return text\nclass app: get = lambda _: lambda it: it\n";
        let path = sample
            .folder
            .path()
            .join(framework.replace('.', "/") + ".py");
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
        std::fs::write(path, stand_in).expect("a file");
        assert_eq!(
            [&new, &sample.gutted()].map(|it| sample.run(it)),
            ["Hi", empty]
        );
    }
}

#[test]
fn a_gutted_async_generator_still_loads() {
    let new = "async def rows():\n  yield 1\nprint('loaded')\n";
    let sample = Sample::new("a.py", "python3 a.py", "", new);
    assert_ne!(sample.gutted(), new);
    assert_eq!(sample.run(&sample.gutted()), "loaded");
}
