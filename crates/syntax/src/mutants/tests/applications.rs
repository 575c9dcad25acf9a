use super::super::{Need, Novelty, Quiet, Survey, Weight};
use super::file;
use crate::migrations::{lost_rows, rewritten};
use crate::{FileChange, FileTexts};

fn survey(path: &str, old: &str, new: &str) -> Survey {
    Survey::of(&[file(path, old, new)], "", true)
}

#[test]
fn looks_wording_logging_time_outs_locks_and_indexes_need_no_test() {
    #[rustfmt::skip]
    let cases = [
        (Quiet::Looks, "a.css", "p { color: red }", "p { color: blue }"),
        (Quiet::Looks, "a.jsx", "const A = ({ n }) => <p className='a'>{n}</p>", "const A = ({ n }) => <div className={cn('b')}><svg><path d='M0' /></svg><b>{n}</b></div>"),
        (Quiet::Looks, "a.vue", "<template><p>Hi {{ n }}</p></template>", "<template><h2 :class=\"{ a: n }\">Hello {{ n }}</h2></template><style>p {}</style>"),
        (Quiet::Looks, "a.html", "<p>{% if n %}{{ n }}{% endif %}</p>", "<h1>Seats</h1><p class=\"{{ tone }}\">{% if n %}<b>{{ n }}</b>{% endif %}</p>"),
        (Quiet::Wording, "a.py", "def f(n): raise ValueError(f'bad seat {n}')", "def f(n): raise ValueError(f'Seat {n} does not exist.')"),
        (Quiet::Wording, "a.tsx", "const A = () => <button onClick={go}>Add</button>", "const A = () => <button onClick={go}>Add to cart</button>"),
        (Quiet::Wording, "a.py", "router = APIRouter(prefix='/a')", "router = APIRouter(prefix='/a', tags=['Bills'])"),
        (Quiet::Logging, "a.py", "def f():\n  return g()", "def f():\n  began = time.monotonic()\n  log.info('took %s', time.monotonic() - began)\n  return g()"),
        (Quiet::Logging, "a.py", "def f():\n  g()", "def f():\n  try:\n    g()\n  except Exception:\n    logger.exception('g')\n    raise"),
        (Quiet::TimeOuts, "a.py", "def f(): return get(url)", "def f(): return get(url, timeout=5)"),
        (Quiet::TimeOuts, "a.js", "const f = (o) => fetch(url, o)", "const f = (o) => fetch(url, { ...o, signal: AbortSignal.timeout(500) })"),
        (Quiet::Locks, "a.py", "def f(s):\n  s.n += 1\n  s.m = 2", "def f(s):\n  with s.lock:\n    s.n += 1\n    s.m = 2"),
        (Quiet::Locks, "a.go", "package a\nfunc (s *S) f() { s.n++ }", "package a\nfunc (s *S) f() {\n s.mu.Lock()\n defer s.mu.Unlock()\n s.n++\n}"),
        (Quiet::Locks, "a.py", "DB = {'NAME': n}", "DB = {'NAME': n, 'OPTIONS': {'transaction_mode': 'IMMEDIATE', 'timeout': 20}}"),
        (Quiet::Logging, "a.js", "function main() { app.listen(p) }", "function main() { const s = app.listen(p); s.on('listening', () => console.log('up')) }"),
        (Quiet::Logging, "a.go", "package a\nfunc f() {\n draw(w)\n}", "package a\nfunc f() {\n if err := draw(w); err != nil {\n  log.Print(err)\n }\n}"),
        (Quiet::Wording, "a.py", "class A(BaseModel):\n  who: str", "class A(BaseModel):\n  who: str = Field(description='Who pays', examples=['Kim'])"),
        (Quiet::TimeOuts, "a.py", "def f(): return Pool(host=h)", "def f(): return Pool(host=h, max_connections=settings.MOST, pool_pre_ping=True)"),
        (Quiet::Wording, "a.py", "def f(a):\n  rows = load(a)\n  g(rows)", "def f(a):\n  print('Reading the file...')\n  rows = load(a)\n  g(rows)"),
        (Quiet::Wording, "a.py", "app = FastAPI()", "app = FastAPI(version='1.0')"),
        (Quiet::Logging, "lib/log.js", "", "export function log(event) { console.info(JSON.stringify({ event })) }"),
        (Quiet::TimeOuts, "a.py", "def f(): return get(url)", "WAIT = 30\ndef f(): return get(url, timeout=WAIT)"),
        (Quiet::Locks, "a.js", "function f(db) { g(db) }", "function f(db) { db.pragma('journal_mode = WAL'); g(db) }"),
        (Quiet::Indexes, "migrations/2.sql", "", "create index a on b (c);\n-- down\ndrop table b;"),
    ];
    for (kind, path, old, new) in cases {
        let survey = survey(path, old, new);
        assert!(survey.quiet.contains(&kind), "{new}: {:?}", survey.quiet);
        assert!(
            survey.targets.iter().all(|it| it.need == Need::Nothing),
            "{new}"
        );
    }
}

#[test]
fn money_access_data_and_conditions_are_behaviour_however_they_are_dressed() {
    #[rustfmt::skip]
    let cases = [
        ("a.jsx", "const A = () => <p>Only $5 a month</p>", "const A = () => <p>Only $9 a month</p>"),
        ("a.html", "<p>Only $5</p>", "<p>Only $9</p>"),
        ("a.html", "{% if user.is_staff %}<p>Takings</p>{% endif %}", "<p>Takings</p>"),
        ("a.js", "function f(q, r) { if (!q.user) return r.status(401); r.end() }", "function f(q, r) { r.end() }"),
        ("a.js", "async function f() { await g(); h() }", "let busy\nasync function e() { await g(); h() }\nfunction f() { if (busy) return; e() }"),
        ("a.js", "function isAdmin(r) { return Boolean(key) && r.key === key }", "function isAdmin(r) { return key === r.key }"),
        ("a.go", "package a\nfunc f() error {\n return save(w)\n}", "package a\nfunc f() error {\n if err := save(w); err != nil {\n  log.Print(err)\n }\n return nil\n}"),
        ("a.py", "def f(a):\n  g(a)", "def f(a):\n  g(a)\n  print('Your order is saved.')"),
        ("a.js", "function f(a) { for (const b of a) { g(b) } }", "function f(a) { for (let i = 2; i < a.length; i++) { const b = a[i]; g(b) } }"),
        ("a.py", "class A:\n  def close(self): self.db.close()", "class A:\n  def close(self):\n    self.save()\n    self.db.close()"),
        ("a.py", "SESSION_TIMEOUT = 60", "SESSION_TIMEOUT = 6000"),
        ("a.py", "def f(u): return u.role == 'Head of the school'", "def f(u): return u.role == 'Any of the staff'"),
        ("a.py", "def f():\n  g()", "def f():\n  try:\n    g()\n  except Exception:\n    logger.exception('g')"),
        ("a.py", "def f(s):\n  s.pay()", "def f(s):\n  with s.lock:\n    if s.due: s.pay()"),
        ("a.py", "def f(e): return sum(b.n for b in e.filter(cancelled=False))", "def f(e): return e.aggregate(n=Sum('n'))['n']"),
        ("a.js", "function f(c) { return c >= 20 ? 0 : 3 }", "const FREE = 20\nfunction f(c) { const free = c > FREE; return free ? 0 : 3 }"),
        ("a.js", "function f(c) { if (!(c > 0)) stop() }", "function f(c) { const ok = Boolean(c); if (!ok) stop() }"),
    ];
    for (path, old, new) in cases {
        let targets = survey(path, old, new).targets;
        let mut owed = targets.iter().filter(|it| it.need == Need::Test);
        assert!(
            owed.any(|it| matches!(it.novelty, Novelty::Behaviour(_))),
            "{new}"
        );
    }
}

#[test]
fn queries_and_what_a_page_shows_or_handles_are_broken_line_by_line() {
    #[rustfmt::skip]
    let cases: [(&str, &str, &str, &[&str]); 9] = [
        ("a.py", "def f(db): db.execute('SELECT a FROM t WHERE id = ?')", "def f(db): db.execute('SELECT a FROM t WHERE id = ? AND (b = 1 OR c) ORDER BY a')",
            &["'INVALID SELECT a", "AND ((b = 1 OR c) OR 1=1) ORDER", "ORDER BY a DESC"]),
        ("a.py", "def f(u): return T.objects.filter(open=True)", "def f(u): return T.objects.filter(open=True, owner=u)", &["filter(open=True, )"]),
        ("a.jsx", "", "const A = (p) => <p className={p.c} onClick={p.go}>{p.name}</p>", &["onClick={() => {}}", ">{'wrong'}<"]),
        ("a.vue", "<template><p /></template>", "<template><p v-if=\"on\" @click=\"go\">a</p></template>", &["\"on\" >", "v-if=\"true\"", "v-if=\"false\""]),
        ("a.js", "function f(a, u) { return a.live }", "function f(a, u) { return a.live && a.owner === u }", &["a.live && true", "a.live || a.owner", "a.owner !== u"]),
        ("migrations/2.sql", "", "insert into b (n) select n from a;", &["SELECT 1;"]),
        ("a.py", "", "def f(db): db.execute('SELECT a FROM t, users WHERE users.id = ?')", &["'INVALID SELECT a", "(users.id = ? OR 1=1)"]),
        ("a.svelte", "<p />", "<p class={c} onclick={() => { go() }}>{name}</p>", &["class={c} >", ">wrong<"]),
        ("a.ejs", "<p><%= a %></p>", "<p><%= a %><% if (b) { %><%= c %><% } %></p>", &["if (true)", "if (false)", "%>wrong<%"]),
    ];
    for (path, old, new, breaks) in cases {
        let targets = survey(path, old, new).targets;
        let lines = targets.iter().flat_map(|target| &target.lines);
        let shown = Vec::from_iter(lines.map(|line| line.mutant.before_and_after(new)[1].clone()));
        assert_eq!(shown.len(), breaks.len(), "{shown:#?}");
        for (after, words) in shown.iter().zip(breaks) {
            assert!(after.contains(words), "{after} lacks {words}");
        }
    }
}

#[test]
fn a_new_control_or_comparison_is_no_mere_wiring() {
    let need = |path: &str, old: &str, new: &str| {
        let helper = file("tidy.js", "", "export function tidy(a) { return a.trim() }");
        let targets = Survey::of(&[helper, file(path, old, new)], "", true).targets;
        targets.iter().find(|it| it.path == path).unwrap().need
    };
    let app = |more| format!("function App() {{ return <p>{more}</p> }}");
    let page = |more| format!("<template><p {more}>a</p></template>");
    for (path, old, wire, logic) in [
        (
            "App.jsx",
            app(""),
            app("{tidy(a)}"),
            app("<button onClick={go}>{tidy(a)}</button>"),
        ),
        (
            "a.vue",
            page(""),
            page("v-if=\"tidy(a)\""),
            page("v-if=\"tidy(a) > 3\""),
        ),
    ] {
        assert_eq!(need(path, &old, &wire), Need::Wiring, "{wire}");
        assert_eq!(need(path, &old, &logic), Need::Test, "{logic}");
    }
}

#[test]
fn a_caller_may_stop_passing_only_what_its_callee_no_longer_reads() {
    let old = "def find(rows, user): return pick(rows, user)\ndef page(rows, user): show(find(rows, user))";
    let need = |find: &str| {
        let new = format!("{find}\ndef page(rows, user): show(find(rows))");
        survey("a.py", old, &new).targets.pop().unwrap().need
    };
    assert_eq!(need("def find(rows): return rows[0]"), Need::Wiring);
    assert_eq!(
        need("def find(rows, user=None): return pick(rows, user)"),
        Need::Test
    );
}

#[test]
fn a_choice_that_is_only_respelled_is_a_hint_and_a_new_one_is_not() {
    let old = "def f(a):\n  if a.late:\n    n = g(a)\n  else:\n    n = h(a)\n  return [n]";
    let weight = |condition| {
        let new = format!("def f(a):\n  return [g(a) if {condition} else h(a)]");
        survey("a.py", old, &new).targets[0].lines[0].weight
    };
    assert_eq!(
        ["a.late", "a.early"].map(weight),
        [Weight::Hint, Weight::Shown]
    );
}

#[test]
fn a_test_must_notice_that_a_file_is_not_written_or_a_record_not_marked() {
    let is_decisive = |statement: &str| {
        let code = format!("async function f(a) {{\n  {statement};\n  return a;\n}}");
        let lines = survey("a.js", "", &code).targets.remove(0).lines;
        lines.iter().any(|line| line.weight == Weight::Decisive)
    };
    assert!(is_decisive("await fs.writeFile(path, a)"));
    assert!(is_decisive("a.shipped = true"));
    assert!(is_decisive("a.status = 'paid'"));
    assert!(!is_decisive("a.disabled = true"));
    assert!(!is_decisive("this.mounted = true"));
    let counts = |row| format!("function f(i) {{\n  const a = all[i];\n  {row}.hits++;\n}}");
    assert!(!survey("a.js", "", &counts("a")).targets[0].lines.is_empty());
    assert!(
        survey("a.js", &counts("all[i]"), &counts("a")).targets[0]
            .lines
            .is_empty()
    );
}

#[test]
fn a_declared_event_or_a_setting_from_the_environment_needs_no_test() {
    let is_owed = |path, old, new| {
        let targets = survey(path, old, new).targets;
        targets.iter().any(|it| it.need == Need::Test)
    };
    assert!(!is_owed(
        "a.vue",
        "<script setup>\ndefineEmits(['a']);\n</script>",
        "<script setup>\ndefineEmits(['a', 'b']);\n</script>"
    ));
    assert!(!is_owed("a.py", "", "SENDER = os.getenv('SENDER', 'a@b')"));
    assert!(is_owed(
        "a.py",
        "class A:\n  n: int",
        "class A:\n  n: int = Field(gt=0, description='Seats')"
    ));
    assert!(is_owed("a.py", "", "FEE_CENTS = os.getenv('FEE', '5')"));
}

#[test]
fn a_new_way_to_work_out_money_on_a_page_needs_a_test_that_fails_without_it() {
    let page = |shown: &str| format!("<template><p>{{{{ {shown} }}}}</p></template>");
    let is_put_back = |old, new| {
        survey("a.vue", &page(old), &page(new)).targets[0]
            .revert
            .is_some()
    };
    assert!(is_put_back("price(cents)", "(cents / 100).toFixed(0)"));
    assert!(!is_put_back("cents / 100", "item.cents / 100"));
}

#[test]
fn a_new_table_is_left_out_with_its_indexes() {
    let sql = "create table notes (a int);\ncreate index i on notes (a);";
    let files = [
        file("migrations/2.sql", "", sql),
        file("a.py", "", "TABLE = 'notes'"),
    ];
    let targets = Survey::of(&files, "", true).targets;
    let migration = targets.iter().find(|it| it.path.ends_with(".sql")).unwrap();
    assert_eq!(
        migration.lines[0].mutant.apply(sql).unwrap(),
        "SELECT 1;\nSELECT 1;"
    );
}

#[test]
fn first_values_for_a_new_column_need_a_test_only_if_they_are_money_or_replace_others() {
    let weight = |sql| survey("migrations/2.sql", "", sql).targets[0].lines[0].weight;
    assert_eq!(
        weight("alter table t add ref text; update t set ref = hex(id);"),
        Weight::Hint
    );
    assert_eq!(
        weight("alter table t add fee int; update t set fee = 2;"),
        Weight::Decisive
    );
    assert_eq!(
        weight("alter table t add b text; update t set b = a; alter table t drop a;"),
        Weight::Decisive
    );
    assert_eq!(weight("update t set b = a;"), Weight::Decisive);
}

#[test]
fn a_mutant_keeps_its_id_when_its_line_moves() {
    let id = |text: &str| survey("a.py", "", text).targets[0].finer[0].id(text);
    assert_eq!(
        id("def f(a): return a > 2"),
        id("\n\n# Why.\ndef f(a): return a > 2")
    );
    assert_ne!(id("def f(a): return a > 2"), id("def f(a): return a > 3"));
}

#[test]
fn a_migration_that_loses_rows_is_grave_unless_dropping_is_its_point() {
    let earlier = FileTexts::from([(
        "migrations/1.sql".into(),
        "create table t (id integer, note text);".into(),
    )]);
    let rebuild = |copy: &str| {
        format!(
            "create table n (id integer, note text);\ninsert into n {copy};\ndrop table t;\nalter table n rename to t;"
        )
    };
    #[rustfmt::skip]
    let cases = [
        ("alter table t add b text;\n-- down\nalter table t drop column b;".to_owned(), None),
        (rebuild("select id, note from t"), None),
        ("alter table t add b text; update t set b = note; alter table t drop column note;".into(), None),
        ("alter table t drop column note;".into(), Some(false)),
        ("alter table t drop column note; alter table t add b text;".into(), Some(true)),
        (rebuild("(id) select id from t"), Some(true)),
        (rebuild("select * from t where note is not null"), Some(true)),
        ("delete from t where note is null;".into(), Some(false)),
        ("delete from t;".into(), Some(true)),
        ("AddField(name='k', field=UUIDField(default=uuid.uuid4))".into(), Some(true)),
        ("AddField(name='k', field=IntegerField(default=0))".into(), None),
        ("alter table t add b text not null;".into(), Some(true)),
    ];
    for (sql, grave) in cases {
        let found = lost_rows(&[file("migrations/2.sql", "", &sql)], &earlier);
        assert_eq!(found.first().map(|it| it.grave), grave, "{sql}");
    }
    let edited = |new: &str| -> [FileChange; 1] {
        [file("migrations/1.sql", "create table t (a int);", new)]
    };
    assert_eq!(
        rewritten(&edited("create table t (a int, b int);"), true).len(),
        1
    );
    assert!(rewritten(&edited("-- Seats.\nCREATE TABLE t (\n  a int\n);"), true).is_empty());
}
