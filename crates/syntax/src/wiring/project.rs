//! Tells an application from a library, and knows what frameworks find by its place or its name.

use crate::markup::is_markup;
use crate::migrations::is_migration;
use crate::tampering::file_name;
use crate::usage::is_tooling;
use crate::usage::references::parent;
use crate::{FileChange, FileKind, FileTexts, FileUsage};
use autobots_core::text::pattern;
use serde_json::Value;

/// Whether a file's text is needed to tell what is wired in.
pub fn reads(path: &str) -> bool {
    FileUsage::reads(path)
        || is_markup(path)
        || pattern!(r"\.(?:css|s[ac]ss|less|toml|ya?ml|cfg|ini|mdx|pug|tf)$|\.config\.\w+$|(?:^|/)(?:setup\.py|go\.mod|build\.rs|Dockerfile.*|(?:vercel|deno|manifest|angular)\.json)$").is_match(path)
}

/// Whether any changed code belongs to a package with an entry point.
pub fn is_application(files: &[FileChange], texts: &FileTexts) -> bool {
    let mut code = files.iter().filter(|file| file.kind.is_product());
    code.any(|file| is_in_application(&file.path, texts))
}

pub(super) fn is_in_application(path: &str, texts: &FileTexts) -> bool {
    let root = package_of(path, texts);
    let mut files = texts
        .range(root.clone()..)
        .take_while(|(path, _)| path.starts_with(&root));
    files.any(|(path, text)| is_entry_point(path, text) && package_of(path, texts) == root)
}

/// The folder of the nearest manifest, with a slash at its end unless it is the repo's root.
pub(super) fn package_of(path: &str, texts: &FileTexts) -> String {
    let folders = std::iter::successors(Some(parent(path)), |folder| {
        (!folder.is_empty()).then(|| parent(folder))
    });
    let mut folders = folders
        .filter(|folder| !folder.is_empty())
        .map(|folder| format!("{folder}/"));
    let manifests = ["package.json", "pyproject.toml", "go.mod", "Cargo.toml"];
    let is_package = |folder: &String| {
        manifests
            .iter()
            .any(|name| texts.contains_key(&format!("{folder}{name}")))
    };
    folders.find(is_package).unwrap_or_default()
}

fn is_entry_point(path: &str, text: &str) -> bool {
    let starts = match file_name(path) {
        "package.json" => {
            let manifest: Value =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            let serves = pattern!(
                r"\b(?:node|nodemon|tsx|ts-node|bun|deno|vite|next|nuxt|nuxi|astro|remix|react-router|react-scripts|ng|nest|wrangler|vue-cli-service|expo|electron|serve)(?:\s|$)"
            );
            let is_served = ["start", "dev", "serve"].iter().any(|name| {
                manifest["scripts"][name]
                    .as_str()
                    .is_some_and(|script| serves.is_match(script))
            });
            let is_aside =
                FileKind::of(&format!("{}/index.js", parent(path)), "", &[]) != FileKind::Code;
            return !is_aside
                && (!manifest["bin"].is_null() || (is_served && !offers_exports(&manifest)));
        }
        "pyproject.toml" => {
            return pattern!(r"(?m)^\[(?:project|tool\.poetry)\.scripts\]").is_match(text);
        }
        "manage.py" | "__main__.py" => true,
        "index.html" => text.contains("<script"),
        "main.rs" => true,
        name if name.ends_with(".go") => {
            pattern!(r"(?m)^package main\b").is_match(text) && !text.contains("build ignore")
        }
        name if name.ends_with(".py") => {
            let is_command = text.contains("__main__")
                && (name == "main.py"
                    || pattern!(r"argparse|\bclick\b|\btyper\b|sys\.argv|serve_forever")
                        .is_match(text));
            is_command || pattern!(r"=\s*(?:FastAPI|Flask|Starlette)\(").is_match(text)
        }
        name => {
            pattern!(r"^(?:server|app|index|main|cli)\.[cm]?[jt]s$").is_match(name)
                && pattern!(
                    r"\.listen\(|process\.argv(?:\.slice|\[)|require\.main|import\.meta\.main|\A#!"
                )
                .is_match(text)
        }
    };
    starts && !is_tooling(path) && FileKind::of(path, text, &[]).is_product()
}

fn offers_exports(manifest: &Value) -> bool {
    ["exports", "types", "module"]
        .iter()
        .any(|key| !manifest[key].is_null())
}

/// Whether the package is a library as well, and offers this name to others.
pub(super) fn is_offered(path: &str, name: &str, texts: &FileTexts) -> bool {
    let root = package_of(path, texts);
    let text = |name: &str| texts.get(&format!("{root}{name}"));
    let beside = || texts.iter().filter(|(other, _)| other.starts_with(&root));
    match path.rsplit('.').next() {
        Some("py") => {
            let is_packaged = text("setup.py").is_some()
                || text("pyproject.toml").is_some_and(|text| text.contains("[build-system]"));
            let offers = |text: &str| {
                text.contains("import *")
                    || pattern!(r"\w+")
                        .find_iter(text)
                        .any(|word| word.as_str() == name)
            };
            is_packaged
                && !name.starts_with('_')
                && beside().any(|(other, text)| other.ends_with("__init__.py") && offers(text))
        }
        Some("go") => {
            let is_library = |(other, text): (&String, &String)| {
                other.ends_with(".go")
                    && !other[root.len()..].contains('/')
                    && !text.contains("package main")
            };
            name.starts_with(char::is_uppercase)
                && !path.contains("internal/")
                && beside().any(is_library)
        }
        Some("rs") => {
            text("src/lib.rs").is_some()
                && text("Cargo.toml").is_some_and(|text| text.contains("description"))
        }
        _ => text("package.json")
            .and_then(|text| serde_json::from_str::<Value>(text).ok())
            .is_some_and(|manifest| {
                offers_exports(&manifest)
                    || (manifest["main"].is_string()
                        && !manifest["bin"].is_null()
                        && manifest["private"] != true)
            }),
    }
}

/// Whether a tool runs the file, and all that is in it.
pub(super) fn is_run_by_itself(file: &FileChange) -> bool {
    is_migration(file) || is_tooling(&file.path)
}

/// Whether a framework, or a person, finds the file without any import of it.
pub(super) fn is_found_by_place(path: &str, text: &str, texts: &FileTexts) -> bool {
    let by_place = pattern!(
        r"(?x)(?:^|/)(?:
            app/(?:.*/)?(?:page|layout|route|loading|error|global-error|not-found|template|default|sitemap|robots|manifest|(?:\w+-)?(?:image|icon))\.[jt]sx?
            | (?:hooks(?:\.\w+)?|service-worker|sw|app|error)\.(?:[jt]s|vue|html) | \+[\w.@]+
            | (?:__init__|__main__|admin|apps|models|settings|wsgi|asgi|manage|tasks|gunicorn\.conf)\.py | (?:management/commands|templatetags|settings)/\w+\.py
            | (?:bin|public|functions|netlify)/.* | index\.html | templates/(?:.*/)?(?:\d{3}|(?:admin|registration|account)/.*|\w+_(?:list|detail|form|confirm_delete))\.html
        )$ | ^api/.*\.[jt]s$"
    );
    let manifest = texts.get(&format!("{}package.json", package_of(path, texts)));
    let uses = |names: &regex::Regex| manifest.is_some_and(|text| names.is_match(text));
    let has_file_routes = uses(pattern!(
        r#""(?:next|nuxt|astro|gatsby|expo-router|@remix-run/\w+|@react-router/dev|@tanstack/react-(?:router|start)|@solidjs/start|unplugin-vue-router|vite-plugin-pages)""#
    ));
    let is_command = text.starts_with("#!")
        || pattern!(r"__name__ ==|require\.main ===|process\.argv").is_match(text);
    let in_package = path.strip_prefix(&package_of(path, texts)).unwrap_or(path);
    let at_the_top =
        pattern!(r"^(?:src/)?(?:middleware|proxy|instrumentation[\w-]*|middleware/index)\.[jt]s$");
    by_place.is_match(path)
        || at_the_top.is_match(in_package)
        || is_command
        || is_entry_point(path, text)
        || (has_file_routes && pattern!(r"(?:^|/)(?:pages|routes)/").is_match(path))
        || (uses(pattern!(
            r#""(?:nuxt|unplugin-vue-components|expo-router)""#
        )))
}

/// Whether a framework calls a function, or reads a constant, of this name.
pub(super) fn is_called_by_name(path: &str, name: &str) -> bool {
    let names = match path.rsplit('.').next() {
        Some("py") => pattern!(
            r"^(?:__\w+__|main|app|application|urlpatterns|app_name|handler\d*|lambda_handler|register|Command|Meta|Config|Media|\w+Config|default_app_config)$"
        ),
        Some("go") => pattern!(
            r"^(?:main|init|_|String|GoString|Error|Unwrap|Is|As|ServeHTTP|Len|Less|Swap|Read|Write\w*|Close|Flush|Scan|Value|Set|RoundTrip|(?:Un)?[mM]arshal\w+|TableName|Before\w+|After\w+|Init|Update|View)$"
        ),
        Some("rs") => pattern!(r"^main$"),
        _ if is_found_by_place(path, "", &FileTexts::new())
            || pattern!(
                r"(?:^|/)(?:pages/|routes/|(?:middleware|proxy|instrumentation[\w-]*)\.)"
            )
            .is_match(path) =>
        {
            pattern!(
                r"^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|ALL|metadata|viewport|generate[A-Z]\w+|get(?:ServerSide|Static)\w+|dynamic\w*|revalidate|runtime|fetchCache|maxDuration|preferredRegion|config|middleware|proxy|register|handler?|handle(?:Error|Fetch)|load|(?:client)?(?:[lL]oader|[aA]ctions?)|meta|links|headers|prerender|ssr|csr|Route|ErrorBoundary|size|alt|contentType|constructor)$"
            )
        }
        _ => pattern!(r"^(?:constructor|toString|toJSON|handler|main)$"),
    };
    names.is_match(name)
}

/// Whether Django, or one of its usual companions, reads a setting of this name.
pub(super) fn is_read_by_django(name: &str, settings: &str) -> bool {
    let own = pattern!(
        r"^(?:ADMINS|ALLOWED_HOSTS|APPEND_SLASH|[AW]SGI_APPLICATION|AUTH(?:ENTICATION)?_\w+|CACHES?\w*|CSRF_\w+|DATA(?:BASES?|_UPLOAD)\w*|DATE(?:TIME)?_\w+|DEBUG|DEFAULT_(?:AUTO_FIELD|FROM_EMAIL|CHARSET|FILE_STORAGE)|EMAIL_\w+|FILE_UPLOAD\w+|FIRST_DAY_OF_WEEK|FORM_RENDERER|INSTALLED_APPS|INTERNAL_IPS|LANGUAGES?\w*|LOCALE_PATHS|LOG(?:GING|IN_URL|IN_REDIRECT_URL|OUT_REDIRECT_URL)|MANAGERS|MEDIA_\w+|MESSAGE_\w+|MIDDLEWARE|PASSWORD_\w+|ROOT_URLCONF|SECRET_KEY\w*|SECURE_\w+|SERVER_EMAIL|SESSION_\w+|SITE_ID|STATIC\w+|STORAGES|TEMPLATES|TEST_RUNNER|TIME_\w+|USE_\w+|X_FRAME_OPTIONS|(?:CELERY|REST|CORS|AWS|SIMPLE|ACCOUNT|SOCIAL\w*|CRISPY|WHITENOISE|SPECTACULAR|CHANNEL|CSP)_\w+)$"
    );
    let prefix = name.split('_').next().unwrap_or(name).to_lowercase();
    own.is_match(name)
        || pattern!(r#"(?m)^\s+["'](?:django_)?(\w+)["'],"#)
            .captures_iter(settings)
            .any(|app| app[1] == prefix)
}
