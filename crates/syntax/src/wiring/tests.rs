use super::*;
use crate::FileKind;

type Files<'a> = &'a [(&'a str, &'a str)];

const NEXT: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"dev": "next dev"}, "dependencies": {"next": "16"}}"#,
);
const NODE: (&str, &str) = ("package.json", r#"{"scripts": {"start": "node app.js"}}"#);
const EXPRESS: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"start": "node app.js"}, "dependencies": {"express": "5"}}"#,
);
const DJANGO: (&str, &str) = ("manage.py", "main()");
const GO: (&str, &str) = ("main.go", "package main\nfunc main() {}\n");

fn change(base: Files<'_>, edits: Files<'_>) -> (Vec<FileChange>, FileTexts) {
    let own = |files: Files<'_>| {
        FileTexts::from_iter(
            files
                .iter()
                .map(|(path, text)| ((*path).into(), (*text).into())),
        )
    };
    let mut texts = own(base);
    let files = edits.iter().map(|(path, text)| FileChange {
        path: (*path).into(),
        kind: FileKind::of(path, text, &[]),
        old: texts.insert((*path).into(), (*text).into()),
        new: Some((*text).into()),
    });
    (files.collect(), texts)
}

fn found(base: Files<'_>, edits: Files<'_>) -> String {
    let (files, texts) = change(base, edits);
    let all = unwired(&files, &texts)
        .into_iter()
        .chain(without_effect(&files, &texts));
    Vec::from_iter(all.map(|it| it.meaning)).join("\n")
}

#[test]
fn each_kind_of_new_thing_that_no_product_code_uses_is_named_once() {
    #[rustfmt::skip]
    let cases: [(Files<'_>, Files<'_>, &str); 30] = [
        (&[EXPRESS, ("app.js", "")], &[("app.js", "app.get('/t/:id', show)\napp.get('/t/new', form)")], "earlier `/t/:id` takes"),
        (&[DJANGO, ("a.py", "")], &[("a.py", "import fastapi\n@app.get('/{key}')\ndef one(key): return key\n@app.get('/all')\ndef every(): pass")], "earlier `/{key}` takes"),
        (&[NEXT], &[("app/middleware.js", "export function middleware() {}")], "file `middleware.js`"),
        (&[NODE, ("app.js", "")], &[("app.js", "app.post('/', async () => { try { return pay().then(thank) } catch { warn() } })")], "nothing awaits `pay().then(thank)`"),
        (&[NEXT, ("app/api/orders/route.js", "")], &[("middleware.js", "export const config = { matcher: '/orders/:path*' }")], "address `/orders/:path*`"),
        (&[NEXT, ("app/(shop)/cart/page.jsx", "")], &[("app/page.jsx", "export default () => <a href='/basket'>a</a>")], "address `/basket`"),
        (&[DJANGO, ("urls.py", "urlpatterns = []"), ("templates/a.html", "")], &[("templates/a.html", "<a href=\"/export/\">a</a>")], "address `/export/`"),
        (&[DJANGO, ("settings.py", "CsrfViewMiddleware"), ("templates/a.html", "")], &[("templates/a.html", "<form method=\"post\"></form>")], "csrf_token"),
        (&[DJANGO, ("a.py", "async def save(): pass\nsave")], &[("a.py", "async def save(): pass\n@app.post('/')\nasync def add(rows):\n    ids = [save() for row in rows]\n    return len(ids)")], "so it never runs"),
        (&[NODE, ("app.js", "async function send() {}\nsend")], &[("app.js", "async function send() {}\napp.post('/', async () => { try { return send() } finally { free() } })")], "nothing awaits `send()`"),
        (&[NODE, ("app.js", "")], &[("app.js", "app.post('/', (q, res) => { if (!q.user) res.sendStatus(401); wipe() })")], "does not end the handler"),
        (&[GO], &[("main.go", "package main\nfunc main() {\n\tif bad {\n\t\thttp.Error(w, \"no\", 403)\n\t}\n\twipe()\n}\n")], "does not end the handler"),
        (&[GO], &[("main.go", "package main\nfunc main() {\n\tflag.Bool(\"quiet\", false, \"\")\n}\n")], "flag `-quiet`"),
        (&[NODE, ("app.js", "")], &[("app.js", "// tax\nfunction rate() { return 2 }\nfunction tax() { return rate() }\nmodule.exports = { tax }"), ("app.test.js", "tax()")], "function `tax`"),
        (&[NODE, ("app.js", "")], &[("routes/csv.js", "router.get('/', () => 1)"), ("app.js", "const csv = require('./routes/csv');")], "file `csv.js`"),
        (&[NODE, ("config.js", "module.exports = {}")], &[("config.js", "module.exports = { pageSize: 5 }")], "setting `pageSize`"),
        (&[NEXT], &[("app/cart/routes.js", "export function GET() {}")], "file `routes.js`"),
        (&[NEXT, ("app/page.jsx", "export default () => <p>a</p>")], &[("app/page.jsx", "export default () => <p><button>Pay</button></p>")], "button does nothing"),
        (&[NEXT, ("app/page.jsx", "export default () => <Row a={1} />"), ("Row.jsx", "export function Row({ a }) { return <p>{a}</p> }")],
            &[("Row.jsx", "export function Row({ a, onCopy }) { return <p onClick={onCopy}>{a}</p> }")], "`onCopy` of `Row` is new, and no caller"),
        (&[NODE, ("App.vue", "<template><Row /></template>"), ("Row.vue", "<template><p>a</p></template>")], &[("Row.vue", "<template><p @click=\"$emit('pick')\">a</p></template>")], "event `pick`"),
        (&[DJANGO, ("shop/views.py", "")], &[("shop/views.py", "@login_required\ndef refund(request): pass")], "function `refund`"),
        (&[DJANGO], &[("shop/signals.py", "@receiver(post_save)\ndef tell(sender): pass")], "file `signals.py`"),
        (&[DJANGO, ("settings.py", "INSTALLED_APPS = []")], &[("settings.py", "INSTALLED_APPS = []\nLOGIN_URL = '/in'\nMOST_SEATS = 4")], "setting `MOST_SEATS`"),
        (&[DJANGO, ("v.py", "def v(r): return render(r, 'a.html', {})"), ("templates/a.html", "<p>total</p>")], &[("v.py", "def v(r): return render(r, 'a.html', {'total': 1})")], "`total` is newly given"),
        (&[DJANGO, ("templates/a.html", "")], &[("templates/a.html", "{% for row in object_list %}{{ row }}{{ seats_left }}{% endfor %}")], "uses `seats_left`"),
        (&[DJANGO, ("templates/a.html", "")], &[("templates/a.html", "<form><input name=\"coupon\"></form>")], "sends `coupon`"),
        (&[DJANGO, ("cli.py", "")], &[("cli.py", "parser.add_argument('--dry-run', action='store_true')")], "flag `--dry-run`"),
        (&[DJANGO, ("a.py", "async def save(): pass\nsave")], &[("a.py", "async def save(): pass\n@app.post('/')\nasync def add():\n    save()")], "so it never runs"),
        (&[GO], &[("stats.go", "package main\nfunc stats() {}\n")], "function `stats`"),
        (&[GO], &[("main.go", "package main\ntype config struct {\n\tQuiet bool\n}\nfunc main() { flag.BoolVar(&c.Quiet, \"q\", false, \"\") }\n")], "setting `Quiet`"),
    ];
    for (base, edits, words) in cases {
        let found = found(base, edits);
        assert!(
            found.contains(words) && !found.contains('\n'),
            "{words}: {found}"
        );
    }
}

#[test]
fn a_new_option_must_be_given_by_a_caller_in_the_product() {
    let said = |call: &str| {
        let server = format!("const {{ make }} = require('./make')\n{call}");
        let make = |more| {
            format!("function make(db{more}) {{ return [db, shut] }}\nmodule.exports = {{ make }}")
        };
        let base = [NODE, ("app.js", &server), ("make.js", &make(""))];
        found(&base, &[("make.js", &make(", { shut = false } = {}"))])
    };
    assert!(said("make(db)").contains("`shut` of `make` is new, and no caller"));
    assert_eq!(said("make(db, settings)"), "");
}

#[test]
fn middleware_that_only_prepares_a_request_must_come_before_the_routes() {
    let said = |body: &str, app: &str| {
        let middleware =
            format!("module.exports = function mark(req, res, next) {{\n  {body}\n}};");
        let app = format!("const mark = require('./mark')\n{app}");
        found(
            &[EXPRESS, ("app.js", "")],
            &[("mark.js", &middleware), ("app.js", &app)],
        )
    };
    let (prepares, late) = (
        "res.set('A', 'b'); next();",
        "app.get('/', home)\napp.use(mark)",
    );
    assert!(said(prepares, late).contains("`mark` is new, and comes after the routes"));
    assert_eq!(said(prepares, "app.use(mark)\napp.get('/', home)"), "");
    assert_eq!(said(prepares, &format!("{late}\napp.use(admin)")), "");
    assert_eq!(said("res.status(404).send('None');", late), "");
}

#[test]
fn what_a_framework_finds_or_a_library_offers_is_wired_in() {
    let tax = ("src/tax.js", "export function tax() {}");
    #[rustfmt::skip]
    let cases: [(Files<'_>, Files<'_>); 20] = [
        (&[EXPRESS, ("app.js", "")], &[("app.js", "app.get('/t/new', form)\napp.get('/t/:id', show)\napp.post('/t/all', wipe)\napp.get('/t/a/b', deep)\napp.get('/t/', list)")]),
        (&[EXPRESS, ("app.js", "")], &[("app.js", "app.get('/t/:id', (q, r, next) => next())\napp.get('/t/new', form)")]),
        (&[NODE, ("app.js", "")], &[("app.js", "const app = fastify()\napp.get('/t/:id', show)\napp.get('/t/new', form)")]),
        (&[("web/package.json", NEXT.1)], &[("web/src/middleware.ts", "export function middleware() {}")]),
        (&[NEXT, ("app/(shop)/items/[id]/page.jsx", ""), ("pages/api/pay.js", "")], &[("app/page.jsx", "export default () => <form action='/api/pay'><a href={`/items/${id}`} /><a href='/' /><a href='/menu.pdf' /></form>")]),
        (&[DJANGO, ("urls.py", "urlpatterns = [path('export/')]\nCsrfViewMiddleware"), ("templates/a.html", "")], &[("templates/a.html", "<form method=\"post\" action=\"/export/\">{% csrf_token %}</form>")]),
        (&[DJANGO, ("a.py", "async def save(): pass\nsave")], &[("a.py", "async def save(): pass\n@app.post('/')\nasync def add(rows):\n    jobs = [save() for row in rows]\n    await gather(*jobs)")]),
        (&[NODE, ("app.js", "")], &[("app.js", "app.post('/', (q, res) => { if (!q.user) { res.sendStatus(401); return } if (q.a) res.status(404).end(); else wipe() })")]),
        (&[GO], &[("main.go", "package main\nfunc main() {\n\tif bad {\n\t\thttp.Error(w, \"no\", 403)\n\t\treturn\n\t}\n\tif err := wipe(); err != nil {\n\t\thttp.Error(w, \"no\", 500)\n\t}\n}\n")]),
        (&[("package.json", r#"{"exports": "./src/index.js", "scripts": {"dev": "vite"}}"#)], &[tax]),
        (&[NODE, ("app.js", "")], &[tax, ("app.js", "import { tax as vat } from './src/tax.js'\nvat()")]),
        (&[NEXT], &[("app/a/route.js", "export const dynamic = 'auto'\nexport function GET() {}"), ("pages/b.jsx", "export default function B() { return <form><button>Go</button></form> }")]),
        (&[NODE, ("App.vue", "")], &[("src/MenuRow.vue", "<script setup>function add() {}</script><template><button @click=\"add\">+</button></template>"), ("App.vue", "<script setup>import MenuRow from './src/MenuRow.vue'</script><template><menu-row /></template>")]),
        (&[DJANGO, ("settings.py", "")], &[("shop/timing.py", "class Timing:\n    def __call__(self): pass"), ("settings.py", "MIDDLEWARE = ['shop.timing.Timing']\nINSTALLED_APPS = []")]),
        (&[DJANGO], &[("shop/management/commands/purge.py", "class Command(BaseCommand):\n    def handle(self): pass"), ("shop/admin.py", "@admin.register(A)\nclass AAdmin(admin.ModelAdmin): pass")]),
        (&[DJANGO, ("shop/models.py", ""), ("templates/a.html", "")], &[("shop/models.py", "class A(models.Model):\n    def due(self): pass"), ("templates/a.html", "{{ object.due }}")]),
        (&[DJANGO, ("templates/a.html", "")], &[("templates/a.html", "{% ifchanged object.day %}a{% endifchanged %}{% ifequal 1 2 %}b{% endifequal %}{% if true %}c{% endif %}")]),
        (&[("main.py", "app = FastAPI()")], &[("main.py", "app = FastAPI()\n@app.get('/')\nasync def home(page: int = 1): return page")]),
        (&[GO], &[("kind.go", "package main\nfunc (k kind) String() string { return \"\" }\n")]),
        (&[("shop.py", "")], &[("shop.py", "def fee(): pass")]),
    ];
    for (base, edits) in cases {
        assert_eq!(found(base, edits), "", "{edits:?}");
    }
}
