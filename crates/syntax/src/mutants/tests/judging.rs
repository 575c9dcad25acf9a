use super::super::Novelty;
use super::{file, found, labels, targets};

#[test]
fn what_cannot_change_a_result_is_left_alone() {
    #[rustfmt::skip]
    let cases = [
        ("a.py", "def f(a):\n  return a+'x'", "import logging\nlog = logging.getLogger(__name__)\n__version__ = '2'\ndef f(a: str) -> str:\n  '''Doc.'''\n  log.info('f %s', a)  # why\n  return (a + \"x\")"),
        ("a.py", "def f(a):\n  t = a * 2\n  return t\ndef g(): return f(3)", "def g(): return double(3)\ndef double(n):\n  total = n * 2\n  return total"),
        ("a.py", "", "class A(Protocol):\n  size: int\n  def f(self): ...\n  def g(self):\n    raise NotImplementedError\n  def __repr__(self): return 'A'\nif __name__ == '__main__':\n  main()\n"),
        ("a.py", "class A:\n  def __init__(s): s.n = 2\n  def f(s): return s.n", "class A:\n  def __init__(s): s.count = 2\n  def f(s): return s.count"),
        ("a.py", "def f(a): return a", "def f(a): return cast('list[int]', a)"),
        ("a.ts", "function f(a) { if (a) return 'x' }", "import b from 'b';\ntype T = 1;\nexport function f(a?: T): string {\n  console.error(a);\n  if (a as boolean) { return \"x\"; }\n}\nexport { f as g };"),
        ("a.js", "function f(a) { for (let i = 0; i < a.length; i++) { const b = a[i]; g(b); h(b) } }", "function f(a) { for (const b of a) { g(b); h(b) } }"),
        ("a.py", "def f(a):\n  n = g(a)\n  return n", "def f(a):\n  n: int = g(a)  # type: ignore\n  return n"),
        ("a.py", "", "class A:\n  def __enter__(self): return self\n  def __exit__(self, *a): self.close()\n  def close(self): self.db.close()"),
        ("a.js", "const f = x => x.a && x.a.b(1)", "const f = x => x.a?.b(1)"),
        ("a.py", "def f(a): return g(a) > 0", "def f(a):\n  n = cast(int, g(a))\n  return bool(n > 0)"),
        ("a.py", "def g():\n  global pool\n  pool = 1\ndef f(a): return h(a)", "def g():\n  global pool\n  pool = 1\ndef f(a):\n  n: int = h(a)\n  return n"),
        ("a.py", "class A(M):\n  n: int = Field(None, ge=1)", "class A(M):\n  n: int = Field(default=None, ge=1)"),
        ("a.js", "const f = x => x", "const fs = require('fs');\nconst f = (x) => x;\nmodule.exports = { f };"),
        ("a.rs", "fn f() -> u8 { 1 }", "pub fn f() -> u8 { eprintln!(\"f\"); 1 }\n#[cfg(windows)] fn w() -> u8 { 2 }\nimpl fmt::Debug for A { fn fmt(&self) -> R { g() } }\n#[cfg(test)] mod tests { const A: u8 = 2; fn h() -> u8 { 3 } }"),
        ("a.go", "package a\nfunc f(a int) int { return a }", "package a\nimport \"log\"\nfunc f(n int) int {\n log.Println(n)\n return n\n}\n"),
        ("a.go", "", "//go:build windows && !cgo\n\npackage a\nfunc f() int { return 2 }\n"),
        ("a_plan9.go", "", "package a\nfunc f() int { return 2 }\n"),
    ];
    for (path, old, new) in cases {
        assert_eq!(labels(&found(path, old, new)), [""; 0], "{new}");
    }
}

#[test]
fn a_function_that_moved_to_another_module_is_left_alone_and_so_is_its_caller() {
    let tax = "def tax(a): return a * 0.2\n";
    let old = format!("{tax}def total(a): return a + tax(a)");
    let shop = file(
        "shop.py",
        &old,
        "import rates\ndef total(a): return a + rates.tax(a)",
    );
    assert_eq!(
        labels(&targets(&[shop, file("rates.py", "", tax)], "")),
        [""; 0]
    );
}

#[test]
fn evident_changes_of_behaviour_are_put_in_words() {
    #[rustfmt::skip]
    let cases = [
        ("a.py", "def f(a): return a > 5", "def f(n): return n >= 5", "`>` became `>=`"),
        ("a.py", "def f(a): return min(a)", "def f(a): return max(a)", "`min` became `max`"),
        ("a.py", "def f(a, b): return a - b", "def f(a, b): return b - a", "`a` became `b`"),
        ("a.py", "def f(): g()", "@admin_only\ndef f(): g()", "`@admin_only` was added"),
        ("a.py", "RATE = 0.2", "RATE = 0.25", "`0.2` became `0.25`"),
        ("a.py", "def f(a):\n  return a", "def f(a):\n  print(a)\n  return a", "code was added in `print(a)`"),
        ("a.py", "def f(a):\n  if a: raise E('no')\n  return a", "def f(a):\n  return a", "`raise E('no')` was removed"),
        ("a.py", "def f(a):\n  if a > 50: return 0\n  return 5", "def f(n):\n  return 0 if n >= 50 else 5", "the comparison `n >= 50` is new"),
        ("a.js", "const f = a => a.name", "const f = a => a.name.trim()", "code was added in `const f = a => a.name.trim()`"),
        ("a.rs", "fn f(a: u8) -> u8 { a * 2 }", "fn f(a: u8) -> u8 { let b = 7; b + a }", "the value `7` is new"),
        ("a.go", "package a\nconst Max = 3\n", "package a\nconst Max = 4\n", "`3` became `4`"),
    ];
    for (path, old, new, how) in cases {
        let novelties: Vec<_> = found(path, old, new)
            .into_iter()
            .map(|t| t.novelty)
            .collect();
        assert_eq!(novelties, [Novelty::Behaviour(how.into())], "{new}");
    }
}

#[test]
fn refactors_are_not_taken_for_new_behaviour() {
    #[rustfmt::skip]
    let cases = [
        ("a.py", "def f(a): return a * 0.2 + 3", "RATE = 0.2\ndef f(a): return a * RATE + 3"),
        ("a.py", "def f(a): return sum(i.p * i.q for i in a) + 3", "def line(i): return i.p * i.q\ndef f(a): return sum(line(i) for i in a) + 3"),
        ("a.py", "def f(a):\n  r = []\n  for x in a:\n    if x > 2: r.append(x)\n  return r", "def f(a):\n  return [x for x in a if x > 2]"),
        ("a.py", "def f(a):\n  if a > 5:\n    return 2\n  else:\n    return 3", "def f(a):\n  if a <= 5:\n    return 3\n  else:\n    return 2"),
        ("a.py", "def f(a): return g(a, 2)", "def f(a): return g(a, size=2)"),
        ("a.py", "def f(a):\n  if a: raise E('no')\n  g()\ndef h(a):\n  if a: raise E('no')\n  k()", "def check(a):\n  if a: raise E('no')\ndef f(a):\n  check(a)\n  g()\ndef h(a):\n  check(a)\n  k()"),
        ("a.py", "def f(a): return 'Hi %s, %d left' % (a, g())", "def f(a): return f'Hi {a}, {g()} left'"),
        ("a.js", "function f(a) { return 'Hi ' + a + '!' }", "function f(a) { return `Hi ${a}!` }"),
        ("a.js", "function f(a, b) { return a > b }", "function f(a, b) { return b < a }"),
        ("a.js", "function f(a) { return g(a * 2) }", "function f(a) { const twice = a * 2; return g(twice) }"),
        ("a.rs", "fn f(a: u8) -> String { format!(\"{} kg\", a) }", "fn f(a: u8) -> String { format!(\"{a} kg\") }"),
        ("a.go", "package a\nfunc f(a []int) (t int) { for i := 0; i < len(a); i++ { t += a[i] }; return }\n", "package a\nfunc f(a []int) (t int) { for _, n := range a { t += n }; return }\n"),
    ];
    for (path, old, new) in cases {
        let found = found(path, old, new);
        let novelties: Vec<_> = found.iter().map(|t| &t.novelty).collect();
        assert_eq!(
            novelties,
            vec![&Novelty::Rewritten; found.len().max(1)],
            "{new}"
        );
    }
}

#[test]
fn handlers_and_methods_stand_alone_and_callbacks_do_not() {
    let new = "(function () {\n function a(x) { return x.map(y => y + 1) }\n app.get('/x', (q, r) => { r.end() });\n})();\n\
        const api = { b() { return 2 } };\nclass C { d = () => 3; static e = 4 }\nfunction make() { return { g() { h() } } }";
    assert_eq!(
        labels(&found("a.js", "", new)),
        [
            "a()",
            "the function given to app.get('/x')",
            "b()",
            "e in a.js",
            "C.d()",
            "make()",
            "g()"
        ]
    );
}

#[test]
fn finer_mutants_keep_to_changed_lines_and_spare_messages_and_clamps() {
    let old = "def f(a):\n  a += 2\n  return a\n";
    let new = "def f(a):\n  a += 2\n  if a >= b: raise E('max ' + str(b - 1))\n  if a > c: a = c\n  return a\n";
    let target = found("a.py", old, new).remove(0);
    let whats: Vec<&str> = target.finer.iter().map(|m| &*m.what).collect();
    assert_eq!(
        whats,
        [
            "changed `>=` to `>` on line 3 of a.py",
            "reversed the condition `a >= b` on line 3 of a.py",
            "changed `>` to `<` on line 4 of a.py"
        ]
    );
    assert_eq!(
        target.revert.and_then(|m| m.apply(new)).as_deref(),
        Some(old)
    );
}

#[test]
fn a_body_that_already_gives_the_empty_value_is_not_gutted() {
    let new =
        "impl C { fn new() -> Self { Self { items: Vec::new(), n: 0 } } fn one() -> u8 { 1 } }";
    let gutted: Vec<bool> = found("a.rs", "", new)
        .iter()
        .map(|t| !t.gut.is_empty())
        .collect();
    assert_eq!(gutted, [false, true]);
}
