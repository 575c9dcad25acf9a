//! Reads, as text, which other files a source file imports or names.

use super::folders::named_folders;
use crate::tampering::commands::is_shell;
use crate::tampering::file_name;
use autobots_core::text::pattern;

/// A path as a file writes it, with `/` between its steps.
#[derive(Debug)]
pub struct Reference {
    pub path: String,
    form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    /// An import whose path was relative, and now starts at the root.
    Resolved,
    /// An import from a root that only the build knows.
    Imported,
    /// Any other text that looks like a path.
    Mentioned,
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// Everything that `text`, the file at `user`, refers to outside whole-line comments.
pub fn references(user: &str, text: &str) -> Vec<Reference> {
    let text = pattern!(r"(?m)^[ \t]*(?://|/?\*|#[ \t#]).*").replace_all(text, "");
    let ending = user.rsplit('.').next().unwrap_or_default();
    let mut found = Vec::new();
    let quoted = pattern!(
        r#"(\b(?:from|import|require\w*|include\w*|mock)[ \t]*\(?\s*)?["'`]([\w@~#$./:+\[\](){}*-]+)["'`]"#
    );
    for each in quoted.captures_iter(&text) {
        let keyword = each.get(1);
        let path = &each[2];
        if keyword.is_some_and(|word| word.as_str().starts_with("require_relative")) {
            found.push(imported(user, &format!("./{path}")));
        } else if matches!(ending, "py" | "toml")
            && let Some(module) = pattern!(r"^(\w+(?:\.\w+)+)(?::\w+)?$").captures(path)
        {
            found.push(imported(user, &module[1].replace('.', "/")));
        } else if keyword.is_some() || (ending == "go" && path.contains('/')) {
            found.push(imported(user, path));
        }
        found.push(mentioned(path));
    }
    match ending {
        "py" => found.extend(python_imports(user, &text)),
        "rs" => {
            for each in pattern!(r"\bmod\s+(\w+)\s*;").captures_iter(&text) {
                found.push(imported(user, &format!("./{}", &each[1])));
                found.push(imported(user, &format!("./{}/{}", stem(user), &each[1])));
            }
        }
        "java" | "kt" | "scala" | "groovy" | "php" => {
            let import = pattern!(r"(?m)^\s*(?:import|use)\s+(?:static\s+)?(\w+(?:[.\\]\w+)+)");
            let paths = import.captures_iter(&text);
            found.extend(paths.map(|each| imported(user, &each[1].replace(['.', '\\'], "/"))));
        }
        _ if is_shell(user, &text) || ending == user => {
            let paths = pattern!(r"[\w.-]+(?:/[\w.-]+)+").find_iter(&text);
            found.extend(paths.map(|path| mentioned(path.as_str())));
        }
        _ => {}
    }
    found
}

fn python_imports(user: &str, text: &str) -> Vec<Reference> {
    let import = pattern!(r"(?m)^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*|.*)");
    let mut found = Vec::new();
    for each in import.captures_iter(text) {
        let start = match each.get(1).map_or(0, |dots| dots.len()) {
            0 => String::new(),
            dots => format!("./{}", "../".repeat(dots - 1)),
        };
        let package = each.get(2).map_or("", |package| package.as_str());
        let names = each[3].trim_start_matches('(').split(',');
        for name in names.filter_map(|name| name.split_whitespace().next()) {
            // Importing a module also runs each package around it.
            let mut path = start.clone();
            let steps = package.split('.').chain(name.split('.'));
            for step in steps.filter(|step| !step.is_empty()) {
                path += step;
                found.push(imported(user, &path));
                path.push('/');
            }
        }
    }
    found
}

fn imported(user: &str, path: &str) -> Reference {
    if !path.starts_with('.') {
        let alias = pattern!(r"^(?:[@~#]/|\$\w+/|[@#])");
        return Reference {
            path: alias.replace(path, "").into_owned(),
            form: Form::Imported,
        };
    }
    let mut steps = Vec::new();
    for step in parent(user).split('/').chain(path.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            step => steps.push(step),
        }
    }
    Reference {
        path: steps.join("/"),
        form: Form::Resolved,
    }
}

fn mentioned(path: &str) -> Reference {
    let start = pattern!(r"^(?:\.\.?/|\$\{?\w+\}?/)+");
    Reference {
        path: start.replace(path, "").into_owned(),
        form: Form::Mentioned,
    }
}

impl Reference {
    /// Whether it means `file`, when it stands in `text`, the file at `user`.
    pub fn leads_to(&self, file: &str, user: &str, text: &str) -> bool {
        if self.form == Form::Mentioned {
            let path = self.path.trim_start_matches('/');
            return path.contains(['.', '/']) && is_found(file, path, user, text);
        }
        if file.ends_with(".go") {
            return user.ends_with(".go") && self.path.ends_with(&format!("/{}", parent(file)));
        }
        let module = pattern!(r"\.\w+$").replace(file, "");
        let is_its_folder = matches!(stem(file), "index" | "__init__" | "mod")
            || pattern!(r"\.(?:java|kt|scala)$").is_match(file);
        // TypeScript imports a `.ts` file as `.js`.
        let path = pattern!(r"\.[cm]?[jt]sx?$").replace(&self.path, "");
        let mut names = [file, &module]
            .into_iter()
            .chain(is_its_folder.then(|| parent(file)));
        names.any(|name| match self.form {
            Form::Resolved => name == path,
            _ => is_found(name, &path, user, ""),
        })
    }

    /// Whether it names `folder` as a place to read files from.
    pub fn opens(&self, folder: &str, user: &str) -> bool {
        let steps = format!("/{}/", self.path);
        let is_beside =
            parent(folder).is_empty() || user.starts_with(&format!("{}/", parent(folder)));
        // One that starts with a slash is an address.
        self.form == Form::Mentioned
            && !self.path.starts_with('/')
            && (steps.contains(&format!("/{folder}/"))
                || is_beside && steps.contains(&format!("/{}/", file_name(folder))))
    }
}

/// Whether `file` ends with `path`, and what comes before is a place where `user` would look.
fn is_found(file: &str, path: &str, user: &str, text: &str) -> bool {
    let start = file.strip_suffix(path);
    let Some(start) = start.filter(|start| start.is_empty() || start.ends_with('/')) else {
        return false;
    };
    if user.starts_with(start) {
        return true;
    }
    let mut left_out = named_folders(start).map(file_name).peekable();
    match left_out.peek() {
        None => path.contains('/') || start.ends_with("src/") || start.ends_with("lib/"),
        // As in `join(root, "fixtures", "rates.json")`.
        Some(_) => left_out.all(|name| {
            let forms = [
                format!("\"{name}\""),
                format!("'{name}'"),
                format!("{name} = ["),
            ];
            forms.iter().any(|form| text.contains(form))
        }),
    }
}
