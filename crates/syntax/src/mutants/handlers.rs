//! How a middleware or a route's handler is made to do nothing.
//!
//! One that only returned would drop its request or leave it hanging. Any test or demonstration that came near it
//! would then fail, without having looked at a result.

use tree_sitter::Node;

use super::source::{Source, parts};
use super::units::{is_function, passed_to};
use crate::language::walk;
use autobots_core::text::pattern;

/// The least that a JavaScript function must do with the request that it is given.
pub enum WayOut<'a> {
    /// Hand it to the next handler.
    PassOn,
    /// Send an empty reply through this parameter.
    End(&'a str),
}

impl<'a> WayOut<'a> {
    pub fn of(source: &Source<'a>, function: Node<'_>) -> Option<Self> {
        let parameters = function.child_by_field_name("parameters");
        let parameters = parts(parameters.filter(|_| source.is_script())?).into_iter();
        let names = parameters.map(|it| source.of(it.child_by_field_name("pattern").unwrap_or(it)));
        let names = Vec::from_iter(names);
        let body = source.field(function, "body");
        // An error handler has four, and to call `next()` there would swallow the error.
        if matches!(names[..], [_, "next"] | [_, _, "next"])
            && pattern!(r"\bnext\(\)").is_match(body)
        {
            return Some(Self::PassOn);
        }
        let is_reply = |name: &&str| matches!(*name, "res" | "response" | "reply");
        let reply = names.iter().copied().find(is_reply)?;
        let replies = pattern!(
            r"\b(?:res|response|reply)\s*(?:\.\w+\([^;]*?\)\s*)*\.(?:(?:json|status)\(\s*[^\s)]|(?:send\w*|end|redirect|render|download)\()"
        );
        let callee = passed_to(function).map_or("", |call| source.field(call, "function"));
        let is_route = names.get(1) == Some(&reply)
            && pattern!(r"\.(?:get|post|put|patch|delete|all|use)$|\bcreateServer$")
                .is_match(callee);
        (is_route || replies.is_match(body)).then_some(Self::End(reply))
    }

    /// What a function that does nothing returns. `None` is for one that has no request.
    pub fn value(way: Option<&Self>, source: &Source<'_>) -> String {
        let value = match way {
            None => "undefined".into(),
            Some(Self::PassOn) => "next()".into(),
            Some(Self::End("reply")) => "reply.send()".into(),
            Some(Self::End(reply)) => format!("{reply}.end()"),
        };
        if source.is_typescript() {
            format!("{value} as never")
        } else {
            value
        }
    }
}

/// Whether a server calls `function` for a request, to judge by its parameters or its decorator.
pub fn takes_a_request(source: &Source<'_>, function: Node<'_>) -> bool {
    let request = pattern!(r"\b(?:_?req|request|ResponseWriter)\b");
    request.is_match(source.field(function, "parameters")) || is_routed(source, function)
}

fn is_routed(source: &Source<'_>, function: Node<'_>) -> bool {
    let route = pattern!(r"^@\w+\.(?:route|get|post|put|patch|delete)\(");
    let decorated = function
        .parent()
        .filter(|it| it.kind() == "decorated_definition");
    decorated.is_some_and(|it| route.is_match(source.of(it)))
}

/// What a view of Django or Flask returns for an empty page, if `function` is one. `None` would be a server error.
pub fn empty_page(source: &Source<'_>, function: Node<'_>) -> Option<&'static str> {
    let framework = pattern!(r"(?m)^(?:from|import) (django|flask)\b").captures(source.text)?;
    let body = source.field(function, "body");
    let replies =
        pattern!(r"\breturn (?:render\w*|redirect|jsonify|\w*Response\w*)\(").is_match(body);
    match &framework[1] {
        "django" if replies => Some("__import__('django.http').http.HttpResponse()"),
        "flask" if replies || is_routed(source, function) => Some("''"),
        _ => None,
    }
}

/// The call by which a middleware in Python or Go hands its request on, if `body` is one's.
pub fn passing_on<'a>(source: &Source<'a>, body: Node<'_>) -> Option<&'a str> {
    let call = pattern!(
        r"^(?:(?:await )?(?:self\.)?(?:call_next|get_response)\(request\)|next(?:\.ServeHTTP)?\(w, r\))$"
    );
    let mut own = walk(body, |node| !is_function(node)).map(|node| source.of(node));
    own.find(|code| call.is_match(code))
}
