//! Every way by which text that is not ours gets onto the page. Each sets it apart, and isolates its direction.

use maud::{Markup, Render, html};

use crate::result::report::words::{Foreign, Piece, Quote};

impl Render for Foreign {
    fn render(&self) -> Markup {
        html! { bdi.theirs { (self.as_str()) } }
    }
}

impl Render for Quote {
    fn render(&self) -> Markup {
        html! {
            figure {
                figcaption { (self.label) }
                (passage(&self.text, self.is_verbatim))
            }
        }
    }
}

impl Render for Piece {
    fn render(&self) -> Markup {
        match self {
            Self::Ours(text) => text.render(),
            Self::Theirs(text) => text.render(),
            Self::Code(text) => html! { code dir="ltr" { (text) } },
        }
    }
}

pub fn passage(text: &Foreign, is_verbatim: bool) -> Markup {
    html! { blockquote.theirs.verbatim[is_verbatim] dir="ltr" { (text.as_str()) } }
}

pub fn sentence(words: &[Piece]) -> Markup {
    html! { @for piece in words { (piece) } }
}
