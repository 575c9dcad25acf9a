//! Finds the user's compilers and interpreters, without taking in what lies beside them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::environment::Env;
use super::private_files::{Contents, children};
use super::system;
use autobots_core::text::pattern;

/// A folder that holds only tools: the variable that moves it, and its usual places in a home.
struct ToolHome(&'static str, &'static [&'static str]);

const RUSTUP: &str = "RUSTUP_HOME";

/// Tool homes whose variable is set in a sandbox, because their tools would look under HOME, which differs there.
const ANNOUNCED: &[ToolHome] = &[
    ToolHome(RUSTUP, &[".rustup"]),
    ToolHome("PYENV_ROOT", &[".pyenv"]),
    ToolHome("RBENV_ROOT", &[".rbenv"]),
    ToolHome("NVM_DIR", &[".nvm", ".config/nvm"]),
    ToolHome("VOLTA_HOME", &[".volta"]),
    ToolHome("FNM_DIR", &[".local/share/fnm", ".fnm"]),
    ToolHome("ASDF_DIR", &[]),
    ToolHome("ASDF_DATA_DIR", &[".asdf"]),
    ToolHome("MISE_DATA_DIR", &[".local/share/mise"]),
    ToolHome("UV_PYTHON_INSTALL_DIR", &[".local/share/uv/python"]),
    ToolHome("GOROOT", &[]),
    ToolHome("JAVA_HOME", &[]),
];

/// Tool homes that are reached through PATH alone. Their variables would send writes to a read-only folder.
const SILENT: &[ToolHome] = &[
    ToolHome("PNPM_HOME", &[".local/share/pnpm", "Library/pnpm"]),
    ToolHome("UV_TOOL_DIR", &[".local/share/uv/tools"]),
    ToolHome("PIPX_HOME", &[".local/share/pipx", ".local/pipx"]),
];

const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "shims", "condabin"];
/// What programs in `bin` need beside it. Never `share`: `~/.local/share` holds keyrings.
const LIBRARIES: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// Marks of a whole installation: conda, Go and Java.
const INSTALLATION: &[&str] = &["conda-meta", "pkg/tool", "lib/modules"];
/// Marks of a folder that was made by an installer, or downloaded.
const DISTRIBUTION: &[&str] = &["pyvenv.cfg", "LICENSE", "LICENSE.txt", "NOTICE", "release"];
/// Below a home, where installers that have no `ToolHome` keep their programs.
const INSTALLERS: &[&str] = &[
    ".bun",
    ".cabal",
    ".cargo",
    ".composer",
    ".config/composer",
    ".deno",
    ".dotnet",
    ".gem",
    ".ghcup",
    ".goenv",
    ".jenv",
    ".local/share/gem",
    ".nodenv",
    ".opam",
    ".pixi",
    ".proto",
    ".pub-cache",
    ".rvm",
    ".rye",
    ".sdkman",
    ".yarn",
];
/// What Homebrew's programs need of its folder. Not `var`, where the user's databases are.
const HOMEBREW: &[&str] = &[
    "Cellar",
    "opt",
    "lib",
    "include",
    "share",
    "etc",
    "Frameworks",
];
const PROJECT: &[&str] = &[
    ".git",
    ".env",
    "package.json",
    "pyproject.toml",
    "Cargo.toml",
    "go.mod",
    "Gemfile",
    "Makefile",
];
/// Each program shown by itself costs a mount.
const MAX_LOOSE_PROGRAMS: usize = 64;
const USUAL_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

/// The user's compilers and interpreters as a sandbox gets them: the paths to show, the PATH and the variables.
#[derive(Debug, Clone, Default)]
pub struct Toolchains {
    pub readable: Vec<PathBuf>,
    /// Files among them that are no part of a tool.
    pub private: Vec<PathBuf>,
    pub path: Vec<PathBuf>,
    pub env: Env,
    /// The user's choice of versions, as files for the sandbox's own HOME.
    pub home_files: BTreeMap<&'static str, String>,
    /// The user's home, and any other that PATH leads into.
    homes: Vec<PathBuf>,
    /// The real paths of the tool homes that were found.
    tool_homes: Vec<PathBuf>,
}

impl Toolchains {
    pub fn find(home: &Path, host: &Env) -> Self {
        let listed = host.get("PATH").map_or("", String::as_str).split(':');
        let mut path: Vec<PathBuf> = Vec::new();
        for entry in listed.chain(USUAL_PATH.iter().copied()).map(PathBuf::from) {
            if entry.is_absolute() && entry.is_dir() && !path.contains(&entry) {
                path.push(entry);
            }
        }
        let mut found = Self {
            homes: homes(home, &path),
            home_files: version_choices(home),
            ..Self::default()
        };
        for tool_home in ANNOUNCED {
            if let Some(root) = found.add_tool_home(tool_home, host) {
                found
                    .env
                    .insert(tool_home.0.into(), root.display().to_string());
            }
        }
        found.choose_rustup(&path);
        for tool_home in SILENT {
            found.add_tool_home(tool_home, host);
        }
        for entry in &path {
            found.add_path_entry(entry);
        }
        let mut user_bases = found.homes.iter().map(|home| home.join(".local"));
        let is_shown = |base: &PathBuf| {
            let lib = base.join("lib");
            found.readable.iter().any(|shown| shown.starts_with(&lib))
        };
        if let Some(user_base) = user_bases.find(is_shown) {
            let user_base = user_base.display().to_string();
            found.env.insert("PYTHONUSERBASE".into(), user_base);
        }
        if let Some(prefix) = path.iter().find_map(|entry| npm_prefix(entry)) {
            let prefix = prefix.display().to_string();
            found.env.insert("NPM_CONFIG_PREFIX".into(), prefix);
        }
        found.readable.sort();
        found.readable.dedup();
        found.path = path;
        found
    }

    fn add_tool_home(
        &mut self,
        ToolHome(variable, usual): &ToolHome,
        host: &Env,
    ) -> Option<PathBuf> {
        let usual = self
            .homes
            .iter()
            .flat_map(|home| usual.iter().map(|place| home.join(place)));
        let named = host.get(*variable).map(PathBuf::from);
        let roots: Vec<PathBuf> = named
            .into_iter()
            .chain(usual)
            .filter(|root| root.is_absolute() && root.is_dir() && !self.holds_a_home(root))
            .filter(|root| !self.is_for_anything(root))
            .collect();
        self.tool_homes
            .extend(roots.iter().flat_map(fs::canonicalize));
        self.readable.extend(roots.iter().cloned());
        roots.into_iter().next()
    }

    /// Rustup makes an empty home wherever it is run, and then finds no Rust in it.
    fn choose_rustup(&mut self, path: &[PathBuf]) {
        let chosen = self.env.get(RUSTUP).map(PathBuf::from);
        let in_homes = self.homes.iter().map(|home| home.join(".rustup"));
        // As in /usr/local/cargo/bin and /usr/local/rustup.
        let beside = path.iter().filter(|entry| entry.ends_with("cargo/bin"));
        let beside = beside.filter_map(|entry| Some(entry.ancestors().nth(2)?.join("rustup")));
        let mut roots = chosen.into_iter().chain(in_homes).chain(beside);
        if let Some(root) = roots.find(|root| !children(&root.join("toolchains")).is_empty()) {
            self.env.insert(RUSTUP.into(), root.display().to_string());
            self.readable.push(root);
        }
    }

    fn add_path_entry(&mut self, entry: &Path) {
        if self.holds_a_home(entry) {
            return;
        }
        let Ok(real) = entry.canonicalize() else {
            return;
        };
        self.add_node_modules(&real);
        let covered = self.covers(&real);
        // The system's own folders hold thousands of programs, and none needs a look.
        if covered && is_system(&real) && is_packaged(&real) {
            return self.readable.push(entry.to_owned());
        }
        let files: Vec<PathBuf> = children(entry);
        if !covered && (!is_program_folder(&real) || has_any(&real, &[".git"])) {
            if files.iter().filter(|file| is_program(file)).count() <= MAX_LOOSE_PROGRAMS {
                for file in files.iter() {
                    self.add_program(file);
                }
            }
            return;
        }
        let (links, plain): (Vec<_>, Vec<_>) = files.into_iter().partition(|f| f.is_symlink());
        if self.is_personal(&real) {
            let tools = plain
                .iter()
                .filter(|file| is_program(file) && !self.is_private(file));
            self.show_only(entry, tools.cloned().collect());
        } else {
            self.readable.push(entry.to_owned());
            if is_packaged(&real) {
                return;
            }
            let private = plain.into_iter().filter(|file| {
                !covered && is_dotted(file) || !real.ends_with("shims") && self.is_private(file)
            });
            self.private.extend(private.collect::<Vec<_>>());
        }
        if !covered {
            self.add_libraries(&real);
        }
        // A tool's own installer often leaves only a link on PATH.
        if !is_system(&real) || real == Path::new("/usr/local/bin") {
            for link in links.iter() {
                self.add_program(link);
            }
        }
    }

    fn add_program(&mut self, file: &Path) {
        let Some(real) = file.canonicalize().ok().filter(|_| is_program(file)) else {
            return;
        };
        if self.is_private(&real) {
            return self.private.push(real);
        }
        self.add_node_modules(&real);
        if !self.covers(&real)
            && let Some(folder) = real.parent().filter(|folder| is_program_folder(folder))
        {
            self.add_libraries(folder);
        }
        self.readable.push(file.to_owned());
    }

    /// Shows these, and nothing else of `folder`. One by one, a file made later stays out too.
    fn show_only(&mut self, folder: &Path, shown: Vec<PathBuf>) {
        if shown.len() <= MAX_LOOSE_PROGRAMS {
            return self.readable.extend(shown);
        }
        let mut rest = children(folder);
        rest.retain(|path| !path.is_symlink() && !shown.contains(path));
        self.readable.push(folder.to_owned());
        self.private.extend(rest);
    }

    /// No search finds every password, so among the user's own files a script is private unless
    /// it is known to be harmless. Anywhere else it takes a sign.
    fn is_private(&self, file: &Path) -> bool {
        let Some(real) = file.canonicalize().ok().filter(|real| !is_packaged(real)) else {
            return false;
        };
        let folder = real.parent().unwrap_or(&real);
        let contents = Contents::of(&real);
        if matches!(contents, Contents::Compiled) || !real.is_file() {
            return false;
        }
        let is_closed = real
            .metadata()
            .is_ok_and(|about| about.permissions().mode() & 0o044 == 0);
        let is_own = self.is_personal(folder) || is_closed && !self.is_installed(folder);
        is_own && !contents.only_launches() || contents.holds_credential()
    }

    /// Whether the user, and not an installer, decides what is in this folder.
    fn is_personal(&self, real: &Path) -> bool {
        let in_a_home = self.homes.iter().any(|home| real.starts_with(home));
        in_a_home && !is_system(real) && !self.is_installed(real)
    }

    fn is_installed(&self, real: &Path) -> bool {
        let below = |home: &PathBuf| {
            INSTALLERS
                .iter()
                .any(|name| real.starts_with(home.join(name)))
        };
        let is_marked = |prefix: &Path| {
            (has_any(prefix, INSTALLATION) || has_any(prefix, DISTRIBUTION))
                && !has_any(prefix, PROJECT)
                && !self.holds_a_home(prefix)
                && !self.is_for_anything(prefix)
        };
        self.tool_homes
            .iter()
            .any(|tool_home| real.starts_with(tool_home))
            || self.homes.iter().any(below)
            || real
                .iter()
                .any(|name| name == "node_modules" || name == "Cellar")
            || real.ancestors().take(2).any(is_marked)
    }

    /// Folders of a home that are no tool's own, whatever a variable or a mark says.
    fn is_for_anything(&self, folder: &Path) -> bool {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let names = ["bin", ".config", ".local", ".local/bin", ".local/share"];
        let is_named = |home: &PathBuf| names.iter().any(|name| real == home.join(name));
        self.homes.iter().any(is_named)
    }

    /// A Node program loads the rest of its package, and the packages beside that.
    fn add_node_modules(&mut self, real: &Path) {
        let around = real.ancestors().filter(|up| up.ends_with("node_modules"));
        if let Some(outermost) = around.last()
            && !self.covers(outermost)
            && !self.holds_a_home(outermost)
        {
            self.readable.push(outermost.to_owned());
        }
    }

    fn add_libraries(&mut self, bin: &Path) {
        let Some(prefix) = bin.parent().filter(|prefix| !self.holds_a_home(prefix)) else {
            return;
        };
        if prefix.join("Cellar").is_dir() {
            return self
                .readable
                .extend(HOMEBREW.iter().map(|name| prefix.join(name)));
        }
        if has_any(prefix, PROJECT) {
            return;
        }
        if has_any(prefix, INSTALLATION) && !self.is_for_anything(prefix) {
            return self.readable.push(prefix.to_owned());
        }
        let beside = LIBRARIES.iter().map(|name| prefix.join(name));
        for path in beside.filter(|path| path.exists()) {
            if self.is_personal(bin) && !path.ends_with("include") {
                let mut libraries = children(&path);
                libraries.retain(|library| self.is_library(library, bin));
                self.show_only(&path, libraries);
            } else if !self.holds_a_home(&path) {
                self.readable.push(path);
            }
        }
    }

    /// In a `lib` of the user's own: a language's packages, compiled code, or a shown program's folder.
    fn is_library(&self, path: &Path, bin: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let known = pattern!(
            r"^(?:(?:python|pypy|perl|ruby|lua|php|tcl|tk)[\d.t]*|node_modules|R|erlang|rustlib|gcc|clang|cmake|pkgconfig|postgresql|git-core)$|\.(?:so[\d.]*|dylib|a|jar)$"
        );
        let program = bin.join(name);
        known.is_match(&name.to_string_lossy())
            || path.is_dir() && is_program(&program) && !self.is_private(&program)
    }

    fn covers(&self, real: &Path) -> bool {
        let in_a_home = self.homes.iter().any(|home| real.starts_with(home));
        (is_system(real) && !in_a_home) || self.readable.iter().any(|root| real.starts_with(root))
    }

    fn holds_a_home(&self, folder: &Path) -> bool {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        self.homes.iter().any(|home| home.starts_with(&real))
    }
}

/// HOME may be a throw-away folder while PATH still leads to the tools in the real one.
fn homes(home: &Path, path: &[PathBuf]) -> Vec<PathBuf> {
    let tool_homes = ANNOUNCED
        .iter()
        .chain(SILENT)
        .flat_map(|tool_home| tool_home.1);
    let places: Vec<&&str> = tool_homes.chain(&[".cargo", ".local"]).collect();
    let mut homes = vec![home.canonicalize().unwrap_or_else(|_| home.to_owned())];
    for folder in path.iter().flat_map(|entry| entry.ancestors()) {
        if let Some(place) = places.iter().find(|place| folder.ends_with(place))
            && let Some(home) = folder.ancestors().nth(place.split('/').count())
            && let Ok(home) = home.canonicalize()
            && !homes.contains(&home)
        {
            homes.push(home);
        }
    }
    homes
}

/// Where `npm install -g` puts programs, if that is not beside Node. `npx` looks only there, and
/// the setting that says so stays outside.
fn npm_prefix(entry: &Path) -> Option<&Path> {
    let prefix = entry.parent().filter(|_| entry.ends_with("bin"))?;
    let has_packages = !children(&prefix.join("lib/node_modules")).is_empty();
    (has_packages && !is_system(prefix) && !has_any(entry, &["node"])).then_some(prefix)
}

fn version_choices(home: &Path) -> BTreeMap<&'static str, String> {
    const ASDF: &str = ".tool-versions";
    const MISE: &str = ".config/mise/config.toml";
    let read = |name| fs::read_to_string(home.join(name)).ok();
    // The rest of mise's settings may set variables, keys among them.
    let mise = read(MISE)
        .and_then(|text| text.parse::<toml::Table>().ok()?.remove_entry("tools"))
        .map(|tools| toml::Table::from_iter([tools]).to_string());
    [(ASDF, read(ASDF)), (MISE, mise)]
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?)))
        .collect()
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}

fn is_system(path: &Path) -> bool {
    system::FOLDERS.iter().any(|root| path.starts_with(root))
}

/// Filled by a package manager. The user's own scripts go to `/usr/local` and `/opt`.
fn is_packaged(path: &Path) -> bool {
    let is_open_to_user = path.starts_with("/usr/local") || path.starts_with("/opt");
    let is_in_cellar = path.iter().any(|name| name == "Cellar");
    is_in_cellar || is_system(path) && !is_open_to_user
}

fn is_program_folder(folder: &Path) -> bool {
    PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name))
}

fn is_dotted(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b".")
}

fn is_program(file: &Path) -> bool {
    let runs = |about: fs::Metadata| about.is_file() && about.permissions().mode() & 0o111 != 0;
    !is_dotted(file) && fs::metadata(file).is_ok_and(runs)
}
