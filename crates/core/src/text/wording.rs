//! Tells a plain yes, a question and an order from other words.

use super::pattern;

/// "Yes", "OK, go ahead!" or "LGTM", with nothing more to say.
pub fn is_plain_yes(text: &str) -> bool {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let lower = lower.replace(['👍', '✅'], " yes ").replace("+1", " yes ");
    let words = lower.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    let courtesy = pattern!(r"\b(?:please|thanks|thank you|to me|by me|with me|then|and) ");
    let words = format!("{words} ");
    let yes = pattern!(
        r"^(?:(?:y|yes|yep|yeah|yup|ok|okay|sure|lgtm|sgtm|all right|alright|agreed?|i agree|(?:i )?(?:approve|accept|confirm)(?: it| the plan)?|approved|accepted|confirmed|proceed|continue|carry on|start|go(?: ahead| on| for it)?|good to go|(?:lets )?(?:go|do it|build it|ship it)|(?:(?:it|that|this|(?:the )?plan) )?(?:(?:looks|sounds|is|its|thats|all) )?(?:good|great|fine|right|correct|perfect|ok)) )+$"
    );
    !text.contains(['?', '？', '👎', '❌']) && yes.is_match(&courtesy.replace_all(&words, ""))
}

/// Whether a sentence outside any code asks its reader something.
pub fn asks_something(text: &str) -> bool {
    let prose = pattern!(r"(?s)```.*?(?:```|$)|`[^`\n]*`").replace_all(text, "code");
    pattern!(
        r#"(?i)[\w)"'*”]\s?\?(?:[\s)"'*”]|$)|[？؟]|\b(?:let me know|please (?:confirm|specify|tell|provide|clarify|choose|advise|decide)|i need (?:to know|you to|your))\b"#
    )
    .is_match(&prose)
}

/// Whether it opens with a verb that asks for a change, as "Add a cart" does.
pub fn begins_as_an_order(text: &str) -> bool {
    pattern!(
        r"(?i)^\W*(?:add|allow|build|change|clean|convert|create|delete|do|document|edit|extend|finish|fix|follow|generate|handle|implement|improve|make|migrate|move|refactor|reject|remove|rename|replace|require|rewrite|send|show|split|support|tidy|translate|update|upgrade|use|write)\s"
    )
    .is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_yes_with_nothing_more_is_plain() {
        let plain = "Yes|y|OK.| okay |LGTM!|Looks good to me, thanks|Yes, go ahead|yes please|That's fine|Let’s go|👍";
        for text in plain.split('|') {
            assert!(is_plain_yes(text), "{text}");
        }
        let other = "Yes, but round it|yes and add tax|not ok|ok?|no|thanks|Go back|Looks good so far|Yes to 1||…";
        for text in other.split('|') {
            assert!(!is_plain_yes(text), "{text}");
        }
    }

    #[test]
    fn a_question_mark_in_code_or_an_address_asks_nothing() {
        for text in [
            "Kronor or euros? I wait.",
            "**Which one?**",
            "Let me know the rate.",
        ] {
            assert!(asks_something(text), "{text}");
        }
        for text in [
            "Done.",
            "I used `a ? b : c`.",
            "See /a?b=1",
            "```\nread()?\n```",
        ] {
            assert!(!asks_something(text), "{text}");
        }
    }
}
