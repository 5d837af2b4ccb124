//! Code-navigation servers: which one a person has, and where it sat idle.

use super::{
    evidence::Evidence,
    rule::{Claim, Hit, Rule},
};
use crate::usage::ServerName;

pub const UNUSED_NAVIGATION: Rule = Rule {
    name: "unused-navigation-server",
    title: "Use the navigation server",
    is_modelled: false,
    description: || {
        "Sessions loaded a code-navigation server, never called it, and read and searched files instead.".to_owned()
    },
    advice: |_| "Say in your instructions when to use the server, or switch it off.".to_owned(),
    find,
};

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let Evidence {
        survey, session, ..
    } = evidence;
    let hit = |server: &'a ServerName| {
        let looks = (session.steps.iter()).filter(|step| evidence.only_looks(step));
        Hit {
            subject: server.to_string().into(),
            server: Some(server),
            claims: looks.map(|step| Claim { step, saving: None }).collect(),
        }
    };
    Vec::from_iter(survey.navigation.idle.get(&session.id).map(hit))
}
