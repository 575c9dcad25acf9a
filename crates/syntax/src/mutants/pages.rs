//! Makes targets of what a page, a template or a component's markup newly shows, decides or handles.

use super::lines::{LineBreak, Weight, is_grave};
use super::mutant::{Edit, Mutant};
use super::quiet::Quiet;
use super::source::file_name;
use super::wiring::Brought;
use super::{MutationTarget, Need, Novelty, Survey, TargetShape};
use crate::FileChange;
use crate::markup::{Markup, Piece, PieceRole, scripts};
use crate::tampering::line_at;
use autobots_core::text::pattern;

pub fn survey(files: &[&FileChange], brought: &Brought, survey: &mut Survey) {
    let pieces = |path: &str, text: &Option<String>| -> Vec<(Piece, String)> {
        let text = text.as_deref().unwrap_or_default();
        let pieces = Markup::read(path, text).pieces().into_iter();
        pieces
            .map(|piece| (piece.clone(), gist(&text[piece.range])))
            .collect()
    };
    // A piece that only moved to another file is not new.
    let mut gone = Vec::new();
    for file in files {
        gone.extend(
            pieces(&file.path, &file.old)
                .into_iter()
                .map(|(piece, gist)| (&file.path, piece.role, gist)),
        );
    }
    let mut changed = Vec::new();
    for file in files {
        let mut fresh = pieces(&file.path, &file.new);
        fresh.retain(|(_, gist)| {
            let same = |own: bool| {
                gone.iter()
                    .position(|(path, _, old)| old == gist && (!own || **path == file.path))
            };
            same(true)
                .or(same(false))
                .map(|at| gone.remove(at))
                .is_none()
        });
        changed.push((file, fresh));
    }
    for (file, fresh) in changed {
        let Some(text) = file.new.as_deref() else {
            continue;
        };
        let loses_logic = gone.iter().any(|(path, role, _)| {
            **path == file.path && matches!(role, PieceRole::Decides | PieceRole::Handles)
        });
        let mut lines = Vec::from_iter(
            fresh
                .iter()
                .flat_map(|(piece, _)| breaks(&file.path, text, piece)),
        );
        lines.retain(|line| line.weight != Weight::Slight);
        lines.sort_by_key(|line| line.weight);
        let arranges = fresh.iter().any(|(piece, gist)| {
            piece.role == PieceRole::Arranges
                && !pattern!(r"include|template|csrf|^<[A-Z]").is_match(gist)
        });
        let is_wire = |(_, gist): &(Piece, String)| brought.is_in(gist);
        let places = fresh
            .iter()
            .any(|it| it.0.role == PieceRole::Arranges && is_wire(it));
        let wires = places || (!fresh.is_empty() && fresh.iter().all(is_wire));
        let compares = fresh.iter().any(|(piece, gist)| {
            piece.role == PieceRole::Decides
                && pattern!(r"[\w)](?:[<>]=?|[=!]==?)[\w(]").is_match(gist)
        });
        let need = match () {
            () if wires && fresh.len() <= 4 && !loses_logic && !compares => Need::Wiring,
            () if !lines.is_empty() || loses_logic || arranges => Need::Test,
            () => Need::Nothing,
        };
        if need == Need::Nothing
            && markup_of(&file.path, file.old.as_deref().unwrap_or_default())
                != markup_of(&file.path, text)
        {
            survey.quiet.insert(Quiet::Looks);
        }
        if need == Need::Nothing && file.old.is_some() {
            continue;
        }
        let label = format!("the markup of {}", file_name(&file.path));
        let words = Markup::read(&file.path, text).words.into_iter();
        let garbled = Vec::from_iter(words.map(|words| Edit::replace(words, "wrong")));
        let revert = file.old.as_ref().map(|old| {
            Mutant::new(
                &file.path,
                format!("undid the change to {}", file_name(&file.path)),
                vec![Edit::replace(0..text.len(), old)],
            )
        });
        // Old tests may read a sum of money, and not the cases in which a new way to work it out differs.
        let works_out_money = fresh.iter().any(|(piece, gist)| {
            let mut sums = pattern!(r"[-+*/%]\d[\d.]*|toFixed\(\d\)").find_iter(gist);
            let old = files.iter().filter_map(|file| file.old.as_deref());
            let old: String = old.flat_map(str::split_whitespace).collect();
            piece.role == PieceRole::Shows
                && is_grave(gist)
                && sums.any(|sum| !old.contains(sum.as_str()))
        });
        let line = fresh
            .first()
            .map_or(1, |(piece, _)| line_at(text, piece.range.start));
        let novelty = if file.old.is_none() {
            Novelty::New
        } else {
            Novelty::Behaviour("it shows or handles something else".into())
        };
        survey.targets.push(MutationTarget {
            gut: Vec::from_iter((need == Need::Nothing && !garbled.is_empty()).then(|| {
                Mutant::new(&file.path, format!("garbled the words in {label}"), garbled)
            })),
            revert: revert.filter(|_| lines.is_empty() || works_out_money),
            lines,
            need,
            ..MutationTarget::bare(&file.path, label, line, TargetShape::Lines, novelty)
        });
    }
}

fn breaks(path: &str, text: &str, piece: &Piece) -> Vec<LineBreak> {
    let code = &text[piece.range.clone()];
    let is_aside = pattern!(r"(?i)error|loading|pending|saving|busy|message|flash|csrf|\bform\b|\byear\b|\bnow\b|^:(?:value|id|for|model)").is_match(code);
    let broken = |(at, (place, with)): (usize, &(std::ops::Range<usize>, String))| {
        let edits = vec![Edit::replace(place.clone(), with)];
        match piece.role {
            PieceRole::Handles => Some(LineBreak::handled(path, code, edits)),
            _ if is_aside => None,
            PieceRole::Decides => Some(LineBreak::decided(path, code, at == 0, edits)),
            _ => Some(LineBreak::shown(path, code, edits)),
        }
    };
    piece.breaks.iter().enumerate().filter_map(broken).collect()
}

/// A piece without its spacing, and without the words for a person that it holds.
fn gist(code: &str) -> String {
    let words = pattern!(r#"'[A-Z][^'{}=]*'|[:(]\s*"[A-Z][^"{}=]*""#).replace_all(code, "");
    words.split_whitespace().collect()
}

fn markup_of(path: &str, text: &str) -> String {
    let mut markup = text.to_owned();
    for script in scripts(path, text).into_iter().rev() {
        markup.replace_range(script, "");
    }
    markup.split_whitespace().collect()
}
