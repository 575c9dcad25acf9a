//! An audience that keeps standard output for a command's result.

use crate::journal::{History, Line};
use crate::sandbox::Backend;
use crate::team::{Audience, News};
use crate::ui::Console;

pub struct Aside(pub Console);

impl Audience for Aside {
    fn tell(&self, news: News<'_>) {
        match news {
            News::Info(text) => self.0.aside(&text),
            News::Warning(text) => self
                .0
                .aside(&format!("note: {}", text.replace('\n', "\n      "))),
            _ => {}
        }
    }

    fn recorded(&self, _: &History, _: &Line) {}

    fn consents_to(&self, weaker: Backend) -> bool {
        self.0.consents_to(weaker)
    }
}
