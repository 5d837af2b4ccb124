//! Random things happen to transcripts between syncs, and the database must match a simple model:
//! it holds every record of every whole line that any sync saw, once.

use crate::{home::Home, lines::*, scripts::*, stored::assert_same_content};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::Write,
    path::PathBuf,
};

#[derive(Clone, Copy, Debug)]
enum Step {
    Append {
        session: usize,
        bytes: usize,
    },
    Sync,
    Copy {
        session: usize,
    },
    Move {
        session: usize,
    },
    /// Puts the content aside, and saves the file anew.
    Shelve {
        session: usize,
    },
    /// The client goes on writing after the cut, so what was cut never comes back.
    Truncate {
        session: usize,
        percent: u64,
    },
    Delete {
        session: usize,
    },
}

/// A home, what has yet to be written to it, and what syncs have seen.
struct World {
    home: Home,
    client: Client,
    folders: usize,
    live: Vec<PathBuf>,
    /// The content of each copy.
    copies: Vec<Vec<u8>>,
    unwritten: Vec<Vec<u8>>,
    facts: HashMap<Vec<u8>, Vec<Fact>>,
    seen: Vec<Fact>,
}

impl World {
    fn new(client: Client, turns: &[Vec<Turn>]) -> Self {
        let home = Home::new();
        let scripts: Vec<_> = turns
            .iter()
            .enumerate()
            .map(|(session, turns)| (client.script)(session, turns))
            .collect();
        let text =
            |script: &Script| jsonl(script.iter().map(|(line, _)| line.clone())).into_bytes();
        Self {
            live: (0..SESSIONS)
                .map(|session| home.put(&(client.path)(0, session), ""))
                .collect(),
            unwritten: scripts.iter().map(text).collect(),
            facts: scripts
                .concat()
                .into_iter()
                .map(|(line, facts)| (line.to_string().into_bytes(), facts))
                .collect(),
            home,
            client,
            folders: 0,
            copies: Vec::new(),
            seen: Vec::new(),
        }
    }

    fn take(&mut self, step: Step) {
        let open = |path: &PathBuf| {
            fs::File::options()
                .append(true)
                .create(true)
                .open(path)
                .unwrap()
        };
        match step {
            Step::Append { session, bytes } => {
                let unwritten = &mut self.unwritten[session];
                let part: Vec<_> = unwritten.drain(..bytes.min(unwritten.len())).collect();
                open(&self.live[session]).write_all(&part).unwrap();
            }
            Step::Sync => self.sync(),
            Step::Copy { session } => {
                let copy = self.copy_of(session);
                self.copies.push(fs::read(copy).unwrap());
            }
            Step::Shelve { session } => {
                let content = fs::read(&self.live[session]).unwrap_or_default();
                self.folders += 1;
                let (name, bytes) =
                    (self.client.shelve)(&(self.client.path)(self.folders, session), &content);
                self.home.put(&name, bytes);
                fs::rename(self.home.put("saving", &content), &self.live[session]).unwrap();
                self.copies.push(content);
            }
            Step::Move { session } => {
                let moved = self.copy_of(session);
                _ = fs::rename(&self.live[session], &moved);
                self.live[session] = moved;
            }
            Step::Truncate { session, percent } => {
                let file = open(&self.live[session]);
                file.set_len(file.metadata().unwrap().len() * percent / 100)
                    .unwrap();
                // Two halves of different lines could make a line that no client wrote.
                let unwritten = &mut self.unwritten[session];
                unwritten.drain(
                    ..unwritten
                        .iter()
                        .position(|&byte| byte == b'\n')
                        .map_or(0, |end| end + 1),
                );
            }
            Step::Delete { session } => _ = fs::remove_file(&self.live[session]),
        }
    }

    fn copy_of(&mut self, session: usize) -> PathBuf {
        self.folders += 1;
        self.home.put(
            &(self.client.path)(self.folders, session),
            fs::read(&self.live[session]).unwrap_or_default(),
        )
    }

    fn sync(&mut self) {
        self.home.run(&["sync"]);
        let live = self
            .live
            .iter()
            .map(|file| fs::read(file).unwrap_or_default());
        for content in live.chain(self.copies.clone()) {
            for line in content.split(|&byte| byte == b'\n') {
                self.seen
                    .extend(self.facts.get(line).into_iter().flatten().cloned());
            }
        }
    }

    fn write_the_rest(&mut self) {
        (0..SESSIONS).for_each(|session| {
            self.take(Step::Append {
                session,
                bytes: usize::MAX,
            })
        });
        self.sync();
    }

    /// The calls with their result sizes, and the output tokens, that the model expects.
    fn expected(&self) -> (Value, u64) {
        let (mut calls, mut results, mut outputs) =
            (BTreeMap::new(), HashMap::new(), HashMap::new());
        for fact in &self.seen {
            match fact {
                Fact::Call(id) => _ = calls.insert(id, ()),
                Fact::Result(id, tokens) => _ = results.insert(id, *tokens),
                Fact::Output(id, tokens) => {
                    _ = outputs.insert(id, *tokens.max(outputs.get(id).unwrap_or(&0)))
                }
            }
        }
        let row = |id| json!({"id": id, "tokens": results.get(id).unwrap_or(&0)});
        (calls.keys().map(row).collect(), outputs.values().sum())
    }

    fn stored(&self) -> (Value, u64) {
        let output = self
            .home
            .query("SELECT ifnull(sum(output_tokens), 0) AS tokens FROM responses");
        (
            self.home
                .query("SELECT id, result_tokens_est AS tokens FROM tool_calls ORDER BY id"),
            output[0]["tokens"].as_u64().unwrap(),
        )
    }

    fn answers(&self) -> [Value; 2] {
        ["report", "summary"].map(|command| {
            self.home
                .json(&[command, "--period", "all"])
                .with("warnings", Value::Null)
                // Each database has made up an id for its machine.
                .with("machines", Value::Null)
        })
    }
}

/// `destruction` weighs the steps that lose lines.
fn steps(destruction: u32) -> impl Strategy<Value = Vec<Step>> {
    let session = || 0..SESSIONS;
    let step = prop_oneof![
        10 => (session(), 1..4000usize).prop_map(|(session, bytes)| Step::Append { session, bytes }),
        5 => Just(Step::Sync),
        1 => session().prop_map(|session| Step::Copy { session }),
        1 => session().prop_map(|session| Step::Move { session }),
        1 => session().prop_map(|session| Step::Shelve { session }),
        2 * destruction => (session(), 0..100u64).prop_map(|(session, percent)| Step::Truncate { session, percent }),
        destruction => session().prop_map(|session| Step::Delete { session }),
    ];
    prop::collection::vec(step, 0..40)
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn the_database_holds_what_any_sync_saw(turns in turns(), steps in steps(1)) {
        for client in CLIENTS {
            let mut world = World::new(client, &turns);
            steps.iter().for_each(|&step| world.take(step));
            world.write_the_rest();
            prop_assert_eq!(world.stored(), world.expected());
        }
    }

    #[test]
    fn every_figure_is_the_same_however_syncs_were_split(turns in turns(), steps in steps(0)) {
        for client in CLIENTS {
            let (mut split, mut whole) = (World::new(client, &turns), World::new(client, &turns));
            steps.iter().for_each(|&step| split.take(step));
            split.write_the_rest();
            whole.write_the_rest();
            let [report, summary] = whole.answers();
            let [mcp, all] = [&report["mcp"], &summary].map(|answer| answer["cost_usd"].as_f64().unwrap());
            prop_assert!(0.0 < mcp && mcp <= all);
            assert_same_content(&split.home, &whole.home);
            prop_assert_eq!(split.answers(), [report, summary]);
        }
    }
}
