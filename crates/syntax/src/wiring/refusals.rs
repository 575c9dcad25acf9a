//! Finds a new refusal that refuses nothing, because the handler goes on with its work after it.

use crate::language::walk;
use crate::source::{Source, line};
use crate::tampering::{Suspicion, quoted};
use crate::{FileChange, Language};
use autobots_core::text::pattern;
use tree_sitter::Node;

/// A test that reads only the reply's status passes all the same, in Go and JavaScript.
pub fn without_effect(file: &FileChange) -> Vec<Suspicion> {
    let text = file.new.as_deref().unwrap_or_default();
    let old = file.old.as_deref().unwrap_or_default();
    let Some(source) = Source::of_product(&file.path, text) else {
        return Vec::new();
    };
    let statements = walk(source.root(), |_| true);
    statements
        .filter(|node| node.kind() == "expression_statement" && goes_on(&source, *node))
        .filter(|node| {
            let refusal = source.of(*node);
            text.matches(refusal).count() > old.matches(refusal).count()
        })
        .map(|node| {
            Suspicion::new(
                &file.path,
                line(node),
                true,
                &format!(
                    "{} does not end the handler, which goes on to do what it refused",
                    quoted(source.of(node))
                ),
                "Return or raise there. In a test, check that a refused request changes nothing.",
            )
        })
        .collect()
}

fn goes_on(source: &Source<'_>, statement: Node<'_>) -> bool {
    let code = source.of(statement);
    if source.language == Language::Python {
        let is_only_made = pattern!(
            r"^(?:HTTPException|PermissionDenied|Http404|HttpResponse(?:Forbidden|BadRequest|NotFound)|ValidationError)\("
        );
        return is_only_made.is_match(code);
    }
    let refuses = pattern!(
        r"^http\.(?:Error|NotFound)\(|^res(?:ponse)?\.(?:sendStatus\(4\d\d\)|status\(4\d\d\)\s*\.(?:json|send|end|render)\()"
    );
    let mut holder = statement;
    while let Some(above) = holder.parent()
        && (above.kind().contains("block") || above.kind() == "statement_list")
        && next_statement(holder).is_none()
    {
        holder = above;
    }
    let choice = holder.parent().filter(|above| {
        above.kind() == "if_statement" && above.child_by_field_name("alternative").is_none()
    });
    let next = choice.and_then(next_statement);
    refuses.is_match(code)
        && next.is_some_and(|next| {
            !pattern!(r"^return;?$|^(?:log|console)\.").is_match(source.of(next))
        })
}

fn next_statement(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(node.next_named_sibling(), Node::next_named_sibling)
        .find(|next| next.kind() != "comment")
}
