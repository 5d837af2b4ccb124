//! Random things happen to transcripts between syncs, and the database must match a simple model:
//! it holds every record of every whole line that any sync saw, once.

use crate::{claw_lines as claw, codex_lines as codex, home::Home, lines::*};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::Write,
    path::PathBuf,
};

const SESSIONS: usize = 3;

/// One response that makes a call, and that call's result.
#[derive(Clone, Copy, Debug)]
struct Turn {
    result_tokens: usize,
    output_tokens: u64,
    is_error: bool,
    /// Picks among a client's other ways of writing a turn.
    variant: u8,
}

/// What a line tells.
#[derive(Clone)]
enum Fact {
    Call(String),
    Result(String, usize),
    Output(String, u64),
}

type Script = Vec<(Value, Vec<Fact>)>;

/// How one client writes its sessions.
#[derive(Clone, Copy, Debug)]
struct Client {
    /// A session's file, in the folder of that number.
    path: fn(folder: usize, session: usize) -> String,
    script: fn(session: usize, &[Turn]) -> Script,
    /// The name and bytes under which it puts a file's content aside.
    shelve: fn(name: &str, content: &[u8]) -> (String, Vec<u8>),
}

const CLIENTS: [Client; 3] = [
    Client {
        path: |folder, session| format!(".claude/projects/p{folder}/s{session}.jsonl"),
        script: claude_script,
        shelve: |name, content| (name.to_owned(), content.to_owned()),
    },
    Client {
        path: |folder, session| {
            format!(
                ".claw/sessions/{folder:016x}/{}.jsonl",
                claw::id(session as u32)
            )
        },
        script: claw_script,
        shelve: |name, content| (name.replace(".jsonl", ".rot-1.jsonl"), content.to_owned()),
    },
    Client {
        path: |folder, session| {
            format!(
                ".codex/sessions/{folder}/rollout-{}.jsonl",
                codex::id(session as u32)
            )
        },
        script: codex_script,
        shelve: |name, content| {
            let name = name.replace("sessions", "archived_sessions") + ".zst";
            (name, zstd::encode_all(content, 1).unwrap())
        },
    },
];

fn claw_script(session: usize, turns: &[Turn]) -> Script {
    let (mut script, mut context) = (vec![(claw::header(session as u32), vec![])], 10_000);
    for (index, turn) in turns.iter().enumerate() {
        let id = format!("toolu_{session}x{index}");
        if turn.variant < 4 {
            script.push((claw::prompt(10 + index as u32, "go on"), vec![]));
            script.push((claw::user("go on"), vec![]));
        }
        let call = match turn.variant % 2 {
            0 => claw::call(&id, "mcp__gh__search", json!({})),
            _ => claw::call(&id, "MCP", json!({"server": "gh", "tool": "search"})),
        };
        let facts = vec![
            Fact::Call(id.clone()),
            Fact::Output(id.clone(), turn.output_tokens),
        ];
        script.push((call.usage(1, turn.output_tokens, 300, context), facts));
        let result = claw::result(&id, "MCP", &tokens(turn.result_tokens))
            .with("message/blocks/0/is_error", turn.is_error);
        script.push((result, vec![Fact::Result(id, turn.result_tokens)]));
        context += turn.output_tokens + 2 * turn.result_tokens as u64;
    }
    script
}

fn codex_script(session: usize, turns: &[Turn]) -> Script {
    let (mut script, mut context) = (vec![(codex::header(session as u32), vec![])], 10_000);
    let mut meter = codex::Meter::default();
    for (index, turn) in turns.iter().enumerate() {
        let (id, second) = (
            format!("call_{session}x{index}"),
            (100 * session + 10 * index + 5) as u32,
        );
        let count = meter.count(context + session as u64, 9_000, turn.output_tokens);
        let mut lines = vec![
            (
                codex::call(&id, "mcp__gh__search"),
                vec![Fact::Call(id.clone())],
            ),
            (
                codex::output(&id, &tokens(turn.result_tokens)),
                vec![Fact::Result(id.clone(), turn.result_tokens)],
            ),
        ];
        // Releases differ in where the count stands.
        lines.insert(
            usize::from(turn.variant % 3),
            (count, vec![Fact::Output(id, turn.output_tokens)]),
        );
        if index == 0 || turn.variant < 6 {
            lines.insert(0, (codex::turn(second), vec![]));
        }
        if turn.is_error {
            lines.push((codex::line("compacted", json!({})), vec![]));
        }
        context += turn.output_tokens + 2 * turn.result_tokens as u64;
        script.extend(
            lines
                .into_iter()
                .map(|(line, facts)| (line.second(second), facts)),
        );
    }
    script
}

fn claude_script(session: usize, turns: &[Turn]) -> Script {
    let (mut script, mut context) = (Script::new(), 10_000);
    for (index, turn) in turns.iter().enumerate() {
        let id = format!("toolu_{session}x{index}");
        let growth = turn.output_tokens + 2 * turn.result_tokens as u64;
        let billed = |line: Value, output| line.usage(1, output, 300, context);
        let thinking = billed(
            reply(&format!("msg_{id}")).with("message/stop_reason", Value::Null),
            1,
        );
        let answer = result(&id, tokens(turn.result_tokens))
            .with("message/content/0/is_error", turn.is_error);
        let mut lines = vec![
            (thinking, vec![Fact::Output(id.clone(), 1)]),
            (
                billed(search(&id), turn.output_tokens),
                vec![
                    Fact::Call(id.clone()),
                    Fact::Output(id.clone(), turn.output_tokens),
                ],
            ),
            (answer, vec![Fact::Result(id, turn.result_tokens)]),
        ];
        match turn.variant {
            0 => lines.swap(1, 2),
            1 => lines.push((prompt("go on"), vec![])),
            2 => lines.push((line("system").with("subtype", "compact_boundary"), vec![])),
            3 => lines.push((
                attachment(json!({"type": "mcp_instructions_delta", "addedNames": ["gh"]})),
                vec![],
            )),
            4 => lines.extend(script.iter().take(3).cloned()),
            _ => {}
        }
        context += growth;
        // The clock runs backwards now and then.
        let second = (index * 7 % 40) as u32;
        let stamp = |line: Value| {
            if line["sessionId"] == "s1" {
                line.session(&format!("c{session}")).second(second)
            } else {
                line
            }
        };
        script.extend(lines.into_iter().map(|(line, facts)| (stamp(line), facts)));
    }
    script
}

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

fn turns() -> impl Strategy<Value = Vec<Vec<Turn>>> {
    let turn = (1..300usize, 2..90u64, any::<bool>(), 0..12u8).prop_map(
        |(result_tokens, output_tokens, is_error, variant)| Turn {
            result_tokens,
            output_tokens,
            is_error,
            variant,
        },
    );
    prop::collection::vec(prop::collection::vec(turn, 1..9), SESSIONS)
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
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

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
            prop_assert!(report["mcp"]["cost_usd"].as_f64() <= summary["cost_usd"].as_f64());
            prop_assert_eq!(split.answers(), [report, summary]);
        }
    }
}
