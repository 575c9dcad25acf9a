//! What a model's tokens cost.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use autobots_config::ModelPrice;
use autobots_core::text::pattern;
use autobots_core::usage::TokenUsage;

static LISTED: LazyLock<BTreeMap<String, ModelPrice>> =
    LazyLock::new(|| toml::from_str(include_str!("prices.toml")).expect("a test reads it"));

/// The price at which a model's tokens are counted, and how sure that price is.
#[derive(Debug, Clone, PartialEq)]
pub enum Tariff {
    Known(ModelPrice),
    /// It is not listed, so it is counted as the newest listed model of its family.
    Assumed(ModelPrice, String),
    /// It runs on this machine, with no key.
    Free,
    Unknown,
}

impl Tariff {
    /// A listed model has its price on loopback too, where a proxy may stand for its vendor.
    pub(super) fn of(
        name: &str,
        id: &str,
        is_free: bool,
        own: &BTreeMap<String, ModelPrice>,
    ) -> Self {
        let bare = pattern!(r"^.*/|-(\d{8}|\d{4}-\d\d-\d\d|latest)$").replace_all(id, "");
        // Routers write Anthropic's versions with a dot.
        let listed = LISTED.get(&*bare).or(LISTED.get(&bare.replace('.', "-")));
        let known = own.get(name).or(own.get(id)).or(listed);
        let family = |id: &str| pattern!(r"[-.]\d+").replace_all(id, "").into_owned();
        let version = |id: &str| -> Vec<u32> {
            id.split(['-', '.'])
                .filter_map(|part| part.parse().ok())
                .collect()
        };
        let relatives = LISTED
            .iter()
            .filter(|(other, _)| family(other) == family(&bare));
        match (known, relatives.max_by_key(|(other, _)| version(other))) {
            (Some(price), _) => Self::Known(*price),
            (None, Some((relative, price))) => Self::Assumed(*price, relative.clone()),
            (None, None) if is_free => Self::Free,
            (None, None) => Self::Unknown,
        }
    }

    pub fn dollars(&self, usage: &TokenUsage) -> Option<f64> {
        let price = match self {
            Self::Known(price) | Self::Assumed(price, _) => price,
            Self::Free => return Some(0.0),
            Self::Unknown => return None,
        };
        let parts = [
            (usage.input, price.input),
            (usage.output, price.output),
            (usage.cache_read, price.cache_read.unwrap_or(price.input)),
            (usage.cache_write, price.cache_write.unwrap_or(price.input)),
        ];
        Some(
            parts
                .iter()
                .map(|(tokens, rate)| *tokens as f64 * rate)
                .sum::<f64>()
                / 1e6,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tariff(id: &str, is_free: bool) -> Tariff {
        let own = ModelPrice {
            input: 1.0,
            output: 2.0,
            ..ModelPrice::default()
        };
        Tariff::of(
            &format!("p/{id}"),
            id,
            is_free,
            &[("p/gpt-5".into(), own)].into(),
        )
    }

    #[test]
    fn each_kind_of_token_has_its_own_rate_and_the_users_price_wins() {
        let usage = TokenUsage {
            input: 1_000_000,
            output: 100_000,
            cache_read: 10_000_000,
            cache_write: 2_000_000,
            estimated: false,
        };
        assert_eq!(
            tariff("anthropic/claude-sonnet-4-5-20250929", false).dollars(&usage),
            Some(3.0 + 1.5 + 3.0 + 7.5)
        );
        assert_eq!(tariff("gpt-5", false).dollars(&usage), Some(13.2));
    }

    #[test]
    fn an_unlisted_model_is_priced_by_its_family_or_not_at_all() {
        assert!(
            matches!(tariff("claude-sonnet-5-7", false), Tariff::Assumed(_, like) if like == "claude-sonnet-5-6")
        );
        assert_eq!(
            tariff("anthropic/claude-haiku-4.5", false),
            tariff("claude-haiku-4-5", false)
        );
        assert_eq!(tariff("gpt-oss-20b", true), Tariff::Free);
        assert_eq!(tariff("qwen3-coder", false), Tariff::Unknown);
    }
}
