//! Picks, from a reviewer's shell command, the part that starts a server.

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use autobots_core::text::pattern;

/// The command up to the last thing that it puts in the background, with that thing's output no
/// longer sent to a file and its time limit taken off. What followed only used or stopped it.
pub fn of(command: &str) -> Option<String> {
    let tree = parse(command)?;
    let mut marks = Vec::new();
    let mut cuts = Vec::new();
    descend(tree.root_node(), &mut |node| {
        // In arithmetic, `&` is an operator.
        let is_operator = node
            .parent()
            .is_some_and(|parent| parent.kind() == "binary_expression");
        if node.kind() == "&" && !is_operator {
            marks.push(node);
        }
    });
    let stop = |mark: &Node| {
        pattern!(r"\b(p?kill|killall)\b")
            .is_match(&command[marks[0].end_byte()..mark.start_byte().max(marks[0].end_byte())])
    };
    let marks: Vec<_> = marks.iter().take_while(|mark| !stop(mark)).collect();
    let mut end = 0;
    for mark in marks {
        let mut top = *mark;
        while let Some(parent) = top.parent().filter(|parent| parent.parent().is_some()) {
            top = parent;
        }
        end = top.end_byte();
        descend(mark.prev_named_sibling()?, &mut |node| {
            cuts.extend(hindrance(node, command))
        });
    }
    cuts.sort_by_key(|cut| cut.start);
    let mut script = String::new();
    let mut at = 0;
    for cut in cuts {
        script += command.get(at..cut.start).unwrap_or_default();
        at = at.max(cut.end);
    }
    script += command.get(at..end)?;
    (end > 0).then(|| script.trim().to_owned())
}

fn parse(command: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    parser
        .parse(command, None)
        .filter(|tree| !tree.root_node().has_error())
}

fn descend<'a>(node: Node<'a>, visit: &mut impl FnMut(Node<'a>)) {
    let mut left = vec![node];
    while let Some(node) = left.pop() {
        visit(node);
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        left.extend(children.into_iter().rev());
    }
}

/// The text to cut if `node` is a server's redirection to a log file, or its `timeout`. An earlier step's redirection
/// stays, since its file may be needed.
fn hindrance(node: Node, source: &str) -> Option<Range<usize>> {
    let start = node.start_byte();
    let text = source.get(node.byte_range())?;
    match node.kind() {
        "file_redirect" if pattern!(r"^[12&]?>[>&]?\s*\S+$").is_match(text) => {
            let rest = source.get(node.end_byte()..)?;
            let is_last = pattern!(r"^(\s*\d?&?[<>]+&?\s*[^\s&;|]+)*\s*&($|[^&>])").is_match(rest);
            is_last.then(|| source[..start].trim_end_matches(' ').len()..node.end_byte())
        }
        "command_name" => {
            let limit = pattern!(r"^timeout\s+[\d.]+[smh]?\s+").find(source.get(start..)?)?;
            Some(start..start + limit.end())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_starts_the_server_is_kept() {
        for (command, start) in [
            ("python3 app.py &", Some("python3 app.py &")),
            (
                "cd web && PORT=81 timeout 20 npm start >/tmp/log 2>&1 & sleep 2; curl localhost:81; kill $!",
                Some("cd web && PORT=81 npm start &"),
            ),
            (
                "echo 1 >seed && ./app &> log &\nsleep 1",
                Some("echo 1 >seed && ./app &"),
            ),
            (
                "(./api > a.log &) ; ./web & sleep 1",
                Some("(./api &) ; ./web &"),
            ),
            ("./app & sleep 1; kill %1; ./app --bad &", Some("./app &")),
            ("make && curl 'localhost/?a&b' 2>&1; echo $((1 & 2))", None),
            ("cat <<EOF\na &\nEOF", None),
        ] {
            assert_eq!(super::of(command).as_deref(), start, "{command}");
        }
    }
}
