//! Damaged pages, queries, migrations and routes, as changes to an application.

use crate::mutants::{Survey, control, guttings, unguarded};
use crate::{FileChange, FileKind, FileTexts, migrations, unasked, wiring};
use autobots_testkit::fuzzing::{Dice, Judged, fuzz, mutated, require};

#[rustfmt::skip]
const SAMPLES: [(&str, &str); 9] = [
    ("src/App.tsx", "export default function App({ seats }) {\n  const [n, setN] = useState(0);\n  return <main className=\"é\">{n > 2 ? <b>Full</b> : <button onClick={() => setN(n + 1)}>Book for $5</button>}{seats.map((s) => <a href={`/s/${s.id}`}>{s.name}</a>)}</main>;\n}\n"),
    ("src/Cart.vue", "<script setup>\nconst props = defineProps(['items']);\nfunction total() { return props.items.length * 3 }\n</script>\n<template><p v-if=\"items.length\" @click=\"$emit('pay')\">{{ total() }} €</p><li v-for=\"i in items\" :key=\"i\">{{ i }}</li></template>\n<style>p { color: red }</style>\n"),
    ("src/routes/+page.svelte", "<script>let n = 0;</script>\n{#if n > 1}<p>{n} seats</p>{:else}<button on:click={() => n++}>Add</button>{/if}\n"),
    ("templates/list.html", "{% extends 'base.html' %}\n{% if user.is_staff %}<form action=\"{% url 'pay' %}\" method=\"post\"><button onclick=\"go()\">Pay {{ total|floatformat:2 }}</button></form>{% endif %}\n<!-- old --><script>function go() { return 1 }</script>\n"),
    ("views/home.ejs", "<% for (const s of seats) { %><li><%= s.name %></li><% } %>\n"),
    ("migrations/2.sql", "create table n (id integer, note text not null default 'a;b');\ninsert into n (id) select id from t where id > 1;\ndrop table t;\nalter table n rename to t;\n-- down\nalter table t drop column note;\n"),
    ("app.py", "import argparse, os\nLIMIT = int(os.environ.get('LIMIT', 3))\n@app.get('/notes')\n@login_required\nasync def notes(db, user):\n    if user.id != 1:\n        abort(403)\n    try:\n        return db.execute(f\"\"\"SELECT n FROM t WHERE owner = ? AND n < {LIMIT} ORDER BY n\"\"\", [user.id]).fetchall()\n    except OSError:\n        return []\nif __name__ == '__main__':\n    argparse.ArgumentParser().add_argument('--all')\n"),
    ("server.js", "const app = express();\napp.post('/pay', requireUser, async (q, r) => {\n  if (q.body.cents <= 0) return r.status(400).json({ error: 'Bad amount' });\n  await db.query(`UPDATE t SET n = n - $1 WHERE id = $2`, [1, q.user.id]).catch(() => null);\n  r.json({ total: q.body.cents * 2 });\n});\napp.listen(process.env.PORT);\n"),
    ("main.go", "package main\nfunc seat(w http.ResponseWriter, r *http.Request) {\n\tif n := len(r.URL.Path); n >= 3 {\n\t\tdb.Exec(\"DELETE FROM t WHERE n = ?\", n)\n\t}\n}\nfunc main() { http.HandleFunc(\"/\", seat) }\n"),
];
#[rustfmt::skip]
const WORDS: [&str; 20] = [
    "{{", "}}", "{%", "%}", "<", ">", "</", "<script>", "</script>", "<!--", "\"", "'", "`", "${", " WHERE ", " AND ", "(", ";", "語", "\r\n",
];

/// The first byte chooses the sample that the rest replaces.
fn judge(input: &[u8]) -> Judged {
    let Some((first, rest)) = input.split_first() else {
        return Ok(false);
    };
    let (path, sample) = SAMPLES[usize::from(*first) % SAMPLES.len()];
    let new = String::from_utf8_lossy(rest).into_owned();
    let texts = FileTexts::from([
        (path.into(), new.clone()),
        (
            "package.json".into(),
            r#"{"scripts": {"start": "node server.js"}}"#.into(),
        ),
    ]);
    let mut has_targets = false;
    for old in [None, Some(sample.to_owned())] {
        let files = [FileChange {
            path: path.into(),
            kind: FileKind::of(path, &new, &[]),
            old,
            new: Some(new.clone()),
        }];
        let targets = Survey::of(&files, "/nowhere", true).targets;
        for target in &targets {
            let lines = target.lines.iter().map(|line| &line.mutant);
            for mutant in lines
                .chain(&target.gut)
                .chain(&target.finer)
                .chain(&target.revert)
            {
                mutant.apply(&new);
                mutant.before_and_after(&new);
                mutant.id(&new);
            }
        }
        has_targets |= !targets.is_empty();
        control(&files, &targets);
        guttings(&files, &Default::default(), true);
        unguarded(&files);
        unasked::unasked(&files, "Add a fee");
        let suspicions = [
            wiring::unwired(&files, &texts),
            wiring::without_effect(&files, &texts),
            migrations::lost_rows(&files, &texts),
        ];
        let last = new.matches('\n').count() + 1;
        require(
            suspicions
                .concat()
                .iter()
                .all(|it| (1..=last).contains(&it.line)),
            "a suspicion names no line of the file",
        )?;
    }
    let same = FileChange {
        path: path.into(),
        kind: FileKind::of(path, &new, &[]),
        old: Some(new.clone()),
        new: Some(new),
    };
    require(
        Survey::of(&[same], "/nowhere", true).targets.is_empty(),
        "a file that did not change is broken",
    )?;
    Ok(has_targets)
}

#[test]
fn any_file_of_an_application_is_read_and_broken_in_place() {
    let make = |dice: &mut Dice| {
        let at = dice.below(SAMPLES.len());
        [vec![at as u8], mutated(dice, &[SAMPLES[at].1], &WORDS)].concat()
    };
    fuzz("application files", 300, make, judge);
}
