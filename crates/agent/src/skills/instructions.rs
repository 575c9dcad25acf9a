//! The instruction files, with their imports: AGENTS.md, CLAUDE.md and `.claude/rules`, in the checkout, above it and
//! in its subfolders.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use pulldown_cmark::{Event, Parser, Tag};

use super::fence;
use autobots_core::text::pattern;

const NAMES: [&str; 4] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
];
const RULES: &str = ".claude/rules";
/// How far the checkout's subfolders are searched, in depth and in entries.
const SEARCHED: (usize, usize) = (6, 50_000);
const DEEPEST_IMPORT: usize = 5;
const MOST_FILES: usize = 40;
/// What the files may fill together, in bytes.
const BUDGET: usize = 32 * 1024;

/// One instruction file, such as AGENTS.md, as it goes into the system prompt.
pub struct Instruction {
    pub name: String,
    /// If it was cut, its last line says so.
    pub text: String,
}

struct Reading<'a> {
    checkout: &'a Path,
    home: &'a Path,
    is_denied: &'a dyn Fn(&Path) -> bool,
    files: Vec<Instruction>,
    read: Vec<PathBuf>,
    warnings: Vec<String>,
}

/// The files, the outermost first, and a warning for each that was left out or cut.
pub fn instructions(
    checkout: &Path,
    home: &Path,
    is_denied: &dyn Fn(&Path) -> bool,
) -> (Vec<Instruction>, Vec<String>) {
    let checkout = fence::real(checkout).unwrap_or_else(|_| checkout.to_owned());
    let mut reading = Reading {
        checkout: &checkout,
        home,
        is_denied,
        files: Vec::new(),
        read: Vec::new(),
        warnings: Vec::new(),
    };
    // The nearest are read first, so that they are never the ones that do not fit.
    for folder in checkout.ancestors() {
        let repo = repo_around(folder);
        let known = reading.files.len();
        for named in NAMES
            .map(|name| folder.join(name))
            .into_iter()
            .chain(rules_in(folder))
        {
            let Ok(about) = named.symlink_metadata() else {
                continue;
            };
            let is_ours = [0, nix::unistd::getuid().as_raw()].contains(&about.uid());
            // The user's own may well be ignored by git. Only a link can lead astray.
            let admitted = match fence::real(&named) {
                _ if folder != checkout && !is_ours => Err("it belongs to another user".into()),
                Ok(real) if real == named => Ok(real),
                _ => fence::admit(&named, repo),
            };
            reading.take(&named, admitted, repo, 0);
        }
        reading.files.rotate_left(known);
    }
    reading.fit();
    reading.take_subfolders();
    (reading.files, reading.warnings)
}

fn rules_in(folder: &Path) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(folder.join(RULES));
    let entries = walk
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten();
    let paths = entries.take(SEARCHED.1).map(DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// The instruction files of the checkout's subfolders that git does not ignore, the shallowest first.
fn in_subfolders(checkout: &Path) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(checkout);
    walk.max_depth(Some(SEARCHED.0))
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && entry.file_name() != "node_modules"
                && !entry.path().join(".git").exists()
        });
    let folders = walk.build().flatten().skip(1).take(SEARCHED.1);
    let named = folders.flat_map(|folder| NAMES.map(|name| folder.path().join(name)));
    let mut found = Vec::from_iter(named.filter(|path| path.is_file()));
    found.sort_by_key(|path| path.components().count());
    found
}

impl Reading<'_> {
    fn take(
        &mut self,
        named: &Path,
        admitted: Result<PathBuf, String>,
        repo: Option<&Path>,
        depth: usize,
    ) {
        if fence::real(named).is_ok_and(|real| self.read.contains(&real)) {
            return;
        }
        let name = fence::shown(named, self.checkout, self.home);
        let loaded = admitted.and_then(|real| match () {
            () if (self.is_denied)(&real) => Err("a deny rule covers it".into()),
            () if depth > DEEPEST_IMPORT => Err(format!("imports go only {DEEPEST_IMPORT} deep")),
            () if self.read.len() == MOST_FILES => {
                Err(format!("only {MOST_FILES} such files are read"))
            }
            () => Ok((fence::text_of(&real)?.trim().to_owned(), real)),
        });
        let (text, real) = match loaded {
            Ok(loaded) => loaded,
            Err(why) if self.warnings.len() < MOST_FILES => {
                return self.warnings.push(format!(
                    "The instructions in {name} are left out, because {why}."
                ));
            }
            Err(_) => return,
        };
        self.read.push(real.clone());
        let imports = imports(&text);
        if !text.is_empty() && self.files.iter().all(|file| file.text != text) {
            self.files.push(Instruction { name, text });
        }
        for import in imports {
            let place = |path: &str| match path.strip_prefix("~/") {
                Some(rest) => self.home.join(rest),
                None => real.with_file_name("").join(path),
            };
            let bare = import.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_']);
            // Most words after an @ are the names of people and packages.
            let found = [place(&import), place(bare)]
                .into_iter()
                .find(|path| path.is_file());
            let Some(target) = found.or_else(|| bare.ends_with(".md").then(|| place(bare))) else {
                continue;
            };
            // A file of the user's may import one of a repo's, which gains no rights by that.
            let its_own = target
                .parent()
                .and_then(repo_around)
                .and_then(|root| root.canonicalize().ok());
            let repo = repo.or(its_own.as_deref());
            self.take(&target, fence::admit(&target, repo), repo, depth + 1);
        }
    }

    /// A subfolder's files get the room that is left. One that does not fit is named, for the role to read.
    fn take_subfolders(&mut self) {
        let checkout = self.checkout;
        for named in in_subfolders(checkout) {
            let known = self.files.len();
            let admitted = match fence::real(&named) {
                Ok(real) if real == named => Ok(real),
                _ => fence::admit(&named, Some(checkout)),
            };
            self.take(&named, admitted, Some(checkout), 0);
            if self.files.iter().map(|file| file.text.len()).sum::<usize>() > BUDGET {
                for file in &mut self.files[known..] {
                    file.text = "[Read this file before you work in its folder.]".into();
                }
            }
        }
    }

    /// Short files stay whole, and the long ones share what is left.
    fn fit(&mut self) {
        let mut files: Vec<_> = self.files.iter_mut().collect();
        files.sort_by_key(|file| file.text.len());
        let mut left = BUDGET;
        let count = files.len();
        for (at, file) in files.into_iter().enumerate() {
            let kept = file.text.floor_char_boundary(left / (count - at));
            let cut = file.text.len() - kept;
            left -= kept;
            if cut > 0 {
                file.text.truncate(kept);
                file.text += &format!("\n[… the last {cut} bytes of this file were cut …]");
                self.warnings.push(format!(
                    "The last {cut} bytes of {} are left out, because instruction files may fill only 32 KB together.",
                    file.name
                ));
            }
        }
    }
}

fn repo_around(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

/// Each `@path` outside code and comments.
fn imports(text: &str) -> Vec<String> {
    let is_quoted =
        |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let events = Parser::new(text).into_offset_iter();
    let quoted: Vec<_> = events
        .filter_map(|(event, range)| is_quoted(&event).then_some(range))
        .chain(
            pattern!(r"(?s)<!--.*?-->")
                .find_iter(text)
                .map(|found| found.range()),
        )
        .collect();
    pattern!(r"(?:^|[\s(*])@((?:\\ |\S)+)")
        .captures_iter(text)
        .filter_map(|found| found.get(1))
        .filter(|path| !quoted.iter().any(|range| range.contains(&path.start())))
        .map(|path| path.as_str().replace("\\ ", " "))
        .collect()
}
