//! Random sessions, as each client would write them.

use crate::{claw_lines as claw, codex_lines as codex, home::Home, lines::*};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

pub const SESSIONS: usize = 3;

/// One response that makes a call, and that call's result.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub result_tokens: usize,
    /// What the result adds to the next prompt.
    pub growth: u64,
    pub output_tokens: u64,
    pub is_error: bool,
    /// Picks among a client's other ways of writing a turn.
    pub variant: u8,
}

impl Turn {
    pub fn with_smaller_result(self, share: usize) -> Self {
        Self {
            result_tokens: self.result_tokens.div_ceil(share),
            ..self
        }
    }
}

/// What a line tells.
#[derive(Clone)]
pub enum Fact {
    Call(String),
    Result(String, usize),
    Output(String, u64),
}

pub type Script = Vec<(Value, Vec<Fact>)>;

/// How one client writes its sessions.
#[derive(Clone, Copy, Debug)]
pub struct Client {
    /// A session's file, in the folder of that number.
    pub path: fn(folder: usize, session: usize) -> String,
    /// Whether each record has a time of its own.
    pub has_times: bool,
    pub script: fn(session: usize, &[Turn]) -> Script,
    /// The name and bytes under which it puts a file's content aside.
    pub shelve: fn(name: &str, content: &[u8]) -> (String, Vec<u8>),
}

pub const CLIENTS: [Client; 3] = [
    Client {
        path: |folder, session| format!(".claude/projects/p{folder}/s{session}.jsonl"),
        has_times: true,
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
        has_times: false,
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
        has_times: true,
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
        context += turn.output_tokens + turn.growth;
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
        context += turn.output_tokens + turn.growth;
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
        let growth = turn.output_tokens + turn.growth;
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

pub fn turns() -> impl Strategy<Value = Vec<Vec<Turn>>> {
    let turn = (1..300usize, 2..90u64, any::<bool>(), 0..12u8).prop_map(
        |(result_tokens, output_tokens, is_error, variant)| Turn {
            result_tokens,
            growth: 2 * result_tokens as u64,
            output_tokens,
            is_error,
            variant,
        },
    );
    prop::collection::vec(prop::collection::vec(turn, 1..9), SESSIONS)
}

/// A home with the whole of each session's transcript.
pub fn written(client: Client, turns: &[Vec<Turn>]) -> Home {
    let home = Home::new();
    for (session, turns) in turns.iter().enumerate() {
        let lines = (client.script)(session, turns)
            .into_iter()
            .map(|(line, _)| line);
        home.put(&(client.path)(0, session), jsonl(lines));
    }
    home
}

/// The same cases each time, unless `PROPTEST_RNG_SEED` picks others.
pub fn config(cases: u32) -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed = match config.rng_seed {
        RngSeed::Random => RngSeed::Fixed(1),
        given => given,
    };
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 50,
        ..config
    }
}
