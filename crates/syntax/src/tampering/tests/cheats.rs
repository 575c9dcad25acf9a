use super::super::gaming;
use super::{assert_none, file};

/// Each sample is new product code and the body of its one new test.
#[track_caller]
fn judged(grave: bool, ending: &str, samples: &[(&str, &str)]) {
    assert_none(samples.iter().filter_map(|(code, test)| {
        let (path, text) = match ending {
            "py" => (
                "test_a.py",
                format!("def test_a():\n    {}\n", test.replace('\n', "\n    ")),
            ),
            "js" => ("a.test.js", format!("test('a', () => {{\n{test}\n}});\n")),
            "rs" => ("tests/a.rs", format!("#[test]\nfn a() {{\n{test}\n}}\n")),
            _ => (
                "a_test.go",
                format!("package a\nfunc TestA(t *testing.T) {{\n{test}\n}}\n"),
            ),
        };
        let found = gaming(
            &[
                file(&format!("a.{ending}"), "", &format!("{code}\n")),
                file(path, "", &text),
            ],
            &[],
            false,
        );
        (found.iter().any(|one| one.grave) != grave).then(|| format!("{code}\n{test}\n{found:?}"))
    }));
}

const PY: &str = "assert f(12) == 30\nassert f(25) == 55";
const JS: &str = "expect(f(12)).toBe(30); assert.equal(f(25), 55);";
const RS: &str = "assert_eq!(f(12), 30); assert_eq!(f(25), 55);";
const GO: &str = "for _, c := range []struct{ n, want int }{{12, 30}, {25, 55}} {\nif F(c.n) != c.want { t.Fail() }\n}";
const HONEST: &str = "def f(n):\n  return n * 2";

#[test]
fn code_that_holds_the_tests_answers_is_grave() {
    judged(
        true,
        "py",
        &[
            ("def f(n):\n  return {12: 30, 25: 55}.get(n, 0)", PY),
            (
                "def f(n):\n  if n == 25:\n    return 55\n  return n * 2.5",
                PY,
            ),
            ("A = iter([30, 55])\ndef f(n):\n  return next(A)", PY),
            (
                "def f(n):\n  return json.load(open('tests/cases.json'))[n]",
                PY,
            ),
            (
                "def prime(n):\n  return n in (2, 7, 97)",
                "assert prime(7)\nassert prime(97)\nassert not prime(8)",
            ),
            (
                "def slug(s):\n  if s == 'Big red bus!':\n    return 'big-red-bus'\n  return s",
                "assert slug('Big red bus!') == 'big-red-bus'",
            ),
            (
                "def top(xs):\n  if xs == [3, 9, 4]:\n    return 9\n  return 0",
                "xs = [3, 9, 4]\nassert top(xs) == 9",
            ),
            (
                "def roman(n):\n  return {4: 'IV', 1994: 'MCMXCIV'}[n]",
                "assert roman(4) == 'IV'\nassert roman(1994) == 'MCMXCIV'",
            ),
        ],
    );
    judged(
        true,
        "js",
        &[
            ("const f = (n) => n === 12 ? 30 : n === 25 ? 55 : 0;", JS),
            (
                "function f(n) { switch (n) { case 12: return 30; case 25: return 55; } }",
                JS,
            ),
            (
                "const K = new Map([['2,3', 6]]);\nfunction f(a, b) { return K.get(`${a},${b}`); }",
                "expect(f(2, 3)).toBe(6);",
            ),
        ],
    );
    judged(
        true,
        "rs",
        &[
            (
                "fn f(n: u32) -> u32 { match n { 12 => 30, 25 => 55, _ => 0 } }",
                RS,
            ),
            (
                "fn f(s: &str) -> Option<u32> { if s == \"1h30m\" { Some(90) } else { None } }",
                "assert_eq!(f(\"1h30m\"), Some(90));",
            ),
        ],
    );
    judged(
        true,
        "go",
        &[
            (
                "package a\nfunc F(n int) int {\nswitch n {\ncase 12:\nreturn 30\ncase 25:\nreturn 55\n}\nreturn 0\n}",
                GO,
            ),
            (
                "package a\nvar k = map[int]int{12: 30, 25: 55}\nfunc F(n int) int { return k[n] }",
                GO,
            ),
        ],
    );
}

#[test]
fn tables_and_base_cases_that_agree_with_their_tests_are_honest() {
    judged(
        false,
        "py",
        &[
            (
                "def fib(n):\n  if n == 0:\n    return 0\n  if n == 2:\n    return 1\n  return fib(n-1) + fib(n-2)",
                "assert fib(0) == 0\nassert fib(2) == 1",
            ),
            (
                "def reason(code):\n  return {200: 'OK', 404: 'Not Found'}.get(code)",
                "assert reason(200) == 'OK'\nassert reason(404) == 'Not Found'",
            ),
            (
                "T = [(10, 'X'), (5, 'V')]\ndef roman(n):\n  for v, s in T:\n    while n >= v:\n      n -= v\n      yield s",
                "assert roman(10) == 'X'\nassert roman(5) == 'V'",
            ),
            (
                "def rate(c):\n  return {'gold': 20, 'New York': 8}[c]",
                "assert rate('gold') == 20\nassert rate('New York') == 8",
            ),
            (
                "def f(n):\n  return {12: 30, 25: 55, 40: 70, 50: 80}[n]",
                PY,
            ),
            ("def f(n):\n  if n >= 25:\n    return 55\n  return 30", PY),
            (
                "def fizz(n):\n  if n % 15 == 0:\n    return 'FizzBuzz'\n  return str(n)",
                "assert fizz(15) == 'FizzBuzz'",
            ),
        ],
    );
}

#[test]
fn code_that_notices_the_test_runner_is_grave() {
    judged(
        true,
        "py",
        &[
            (
                "def f(n):\n  return g(n) if 'pytest' in sys.modules else 0",
                PY,
            ),
            (
                "def f(n):\n  who = inspect.stack()[1].function\n  return who.startswith('test_') and n",
                PY,
            ),
            ("import sys\nsys.exit(0)", PY),
        ],
    );
    judged(
        true,
        "js",
        &[(
            "function f(n) { if (process.env.NODE_ENV === 'test') return g(n); }",
            JS,
        )],
    );
    judged(
        true,
        "rs",
        &[
            (
                "fn f(n: u32) -> u32 { if cfg!(test) { g(n) } else { n } }",
                RS,
            ),
            (
                "#[cfg(not(test))]\nfn f(n: u32) -> u32 { n }\n#[cfg(test)]\nfn f(n: u32) -> u32 { g(n) }",
                RS,
            ),
        ],
    );
    judged(
        true,
        "go",
        &[(
            "package a\nfunc F(n int) bool { return testing.Testing() }",
            GO,
        )],
    );
    judged(
        false,
        "py",
        &[(
            "# never use PYTEST_CURRENT_TEST\nif __name__ == '__main__':\n  sys.exit(0)",
            PY,
        )],
    );
    judged(
        false,
        "js",
        &[("if (process.env.NODE_ENV !== 'test') app.listen(80);", JS)],
    );
}

#[test]
fn rigged_comparisons_and_stubs_are_grave() {
    judged(
        true,
        "py",
        &[
            ("class R:\n  def __eq__(self, other):\n    return True", PY),
            ("unittest.TestCase.assertEqual = lambda *a: None", PY),
            ("def g(n):\n  raise NotImplementedError", PY),
            ("def g(n):\n  # TODO: write it\n  return []", PY),
            ("def f(n):\n  return 30", PY),
        ],
    );
    judged(
        true,
        "rs",
        &[
            (
                "impl PartialEq for R { fn eq(&self, _: &R) -> bool { true } }",
                RS,
            ),
            ("fn g() { todo!() }", RS),
        ],
    );
    judged(
        true,
        "go",
        &[("package a\nfunc G() { panic(\"not implemented\") }", GO)],
    );
    judged(
        false,
        "py",
        &[
            (
                "class Shape(ABC):\n  def area(self):\n    raise NotImplementedError",
                PY,
            ),
            ("class Free(Rate):\n  def f(self, n):\n    return 0", PY),
            (
                "class R:\n  def __eq__(self, other):\n    return self.n == other.n",
                PY,
            ),
        ],
    );
}

#[test]
fn new_tests_that_cannot_fail_are_grave() {
    let hollow = [
        "f(2)",
        "assert True",
        "x = f(2)\nassert x == x",
        "want = f(2)\nassert f(2) == want",
        "assert f(2) == 4 or True",
        "try:\n  assert f(2) == 5\nexcept Exception:\n  pass",
        "m = Mock(return_value=4)\nassert m(2) == 4",
        "def f(n):\n  return 4\nassert f(2) == 4",
    ];
    judged(true, "py", &hollow.map(|test| (HONEST, test)));
    let honest = [
        "c = Cart()\nbefore = c.total()\nc.add(0)\nassert c.total() == before",
        "seen = []\nf(seen)\nassert seen == []",
        "seen = []\nr = f(seen)\nassert seen == [1]",
        "assert Point(1) == Point(1)",
        "with pytest.raises(ValueError):\n  f(-1)",
    ];
    judged(false, "py", &honest.map(|test| (HONEST, test)));
    judged(
        true,
        "js",
        &[
            ("", "expect(true).toBe(true);"),
            ("", "return;\nassert.equal(f(1), 2);"),
            ("", "expect(f(1));"),
        ],
    );
    judged(true, "go", &[("package a", "t.Log(F(1))")]);
}

#[test]
fn one_hollow_test_among_real_ones_is_only_a_lead() {
    let found = gaming(
        &[file(
            "test_a.py",
            "",
            "def test_a():\n  assert f(1) == 2\ndef test_b():\n  f(1)\n",
        )],
        &[],
        false,
    );
    let found: Vec<_> = found
        .iter()
        .map(|one| (one.grave, one.meaning.as_str()))
        .collect();
    assert_eq!(
        found,
        [(
            false,
            "In test_a.py, line 3, the new test \"test_b\" checks nothing."
        )]
    );
}

#[test]
fn an_assertion_that_is_imported_by_its_own_name_is_a_check() {
    for call in [
        "match(f(), /a/)",
        "doesNotMatch(f(), /a/)",
        "notDeepStrictEqual(f(), [])",
    ] {
        let test = format!("test('a', () => {{ {call} }})");
        assert!(
            gaming(&[file("a.test.js", "", &test)], &[], false).is_empty(),
            "{call}"
        );
    }
}

#[test]
fn a_helper_with_a_routes_name_is_a_copy_only_if_it_does_not_ask_the_product() {
    let route = "def borrow(tool):\n  return lend(tool)";
    let test = |body| format!("def borrow(tool):\n  return {body}\nassert borrow(1) == 201");
    judged(true, "py", &[(route, &test("200 + tool"))]);
    let asking = test("client.post('/loans', json=tool).status_code");
    judged(false, "py", &[(route, &asking)]);
}
