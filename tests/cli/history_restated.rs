//! The model of `history`, for Gemini CLI, Copilot CLI and OpenCode: sessions are written bit by bit,
//! side by side, while syncs run and the client forks, tidies up and deletes.

use crate::{
    copilot_lines as copilot, gemini_lines as gemini,
    home::Home,
    lines::{Line, jsonl, tokens},
    opencode_rows::{self as opencode, DATABASE, Database},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use std::{collections::VecDeque, fs, io::Write};

const SESSIONS: usize = 3;

/// One response that makes a call, and that call's result.
#[derive(Clone, Debug)]
struct Turn {
    id: String,
    second: u32,
    prompt: u64,
    output: u64,
    result_tokens: usize,
    has_prompt: bool,
    is_compacted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Client {
    Gemini,
    Copilot,
    OpenCode,
}

/// The least that a client writes at once.
enum Piece {
    Byte(u8),
    /// A message's id, its row and its parts.
    Message(Box<(String, Value, Vec<Value>)>),
}

fn gemini_lines(turn: &Turn) -> Vec<Value> {
    let Turn { id, second, .. } = turn;
    let call = gemini::call(id, "gh", "search");
    let call = gemini::ended(call, second + 1, "success", &tokens(turn.result_tokens));
    let response = gemini::response(&format!("r{id}"), *second, turn.prompt, turn.output);
    let mut lines = gemini::statements(response, &[call]);
    if turn.has_prompt {
        lines.insert(0, gemini::user(&format!("u{id}"), *second, "Go."));
    }
    if turn.is_compacted {
        lines.push(json!({"$set": {"messages": [lines[lines.len() - 2]]}}));
        lines.push(gemini::user(
            &format!("s{id}"),
            second + 2,
            "<state_snapshot>",
        ));
        lines.push(gemini::user(&format!("k{id}"), second + 2, "Kept."));
        lines.push(json!({"$patch": {}}));
    }
    lines
}

fn copilot_lines(turn: &Turn) -> Vec<Value> {
    let Turn { id, second, .. } = turn;
    let mut lines = vec![
        copilot::record(*second, turn.prompt, turn.output),
        copilot::message(*second),
        copilot::call(id, *second, "gh", "search"),
        copilot::result(id, second + 1, &tokens(turn.result_tokens)),
    ];
    if turn.has_prompt {
        let said = |kind| copilot::event(kind, *second, json!({"content": id}));
        lines.splice(..0, ["user.message", "system.message"].map(said));
    }
    if turn.is_compacted {
        lines.push(copilot::event(
            "session.compaction_complete",
            second + 2,
            json!({"success": true}),
        ));
        lines.push(copilot::shutdown(second + 2, 1, 1, 1));
    }
    lines
}

fn opencode_rows(turn: &Turn) -> Vec<(String, Value, Vec<Value>)> {
    let Turn { id, second, .. } = turn;
    let (open, done) = (
        opencode::unfinished(*second),
        opencode::response(*second, turn.prompt, turn.output),
    );
    let call = opencode::call(id, "gh_search", &tokens(turn.result_tokens));
    let states = [
        (open.clone(), vec![]),
        (open.clone(), vec![opencode::running(id, "gh_search")]),
        (open.clone(), vec![call.clone()]),
        (open, vec![call, opencode::step(&done)]),
        (done, vec![]),
    ];
    let mut rows = Vec::from(states.map(|(message, parts)| (format!("r{id}"), message, parts)));
    if turn.has_prompt {
        let said = |parts| (format!("u{id}"), opencode::user(second - 1), parts);
        rows.splice(..0, [vec![], vec![opencode::text("Go.")]].map(said));
    }
    if turn.is_compacted {
        let summary = opencode::response(second + 2, 9, 0).with("summary", true);
        rows.push((format!("s{id}"), summary, vec![]));
    }
    rows
}

/// A finished store of each of the three, in `folder` of `home`.
pub fn put_samples(home: &Home, folder: &str) {
    let turns = [1, 2, 3, 4].map(|number: u32| Turn {
        id: format!("t{number}"),
        second: number * 5,
        prompt: u64::from(number) * 1000,
        output: 20,
        result_tokens: 100,
        has_prompt: number % 2 == 1,
        is_compacted: number == 3,
    });
    let mut chat = vec![gemini::header("s1", 0), gemini::context("gh", "Search.")];
    chat.extend(turns.iter().flat_map(gemini_lines));
    home.put(&format!("{folder}/app/chats/session-1.jsonl"), jsonl(chat));
    let mut events = vec![copilot::start("s1", 0)];
    events.extend(turns.iter().flat_map(copilot_lines));
    home.put(&format!("{folder}/{}", copilot::path("s1")), jsonl(events));
    let database = Database::open(home, &format!("{folder}/{DATABASE}"));
    database.session("s1", None, 0);
    for (id, message, parts) in turns.iter().flat_map(opencode_rows) {
        database.put("s1", &id, &message, &parts);
    }
    database.fork("s1", "s2", 40);
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Write {
        session: usize,
        amount: usize,
    },
    Sync,
    /// Under a new id, without going on.
    Fork {
        session: usize,
    },
    /// Saves a file anew, or closes and compacts the database.
    Tidy {
        session: usize,
    },
    /// The client finishes a session and, after a sync, deletes it.
    Expire {
        session: usize,
    },
}

struct World {
    client: Client,
    database: Database,
    unwritten: Vec<VecDeque<Piece>>,
    forks: u32,
    home: Home,
}

impl World {
    fn new(client: Client, turns: &[Vec<Turn>]) -> Self {
        let home = Home::new();
        let database = Database::open(&home, DATABASE);
        let mut world = Self {
            client,
            database,
            unwritten: Vec::new(),
            forks: 0,
            home,
        };
        for (session, turns) in turns.iter().enumerate() {
            let name = format!("s{session}");
            let bytes = |lines: fn(&Turn) -> Vec<Value>| {
                let text = jsonl(turns.iter().flat_map(lines));
                text.bytes().map(Piece::Byte).collect()
            };
            world.start(&name, 0, "");
            world.unwritten.push(match client {
                Client::Gemini => bytes(gemini_lines),
                Client::Copilot => bytes(copilot_lines),
                Client::OpenCode => (turns.iter().flat_map(opencode_rows))
                    .map(|it| Piece::Message(it.into()))
                    .collect(),
            });
        }
        world
    }

    fn file(&self, session: &str) -> String {
        match self.client {
            Client::Gemini => format!("{}/session-{session}.jsonl", gemini::CHATS),
            _ => copilot::path(session),
        }
    }

    fn start(&self, session: &str, second: u32, copied: &str) {
        let head = match self.client {
            Client::Gemini => vec![
                gemini::header(session, second),
                gemini::context("gh", "Use it."),
            ],
            Client::Copilot => vec![copilot::start(session, second)],
            Client::OpenCode => {
                self.database.session(session, None, second);
                return;
            }
        };
        self.home.put(&self.file(session), jsonl(head) + copied);
    }

    fn take(&mut self, step: Step) {
        let is_database = self.client == Client::OpenCode;
        let path = |session: usize| self.home.path.join(self.file(&format!("s{session}")));
        match step {
            Step::Write { session, amount } => {
                let (path, mut bytes) = (path(session), Vec::new());
                let unwritten = &mut self.unwritten[session];
                let amount = if is_database {
                    amount.div_ceil(300)
                } else {
                    amount
                };
                for piece in unwritten.drain(..amount.min(unwritten.len())) {
                    match piece {
                        Piece::Byte(byte) => bytes.push(byte),
                        Piece::Message(it) => {
                            _ = self
                                .database
                                .put(&format!("s{session}"), &it.0, &it.1, &it.2)
                        }
                    }
                }
                if !bytes.is_empty() {
                    fs::File::options()
                        .append(true)
                        .open(path)
                        .unwrap()
                        .write_all(&bytes)
                        .unwrap();
                }
            }
            Step::Sync => _ = self.home.run(&["sync"]),
            Step::Fork { session } => {
                let (text, name) = (
                    fs::read_to_string(path(session)),
                    format!("fork{}", self.forks),
                );
                self.forks += 1;
                if is_database {
                    self.database.fork(&format!("s{session}"), &name, 3000);
                } else if let Ok(text) = text {
                    self.start(&name, 3000, text.split_once('\n').unwrap().1);
                }
            }
            Step::Tidy { .. } if is_database => {
                self.database.run("VACUUM");
                self.database = Database::open(&self.home, "elsewhere");
                self.home.run(&["sync"]);
                self.database = Database::open(&self.home, DATABASE);
            }
            Step::Tidy { session } => {
                if let Ok(content) = fs::read(path(session)) {
                    fs::rename(self.home.put("saving", content), path(session)).unwrap();
                }
            }
            Step::Expire { session } => {
                let path = path(session);
                self.take(Step::Write {
                    session,
                    amount: usize::MAX,
                });
                self.take(Step::Sync);
                self.database
                    .run(&format!("DELETE FROM session WHERE id = 's{session}'"));
                _ = fs::remove_file(path);
            }
        }
    }

    fn finish(&mut self) -> [Vec<String>; 3] {
        (0..SESSIONS).for_each(|session| {
            self.take(Step::Write {
                session,
                amount: usize::MAX,
            })
        });
        [
            "SELECT * FROM tool_calls ORDER BY id",
            "SELECT * FROM responses ORDER BY responded_at",
            "SELECT position, after_compaction, is_fresh, user_chars FROM response_rows ORDER BY at",
        ]
        .map(|sql| self.home.table(sql))
    }
}

fn turns() -> impl Strategy<Value = Vec<Vec<Turn>>> {
    let turn = (1..300usize, 2..90u64, 0..6u8);
    let sessions = prop::collection::vec(prop::collection::vec(turn, 1..7), SESSIONS);
    sessions.prop_map(|sessions| {
        let mut all = vec![Vec::new(); SESSIONS];
        for (session, turns) in sessions.into_iter().enumerate() {
            let mut prompt = 10_000;
            for (index, (result_tokens, output, variant)) in turns.into_iter().enumerate() {
                all[session].push(Turn {
                    id: format!("c{session}x{index}"),
                    second: (100 * session + 10 * index + 5) as u32,
                    prompt,
                    output,
                    result_tokens,
                    has_prompt: variant < 2,
                    is_compacted: variant == 2,
                });
                prompt += output + 2 * result_tokens as u64;
            }
        }
        all
    })
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let session = || 0..SESSIONS;
    let step = prop_oneof![
        12 => (session(), 1..2000usize).prop_map(|(session, amount)| Step::Write { session, amount }),
        8 => Just(Step::Sync),
        1 => session().prop_map(|session| Step::Fork { session }),
        1 => session().prop_map(|session| Step::Tidy { session }),
        1 => session().prop_map(|session| Step::Expire { session }),
    ];
    prop::collection::vec(step, 0..50)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 20, ..ProptestConfig::default() })]

    #[test]
    fn every_row_is_as_one_sync_would_have_it_and_outlives_its_session(turns in turns(), steps in steps()) {
        let row = |turn: &Turn| format!("{},{}", turn.id, turn.result_tokens);
        let calls = Vec::from_iter(turns.iter().flatten().map(row));
        let output: u64 = turns.iter().flatten().map(|turn| turn.output).sum();
        for client in [Client::Gemini, Client::Copilot, Client::OpenCode] {
            let (mut split, mut whole) = (World::new(client, &turns), World::new(client, &turns));
            steps.iter().for_each(|&step| split.take(step));
            prop_assert_eq!(split.finish(), whole.finish(), "{:?}", client);
            prop_assert_eq!(&split.home.table("SELECT id, result_tokens_est FROM tool_calls ORDER BY id"), &calls);
            prop_assert_eq!(split.home.table("SELECT sum(output_tokens) FROM responses"), [output.to_string()]);
        }
    }
}
