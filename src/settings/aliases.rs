//! The user's word that two names are one server.

use super::*;
use crate::{clients::server_id, model::Key};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Aliases(BTreeMap<String, String>);

impl Aliases {
    pub fn fingerprint(&self) -> Key {
        self.0
            .iter()
            .fold(Key(0), |key, (from, to)| key.with(from).with(to))
    }

    /// The name that a normalised server name is reported under.
    pub fn resolve<'a>(&'a self, server: &'a str) -> &'a str {
        self.0.get(server).map_or(server, String::as_str)
    }

    /// The name that a server is reported under, from any spelling of it.
    pub fn canonical(&self, raw: &str) -> String {
        self.resolve(&server_id(raw)).to_owned()
    }
}

impl TryFrom<BTreeMap<String, String>> for Aliases {
    type Error = String;

    fn try_from(pairs: BTreeMap<String, String>) -> Result<Self, String> {
        let steps: BTreeMap<_, _> = pairs
            .iter()
            .map(|(from, to)| (server_id(from), server_id(to)))
            .filter(|(from, to)| from != to)
            .collect();
        if let Some((from, _)) = steps.iter().find(|(_, to)| to.is_empty()) {
            return Err(format!("the alias of `{from}` is empty"));
        }
        let last_of_chain = |from: &String| {
            std::iter::successors(Some(from), |name| steps.get(*name))
                .take(steps.len() + 1)
                .find(|name| !steps.contains_key(*name))
                .map(|to| (from.clone(), to.clone()))
                .ok_or_else(|| format!("the aliases from `{from}` lead in a circle"))
        };
        steps
            .keys()
            .map(last_of_chain)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_follow_chains_and_refuse_circles() {
        let aliases = |pairs: &[(&str, &str)]| {
            let owned = pairs.iter().map(|&(from, to)| (from.into(), to.into()));
            Aliases::try_from(owned.collect::<BTreeMap<_, _>>())
        };
        let chain = aliases(&[("My Docs", "b"), ("b", "docs")]).unwrap();
        assert_eq!(chain.canonical("My_Docs"), "docs");
        assert!(aliases(&[("a", "b"), ("b", "a")]).is_err());
        assert!(aliases(&[("a", "")]).is_err());
    }
}
