//! What the user has written for agents to follow: skills, and instruction files.

mod approved;
mod card;
mod fence;
mod instructions;
mod skill;

use std::path::{Path, PathBuf};

pub use approved::ApprovedSkills;
pub use card::LONGEST_DESCRIPTION;
pub use instructions::{Instruction, instructions};
pub use skill::{Skill, SkillOrigin};

use autobots_config::UserFolders;

const IN_PROJECT: [&str; 3] = [".autobots/skills", ".claude/skills", ".agents/skills"];

/// Every skill that was found for a project.
#[derive(Clone)]
pub struct Skills {
    found: Vec<Skill>,
    /// A warning for each skill that is broken, or hidden by another of its name.
    pub warnings: Vec<String>,
    checkout: PathBuf,
    home: PathBuf,
    approved: Option<ApprovedSkills>,
}

impl Skills {
    /// `repo` is the top of the checkout and its git folder. Of two skills with one name, the first found wins.
    pub fn find(
        folders: &UserFolders,
        repo: Option<(&Path, &Path)>,
        plugins: &[PathBuf],
        built_in: &[&str],
    ) -> Self {
        let home = &folders.home;
        let checkout = repo.and_then(|(root, _)| fence::real(root).ok());
        let mut skills = Self {
            found: Vec::new(),
            warnings: Vec::new(),
            checkout: checkout.clone().unwrap_or_else(|| folders.cache.clone()),
            home: home.clone(),
            approved: repo.map(|(_, git_dir)| ApprovedSkills::of(git_dir)),
        };
        if let Some(checkout) = checkout {
            for shelf in IN_PROJECT {
                skills.scan(&checkout.join(shelf), SkillOrigin::Project);
            }
        }
        for folder in [
            folders.config.clone(),
            home.join(".claude"),
            home.join(".agents"),
        ] {
            skills.scan(&folder.join("skills"), SkillOrigin::User);
        }
        for plugin in plugins {
            let plugin = plugin
                .strip_prefix("~")
                .map_or(plugin.clone(), |rest| home.join(rest));
            skills.scan(&plugin.join("skills"), SkillOrigin::Plugin);
        }
        for card in built_in
            .iter()
            .flat_map(|text| crate::skills::card::parse_card(text, ""))
        {
            if skills.get(&card.name).is_none() {
                skills.found.push(Skill {
                    card,
                    origin: SkillOrigin::BuiltIn,
                    folder: None,
                    repo: None,
                });
            }
        }
        skills.refreshed()
    }

    /// These skills, and any that the human has approved since.
    pub fn refreshed(&self) -> Self {
        let mut skills = self.clone();
        if let Some(approved) = &self.approved {
            skills.scan(&approved.folder, SkillOrigin::Approved);
        }
        skills
    }

    pub fn all(&self) -> &[Skill] {
        &self.found
    }

    /// The skills that a model may load.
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

    fn scan(&mut self, shelf: &Path, origin: SkillOrigin) {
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
