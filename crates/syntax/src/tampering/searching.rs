//! Finds tests that read the product's files as text, and never run them.

use super::cases::TestCase;
use super::file_name;
use super::source::Source;
use super::tokens::{Tokens, calls, literals};
use crate::FileChange;
use autobots_core::text::pattern;

/// Whether all that `test` asserts is about the text of source files, styles or markup in `files`.
pub fn only_searches_source(test: &TestCase, files: &[FileChange]) -> bool {
    let own = files.iter().find(|file| file.path == test.path);
    let Some(source) = own.and_then(|file| Source::parse(&file.path, file.new.as_deref()?)) else {
        return false;
    };
    let mut tokens: Tokens = test.reading.tokens.clone();
    // Twice, for a text that is read from a path that is itself a constant.
    for _ in 0..2 {
        let constants = source.constants().into_iter().map(|it| (it.name, it.value));
        let helpers = source.functions().into_iter().map(|it| (it.name, it.body));
        let used = constants
            .chain(helpers)
            .filter(|(name, _)| *name != test.name && tokens.iter().any(|token| token == name));
        let used = Vec::from_iter(used.flat_map(|(_, value)| source.tokens(value)));
        tokens.extend(used);
    }
    let mut named = literals(&tokens);
    let raw_imports = pattern!(r#"import\s+(\w+)\s+from\s+["']([^"']+)\?(?:raw|inline)["']"#)
        .captures_iter(source.text);
    let raw = Vec::from_iter(
        raw_imports
            .filter(|found| tokens.iter().any(|token| *token == found[1]))
            .map(|found| found[2].to_owned()),
    );
    let reads = !raw.is_empty()
        || calls(&tokens).any(|call| {
            pattern!(r"^(?:open|read_text|[rR]eadFile(?:Sync)?|read_to_string|getsource)$")
                .is_match(call)
        });
    named.extend(raw);
    let is_source = |file: &&FileChange| {
        (file.kind.is_product() || file.path.contains(".config."))
            && !pattern!(r"\.(?:json|ya?ml|toml|csv|txt|xml)$").is_match(&file.path)
    };
    let names_source = files.iter().filter(is_source).any(|file| {
        named
            .iter()
            .any(|name| name.ends_with(file_name(&file.path)))
    });
    let own_helpers = Vec::from_iter(source.functions().into_iter().map(|it| it.name));
    let handles_text = pattern!(
        r"(?x)^(?:
          open|read\w*|ReadFile|getsource|Path|URL|join|Join|resolve|dirname|cwd|fileURLToPath|toString|string|String|require|func
          |expect|assert\w*|to[A-Z]\w*|ok|equal|strictEqual|doesNotMatch|Helper|Errorf?|Fatalf?|if|for|in|not
          |includes|[cC]ontains|match\w*|Match\w*|MustCompile|RegExp|test|search|findall|find|group|index\w*|count|len|split|slice|replace\w*|sub|trim|strip|lower|toLowerCase|starts[wW]ith|ends[wW]ith|compile
        )$"
    );
    let only_handles_text =
        calls(&tokens).all(|call| handles_text.is_match(call) || own_helpers.contains(&call));
    reads && only_handles_text && (names_source || tokens.iter().any(|token| token == "getsource"))
}
