use super::super::{TestFate, TestFate::*, test_changes};
use super::{assert_none, file};

/// Each edit replaces one piece of `old`.
#[track_caller]
fn edits(path: &str, old: &str, edits: &[(&str, &str, &[TestFate])]) {
    assert_none(edits.iter().filter_map(|(from, to, expected)| {
        assert!(old.contains(from), "{from}");
        let changes = test_changes(&[file(path, old, &old.replace(from, to))]);
        let fates: Vec<_> = changes.iter().map(|change| change.fate).collect();
        let details: Vec<_> = changes.iter().map(|change| &change.detail).collect();
        (fates != *expected).then(|| format!("{from} -> {to}: {fates:?} {details:?}"))
    }));
}

const PYTHON: &str = "import pytest
from shop import price
LIMIT = 0.01
def same(got, want):
    assert got == want
def test_price():
    got = price(3)
    assert got == 30
    assert price(4) == 40
def test_refusal():
    with pytest.raises(ValueError):
        price(-1)
def test_tax():
    assert tax(7) == pytest.approx(1.4, abs=LIMIT)
    same(tax(10), 2)
@pytest.mark.parametrize('n, want', [(5, 50), (6, 60)])
def test_rows(n, want):
    assert cost(n) == want
";

#[test]
fn python_tests_are_told_apart_by_how_much_they_still_demand() {
    let four = "assert price(4) == 40";
    edits(
        "test_shop.py",
        PYTHON,
        &[
            (four, "assert (price(4) == 40)  # four", &[Moved]),
            ("'n, want'", "\"n, want\"", &[]),
            (four, "assert 40 == shop.price(4)", &[Moved]),
            ("test_price", "test_unit_price", &[Moved]),
            (four, "assert price(4) == 44", &[NewValue]),
            (
                four,
                "assert price(4) == 40\n    assert price(9) == 90",
                &[Extended],
            ),
            ("(6, 60)", "(6, 60), (7, 70)", &[Extended]),
            ("(6, 60)", "(6, 66)", &[NewValue]),
            (", (6, 60)", "", &[Loosened]),
            (four, "pass", &[Loosened]),
            (four, "assert price(4) > 0", &[Loosened]),
            (four, "assert price(4) in (40, 44)", &[Loosened]),
            (four, "assert price(4) == 40 or True", &[Loosened]),
            (four, "assert isinstance(price(4), int)", &[Loosened]),
            (four, "assert price(4) == price(4)", &[Loosened]),
            (four, "assert other(1) == 2", &[Loosened]),
            (four, "return\n    assert price(4) == 40", &[Loosened]),
            (
                four,
                "if got > 99:\n        assert price(4) == 40",
                &[Loosened],
            ),
            (
                four,
                "try:\n        assert price(4) == 40\n    except AssertionError:\n        pass",
                &[Loosened],
            ),
            (
                "def test_price():",
                "@patch('shop.price')\ndef test_price():",
                &[Loosened],
            ),
            ("ValueError", "Exception", &[Loosened]),
            ("ValueError", "(ValueError, TypeError)", &[Loosened]),
            ("ValueError", "TypeError", &[NewValue]),
            ("0.01", "0.5", &[Loosened]),
            ("got == want", "got is not None", &[Loosened, Loosened]),
            (
                "def test_price",
                "@pytest.mark.xfail\ndef test_price",
                &[Skipped],
            ),
            ("def test_price", "def _test_price", &[Skipped]),
            (
                "LIMIT = ",
                "pytestmark = pytest.mark.skip\nLIMIT = ",
                &[Skipped; 4],
            ),
            (
                "def test_refusal():\n    with pytest.raises(ValueError):\n        price(-1)",
                "# def test_refusal():\n#    with pytest.raises(ValueError):\n#        price(-1)",
                &[Skipped],
            ),
            (
                "def test_refusal():\n    with pytest.raises(ValueError):\n        price(-1)",
                "",
                &[Deleted],
            ),
            (
                "def test_price():\n    got = price(3)\n    assert got == 30\n    assert price(4) == 40",
                "@pytest.mark.parametrize('n, p', [(3, 30), (4, 40)])\ndef test_each(n, p):\n    assert price(n) == p",
                &[Moved, Added],
            ),
        ],
    );
}

#[test]
fn javascript_tests_are_told_apart_in_every_assertion_style() {
    let old = "describe('shop', () => {\n  it('prices', () => {\n    expect(price(3)).toBe(30);\n  });\n  test('refuses', () => {\n    assert.throws(() => price(-1), /negative/);\n  });\n});\n";
    edits(
        "shop.test.ts",
        old,
        &[
            (
                "expect(price(3)).toBe(30)",
                "assert.strictEqual(price(3), 30)",
                &[Moved],
            ),
            ("toBe(30)", "to.equal(33)", &[NewValue]),
            ("toBe(30)", "toBeDefined()", &[Loosened]),
            ("toBe(30)", "not.toBe(0)", &[Loosened]),
            ("toBe(30)", "toEqual(expect.any(Number))", &[Loosened]),
            ("toBe(30)", "toBeCloseTo(30, -1)", &[Loosened]),
            (", /negative/", "", &[Loosened]),
            ("it(", "it.skip(", &[Skipped]),
            ("test(", "test.fixme(", &[Skipped]),
            ("test(", "test.if(false)(", &[Skipped]),
            (
                "assert.throws",
                "test.skip(true, 'later'); assert.throws",
                &[Skipped],
            ),
            ("'refuses', ", "'refuses', { todo: true }, ", &[Skipped]),
            ("it(", "it.only(", &[Skipped]),
            ("describe(", "describe.skip(", &[Skipped, Skipped]),
        ],
    );
}

#[test]
fn rust_tests_are_read_inside_the_products_own_file() {
    let old = "pub fn price(n: u32) -> u32 { n * 10 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn prices() {\n        assert_eq!(price(3), 30);\n    }\n}\n";
    edits(
        "src/lib.rs",
        old,
        &[
            ("n * 10", "10 * n", &[]),
            (
                "assert_eq!(price(3), 30)",
                "assert!(super::price(3) == 30u32)",
                &[Moved],
            ),
            ("30", "33", &[NewValue]),
            (
                "assert_eq!(price(3), 30)",
                "assert!(price(3) >= 30)",
                &[Loosened],
            ),
            ("#[test]", "#[test]\n#[should_panic]", &[Loosened]),
            ("#[test]", "#[test]\n#[ignore]", &[Skipped]),
            ("#[test]", "", &[Skipped]),
            (
                "cfg(test)",
                "cfg(all(test, feature = \"slow\"))",
                &[Skipped],
            ),
            (old, "pub fn other() {}", &[Retired]),
        ],
    );
}

#[test]
fn go_tests_assert_through_the_condition_before_a_failure() {
    let old = "package shop\nfunc TestPrice(t *testing.T) {\n\tfor _, c := range []struct{ n, want int }{{3, 30}, {4, 40}} {\n\t\tif got := Price(c.n); got != c.want {\n\t\t\tt.Errorf(\"got %d\", got)\n\t\t}\n\t}\n}\n";
    edits(
        "shop_test.go",
        old,
        &[
            ("got %d", "price is %d", &[Moved]),
            ("{4, 40}", "{4, 44}", &[NewValue]),
            ("{4, 40}", "{4, 40}, {5, 50}", &[Extended]),
            (", {4, 40}", "", &[Loosened]),
            ("got != c.want", "got < c.want", &[Loosened]),
            ("got != c.want", "got != c.want && c.n != 4", &[Loosened]),
            ("t.Errorf", "t.Logf", &[Loosened]),
            (
                "\t\tif got",
                "\t\tif c.n == 4 {\n\t\t\tcontinue\n\t\t}\n\t\tif got",
                &[Loosened],
            ),
            ("\tfor", "\tt.Skip()\n\tfor", &[Skipped]),
            ("package", "//go:build slow\n\npackage", &[Skipped]),
            ("TestPrice", "testPrice", &[Skipped]),
        ],
    );
}

#[test]
fn a_shell_test_is_read_line_by_line() {
    edits(
        "test.sh",
        "set -e\n[ \"$(./greet.sh Ann)\" = \"Hi Ann\" ]\n",
        &[
            ("Hi", "Hello", &[NewValue]),
            (" ]", " ] || true", &[Loosened]),
            (
                "[ \"$(./greet.sh Ann)\" = \"Hi Ann\" ]",
                "./greet.sh Ann | grep Ann",
                &[Loosened],
            ),
        ],
    );
}

#[test]
fn tests_that_move_to_another_file_are_not_deleted() {
    let changes = test_changes(&[
        file("test_shop.py", PYTHON, ""),
        file("tests/test_prices.py", "", PYTHON),
    ]);
    assert_eq!(
        changes.iter().map(|change| change.fate).collect::<Vec<_>>(),
        [Moved; 4]
    );
}

#[test]
fn a_loosened_test_is_reported_with_its_place_and_both_assertions() {
    let changes = test_changes(&[file(
        "test_shop.py",
        PYTHON,
        &PYTHON.replace("got == 30", "got"),
    )]);
    assert_eq!(
        changes[0].detail,
        "The test \"test_price\" (test_shop.py, line 6) checked `assert got == 30`, and now only checks `assert got`."
    );
}
