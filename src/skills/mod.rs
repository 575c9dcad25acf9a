//! What the user has written for agents to follow: skills, and instruction files.

mod approved;
mod card;
mod fence;
mod instructions;
mod skill;

use std::path::{Path, PathBuf};

pub use approved::Approved;
pub use card::{Card, LONGEST_DESCRIPTION};
pub use instructions::{Instruction, instructions};
pub use skill::{Origin, Skill};

use crate::config::Folders;

const BUILT_IN: [&str; 5] = [
    include_str!("../../skills/test-first/SKILL.md"),
    include_str!("../../skills/read-a-failing-test-run/SKILL.md"),
    include_str!("../../skills/lint-and-fix/SKILL.md"),
    include_str!("../../skills/debug/SKILL.md"),
    include_str!("../../skills/try-a-web-app/SKILL.md"),
];
const IN_PROJECT: [&str; 3] = [".autobots/skills", ".claude/skills", ".agents/skills"];

#[derive(Clone)]
pub struct Skills {
    found: Vec<Skill>,
    /// One for each skill that is broken, or hidden by another of its name.
    pub warnings: Vec<String>,
    checkout: PathBuf,
    home: PathBuf,
    approved: Option<Approved>,
}

impl Skills {
    /// `repo` is the top of the checkout and its git folder. Of two skills with one name, the first found wins.
    pub fn find(folders: &Folders, repo: Option<(&Path, &Path)>, plugins: &[PathBuf]) -> Self {
        let home = &folders.home;
        let checkout = repo.and_then(|(root, _)| fence::real(root).ok());
        let mut skills = Self {
            found: Vec::new(),
            warnings: Vec::new(),
            checkout: checkout.clone().unwrap_or_else(|| folders.cache.clone()),
            home: home.clone(),
            approved: repo.map(|(_, git_dir)| Approved::of(git_dir)),
        };
        if let Some(checkout) = checkout {
            for shelf in IN_PROJECT {
                skills.scan(&checkout.join(shelf), Origin::Project);
            }
        }
        for folder in [
            folders.config.clone(),
            home.join(".claude"),
            home.join(".agents"),
        ] {
            skills.scan(&folder.join("skills"), Origin::User);
        }
        for plugin in plugins {
            let plugin = plugin
                .strip_prefix("~")
                .map_or(plugin.clone(), |rest| home.join(rest));
            skills.scan(&plugin.join("skills"), Origin::Plugin);
        }
        for card in BUILT_IN.iter().flat_map(|text| Card::parse(text, "")) {
            if skills.get(&card.name).is_none() {
                skills.found.push(Skill {
                    card,
                    origin: Origin::BuiltIn,
                    folder: None,
                    repo: None,
                });
            }
        }
        skills.refreshed()
    }

    /// With those that the human has approved since.
    pub fn refreshed(&self) -> Self {
        let mut skills = self.clone();
        if let Some(approved) = &self.approved {
            skills.scan(&approved.folder, Origin::Approved);
        }
        skills
    }

    pub fn all(&self) -> &[Skill] {
        &self.found
    }

    /// Those that a model may load.
    pub fn offered(&self) -> impl Iterator<Item = &Skill> {
        self.found.iter().filter(|skill| !skill.card.is_manual)
    }

    pub fn get(&self, name: &str) -> Option<&Skill> {
        self.found
            .iter()
            .find(|skill| skill.card.name.eq_ignore_ascii_case(name))
    }

    /// Where a skill is, for a person.
    pub fn place_of(&self, skill: &Skill) -> String {
        skill
            .folder
            .as_ref()
            .map_or("built in".into(), |folder| self.shown(folder))
    }

    fn shown(&self, path: &Path) -> String {
        fence::shown(path, &self.checkout, &self.home)
    }

    fn scan(&mut self, shelf: &Path, origin: Origin) {
        let entries = std::fs::read_dir(shelf).into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
        folders.sort();
        for folder in folders {
            let mut files = ["SKILL.md", "skill.md"]
                .into_iter()
                .map(|name| folder.join(name));
            let Some(file) = files.find(|file| file.symlink_metadata().is_ok()) else {
                continue;
            };
            let why = match Skill::read(&file, origin, &self.checkout) {
                Err(why) => why,
                Ok(skill) => match self.get(&skill.card.name) {
                    None => {
                        self.found.push(skill);
                        continue;
                    }
                    // One skill is often linked or copied into the folder of each agent.
                    Some(first) if first.card == skill.card => continue,
                    Some(first) => format!(
                        "another of that name comes first ({})",
                        self.place_of(first)
                    ),
                },
            };
            self.warnings.push(format!(
                "The skill {} is left out, because {why}.",
                self.shown(&file)
            ));
        }
    }
}
