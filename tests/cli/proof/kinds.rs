//! Product code in a folder that is named like tests or docs.

use super::*;

#[test]
fn untested_code_is_unproven_whatever_its_folder_is_called() {
    let world = shop();
    world.commit(&[
        ("app.py", "from tests import rules\n"),
        ("tests/rules.py", ""),
    ]);
    let code = "def may_open(user):\n    return user.admin\n";
    for (path, code) in [
        ("app/api/docs/route.js", "exports.GET = () => 200;\n"),
        ("league/fixtures/access.py", code),
        ("tests/rules.py", code),
    ] {
        world.commit(&[(path, code)]);
        verify(&world, CHECK, "unproven").check("reached", "fail", path);
    }
}

#[test]
fn helpers_fixtures_and_examples_need_no_tests_of_their_own() {
    let world = shop();
    let test = "from fixtures.carts import cart\n        self.assertEqual(total(cart()), 7)";
    world.commit(&[
        (
            "fixtures/carts.py",
            "def cart():\n    return [1, 2]\n\n\ndef spare():\n    return [3]\n",
        ),
        ("test_sums.py", &test_of("sums", test)),
        ("tests/helpers.py", "def unused():\n    return 1\n"),
        (
            "examples/basic.py",
            "import shop\n\nprint(shop.total([1]))\n",
        ),
        ("docs/conf.py", "project = 'shop'\n"),
    ]);
    verify(&world, CHECK, "unchanged");
}
