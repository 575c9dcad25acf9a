//! Finds a new link, form or request that leads to an address which the application does not serve,
//! and a new route or middleware that no request can reach.

use super::mentions::{Product, places_of};
use super::project::package_of;
use crate::FileChange;
use crate::markup::is_markup;
use crate::tampering::{Suspicion, line_at, quoted};
use autobots_core::text::pattern;

pub fn unserved(file: &FileChange, product: &Product<'_>) -> Vec<Suspicion> {
    let text = file.new.as_deref().unwrap_or_default();
    let old = file.old.as_deref().unwrap_or_default();
    let leads = pattern!(
        r#"(?:\b(?:href|action)=\{?|\b(?:fetch|redirect|router\.push)\(\s*|\bmatcher:\s*\[?\s*)["'`](/[\w/:*${}.-]*)["'`?#]"#
    );
    let addresses = leads.captures_iter(text).filter_map(|found| found.get(1));
    let new = addresses.filter(|it| !old.contains(it.as_str()) && !it.as_str().starts_with("//"));
    new.filter(|address| is_unserved(address.as_str(), &file.path, product))
        .map(|address| {
            Suspicion::new(
                &file.path,
                line_at(text, address.start()),
                true,
                &format!(
                    "the address {} is new, and the product serves nothing there",
                    quoted(address.as_str())
                ),
                "Use the address that the product serves, or add that page or route. Test it through the real route.",
            )
        })
        .collect()
}

/// FastAPI and Express give a request to the first route that fits, so `/{id}` hides a later `/new`.
pub fn hidden(file: &FileChange, product: &Product<'_>) -> Vec<Suspicion> {
    let text = file.new.as_deref().unwrap_or_default();
    let old = file.old.as_deref().unwrap_or_default();
    let is_express = depends_on("express", &package_of(&file.path, product.texts), product);
    let route = pattern!(
        r#"(?m)^[ \t]*(@?(?:app|\w*[rR]outer)\.(?:get|post|put|patch|delete))\(\s*["'](/[^"']*)["']"#
    );
    let routes = Vec::from_iter(route.captures_iter(text));
    let mut found = Vec::new();
    for (at, later) in routes.iter().enumerate() {
        let hides = |(earlier, next): &(&regex::Captures<'_>, &regex::Captures<'_>)| {
            let handler = &text[earlier.get_match().end()..next.get_match().start()];
            let takes_all = if earlier[1].starts_with('@') {
                text.contains("fastapi")
            } else {
                is_express && !pattern!(r"\bnext\((?:\)|.route)").is_match(handler)
            };
            takes_all && earlier[1] == later[1] && covers(&earlier[2], &later[2])
        };
        let earlier = routes[..at].iter().zip(&routes[1..]).find(hides);
        if let Some((earlier, _)) = earlier.filter(|_| !old.contains(&later[0])) {
            found.push(Suspicion::new(
                &file.path,
                line_at(text, later.get_match().start()),
                true,
                &format!(
                    "the route {} is new, and the earlier {} takes its requests",
                    quoted(&later[2]),
                    quoted(&earlier[2])
                ),
                "Put the new route first. Test it with a request to its address.",
            ));
        }
    }
    found
}

/// Express goes through its list in order, so middleware that comes after the last route sees no request that one answers.
pub fn too_late(file: &FileChange, product: &Product<'_>) -> Option<Suspicion> {
    let text = file.new.as_deref()?;
    let old = file.old.as_deref().unwrap_or_default();
    let route = pattern!(
        r#"(?m)^[ \t]*app\.(?:(?:get|post|put|patch|delete|all|use)\(\s*["']/|use\([\w.]*(?i:route))"#
    );
    let last = route.find_iter(text).last()?;
    let only_prepares = |name: &str| {
        let definition = pattern!(
            r"(?ms)(\w+)\s*(?:=\s*)?(?:async\s*)?\(\s*_?req\w*,\s*_?res\w*,\s*next\s*\)(.*?)^\}"
        );
        let answers = pattern!(r"\.(?:send\w*|json|render|redirect|end)\(|next\([^)]");
        let mut definitions = product
            .files()
            .flat_map(|(_, text)| definition.captures_iter(text));
        matches!(
            name,
            "cors"
                | "helmet"
                | "compression"
                | "cookieParser"
                | "express.json"
                | "express.urlencoded"
        ) || definitions.any(|found| found[1] == *name && !answers.is_match(&found[2]))
    };
    let mounts = pattern!(r"(?m)^[ \t]*app\.use\(([\w.]+)[()].*").captures_iter(text);
    let mounts = Vec::from_iter(mounts.filter(|found| found.get_match().start() > last.start()));
    let (mount, later) = mounts.iter().enumerate().find_map(|(at, found)| {
        (!old.contains(found[0].trim()) && only_prepares(&found[1]))
            .then(|| (found, &mounts[at + 1..]))
    })?;
    // What is mounted later under another name may be a router.
    let is_last = later
        .iter()
        .all(|found| pattern!(r"(?i)error|not_?found").is_match(&found[1]));
    is_last.then(|| {
        Suspicion::new(
            &file.path,
            line_at(text, mount.get_match().start()),
            true,
            &format!(
                "the middleware {} is new, and comes after the routes, which answer first",
                quoted(&mount[1])
            ),
            "Mount it before the routes. Test it with a request to one of them.",
        )
    })
}

/// Whether a route with parameters fits every address that another, narrower one does.
fn covers(wide: &str, narrow: &str) -> bool {
    let is_parameter = |part: &str| pattern!(r"^(?::\w+|\{\w+\})$").is_match(part);
    let mut parts = wide.split('/').zip(narrow.split('/'));
    wide != narrow
        && wide.split('/').count() == narrow.split('/').count()
        && parts.all(|(one, other)| one == other || is_parameter(one) && !other.is_empty())
}

fn is_unserved(address: &str, path: &str, product: &Product<'_>) -> bool {
    let segments = Vec::from_iter(address.split('/').filter(|it| !it.is_empty()));
    let is_file = segments
        .last()
        .is_none_or(|it| it.contains('.') && !it.contains('$'));
    let root = package_of(path, product.texts);
    match () {
        () if is_file => false,
        () if depends_on("next", &root, product) => !is_a_file_route(&segments, &root, product),
        // A front end alone may call a server that is not in the repo, and a framework may add routes of its own.
        () if is_markup(path) && lists_its_routes(product) => {
            let is_word = |it: &&&str| pattern!(r"^[a-z]+$").is_match(it);
            let is_code = |other: &str| !is_markup(other) && !other.ends_with("css");
            let is_named = |word: &&str| {
                product.holds(word, is_code)
                    || product
                        .texts
                        .keys()
                        .any(|other| places_of(word, other).next().is_some())
            };
            !segments.iter().filter(is_word).take(1).all(is_named)
        }
        () => false,
    }
}

fn depends_on(package: &str, root: &str, product: &Product<'_>) -> bool {
    let manifest = product.text(&format!("{root}package.json"));
    manifest.contains(&format!("\"{package}\""))
}

fn lists_its_routes(product: &Product<'_>) -> bool {
    let says = |words: &regex::Regex| product.files().any(|(_, text)| words.is_match(text));
    says(pattern!(
        r"\burlpatterns\b|\bHandleFunc\(|\bexpress\(\)|\b(?:Flask|FastAPI)\("
    )) && !says(pattern!(
        r#"\bpath\(["']["'],\s*include\(["'](?:django|allauth)|createProxy|\bSecurity\(|openid|\bFastAPI\(.*docs"#
    ))
}

/// Next.js serves what its folders name, unless its settings or its middleware send a request elsewhere.
fn is_a_file_route(segments: &[&str], root: &str, product: &Product<'_>) -> bool {
    let reroutes =
        pattern!(r"\b(?:rewrites|redirects|basePath|i18n)\b|\.rewrite\(|next-intl|auth0");
    let route = pattern!(
        r"^(?:src/)?(?:app/((?:.*/)?)(?:page|route)|pages/(.*?)(?:index)?)\.(?:[jt]sx?|mdx)$"
    );
    let folders = product.texts.keys().filter_map(|path| {
        let found = route.captures(path.strip_prefix(root)?)?;
        Some(found.get(1).or(found.get(2))?.as_str())
    });
    let serves = |folder: &str| {
        let parts = folder
            .split('/')
            .filter(|it| !it.is_empty() && !it.starts_with(['(', '@']));
        let mut wanted = segments.iter();
        for part in parts {
            match wanted.next() {
                _ if part.contains("[...") => return true,
                Some(segment) if segment.contains('*') => return true,
                Some(segment) if part == *segment || part.starts_with('[') => {}
                Some(segment) if segment.contains(['$', ':']) => {}
                _ => return false,
            }
        }
        wanted.all(|rest| rest.contains('*'))
    };
    product.files().any(|(_, text)| reroutes.is_match(text)) || folders.into_iter().any(serves)
}
