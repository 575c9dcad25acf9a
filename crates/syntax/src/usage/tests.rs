use super::{FileTexts, FileUsage};
use crate::FileKind;

const PY: &str = "def may_open(user):\n    return user.admin\n";
const JS: &str = "export const mayOpen = (user) => user.admin;\n";
const PAGE: &str = "export default function Page() {}\n";
const SUITE: (&str, &str) = ("tests/test_old.py", "import unittest\n");

/// The first file of each project is the one that is judged.
fn misjudged(projects: &[&[(&str, &str)]], is_product: bool) -> Vec<String> {
    let is_wrong = |files: &&&[(&str, &str)]| {
        let read = |(path, text): &(&str, &str)| {
            let text = if FileUsage::reads(path) { text } else { "" };
            (path.to_string(), text.to_owned())
        };
        let texts: FileTexts = files.iter().map(read).collect();
        let (path, text) = files[0];
        let mut kind = FileKind::of(path, text, &[]);
        if FileUsage::is_in_doubt(path, text, kind) {
            kind = FileUsage::of(&texts, &[]).kind(path, text, kind);
        }
        matches!(kind, FileKind::Test | FileKind::Docs) == is_product
    };
    let wrong = projects.iter().filter(is_wrong);
    wrong.map(|files| format!("{files:?}")).collect()
}

#[test]
fn what_the_product_uses_or_might_use_is_product_code() {
    let projects: &[&[(&str, &str)]] = &[
        &[("app/api/docs/route.ts", JS)],
        &[
            ("app/test/page.tsx", PAGE),
            ("app/test/a.test.tsx", "test('a', f)"),
        ],
        &[("pages/test/index.tsx", PAGE)],
        &[("pages/api/test.ts", PAGE)],
        &[
            ("src/routes/tests/+page.svelte", "<p>"),
            ("src/routes/tests/a.test.ts", ""),
        ],
        &[("apps/docs/lib/search.ts", JS), ("apps/docs/README.md", "")],
        &[("league/fixtures/access.py", PY), SUITE],
        &[("test/access.py", PY), SUITE],
        &[("docs/views.py", PY)],
        &[("examples/access.py", PY)],
        &[("backup/snapshots/Keep.rb", "def keep; end")],
        &[("app/src/main/java/shop/test/Exam.java", "assert a;")],
        &[
            ("tests/rules.py", PY),
            SUITE,
            ("app.py", "from tests import rules"),
        ],
        &[
            ("shop/ab_test.py", PY),
            ("shop/app.py", "from .ab_test import may_open"),
        ],
        &[
            ("docs/views.py", PY),
            ("docs/a.md", ""),
            ("docs/urls.py", "from . import views"),
            ("site/urls.py", "include('docs.urls')"),
        ],
        &[
            ("test/b.ts", JS),
            ("test/a.test.ts", ""),
            ("test/index.ts", "export * from './b.js'"),
            ("src/a.ts", "import { b } from '@/test'"),
        ],
        &[
            ("examples/serve.js", "require('http')"),
            (
                "package.json",
                r#"{"scripts": {"start": "node examples/serve.js"}}"#,
            ),
        ],
        &[
            ("fixtures/rates.json", "{}"),
            ("src/a.js", "read(join(root, 'fixtures', 'rates.json'))"),
        ],
        &[
            ("testdata/a.go", "package testdata"),
            ("main.go", "import (\n\t\"shop/testdata\"\n)"),
        ],
        &[
            ("src/fixtures/mod.rs", "fn a() {}"),
            ("src/lib.rs", "mod fixtures;"),
        ],
        &[
            ("league/fixtures/draw.py", PY),
            ("league/a.py", PY),
            (
                "test_draw.py",
                "import unittest, league.a\nfrom league.fixtures.draw import *",
            ),
        ],
        &[
            ("league/fixtures/draw.py", PY),
            (
                "test_league.py",
                "import unittest\nfrom league.fixtures import draw",
            ),
        ],
    ];
    assert_eq!(misjudged(projects, true), [""; 0]);
}

#[test]
fn real_helpers_fixtures_and_docs_stay_what_they_are() {
    let uses = |helper: &str| {
        format!("import {{ test }} from 'vitest';\nimport a from './a';\nimport b from '{helper}';")
    };
    let projects: &[&[(&str, &str)]] = &[
        &[("tests/helpers.py", PY)],
        &[
            ("shop/tests/factories.py", PY),
            ("shop/tests/test_a.py", ""),
        ],
        &[
            ("test/helpers.js", JS),
            ("test/cart.js", "describe('cart', f)"),
            ("a.js", "// See 'test/helpers.js'\nmode === 'test'"),
        ],
        &[("e2e/pages/login.ts", PAGE), ("e2e/a.spec.ts", "")],
        &[("tests/fixtures/app/page.tsx", PAGE), SUITE],
        &[("app/__tests__/page.tsx", PAGE)],
        &[
            ("src/__mocks__/lib/db.ts", JS),
            ("src/lib/db.ts", JS),
            ("src/app/a.ts", "import db from '@/lib/db' // mocks"),
        ],
        &[
            ("tests/fixtures/config.json", "{}"),
            SUITE,
            ("a.py", "open('config.json') # test"),
        ],
        &[
            ("tests/helpers.py", PY),
            ("scripts/seed.py", "import tests.helpers"),
        ],
        &[
            ("src/fixtures/users.ts", JS),
            ("src/a.ts", JS),
            ("src/a.test.ts", &uses("./fixtures/users")),
        ],
        &[
            ("src/mocks/b.ts", JS),
            ("src/mocks/index.ts", "import './b'"),
            ("src/a.ts", JS),
            ("src/a.test.ts", &uses("./mocks")),
        ],
        &[
            ("src/mocks/handlers.ts", "import { http } from 'msw'"),
            ("src/main.ts", "import('./mocks/handlers')"),
        ],
        &[(
            "src/test/render.tsx",
            "import { render } from '@testing-library/react'",
        )],
        &[
            ("rules/fixtures/bad.js", JS),
            ("rules/a.test.js", "test('a', () => list('fixtures'))"),
        ],
        &[
            ("shop/fixtures/users.json", "[]"),
            (
                "shop/tests.py",
                "from django.test import *\nfixtures = ['users.json']",
            ),
        ],
        &[
            ("src/fixtures/mod.rs", "fn a() {}"),
            ("src/lib.rs", "#[cfg(test)]\nmod fixtures;"),
        ],
        &[
            ("store/mocks/a.go", "package mocks"),
            (
                "shop_test.go",
                "import (\n\t\"testing\"\n\t\"shop/store/mocks\"\n)",
            ),
        ],
        &[("parse/testdata/a.go", "package a")],
        &[
            ("core/src/test/java/Carts.java", "class Carts {}"),
            ("core/src/test/java/ATest.java", ""),
        ],
        &[("docs/conf.py", "project = 'shop'")],
        &[("docs/theme/menu.js", JS), ("docs/index.md", "")],
        &[("examples/basic.py", "import shop\nprint(shop.fee())")],
        &[
            ("core/examples/a.rs", "fn main() {}"),
            ("core/Cargo.toml", ""),
        ],
        &[
            ("examples/next/app/page.tsx", PAGE),
            ("examples/next/README.md", ""),
        ],
        &[(".github/scripts/label.js", JS)],
    ];
    assert_eq!(misjudged(projects, false), [""; 0]);
}
