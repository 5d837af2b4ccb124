//! Makes up a home of Claude Code transcripts: real line shapes, with about twice the calls per byte.

use fastrand::Rng;
use mcp_usage::time::{DAY_MS, Time};
use serde_json::{Value, json};
use std::{fs, io, path::Path};

const PROJECTS: [&str; 3] = [
    "/home/dev/shop",
    "/home/dev/billing-api",
    "/home/dev/docs-site",
];
const FILES: [&str; 5] = [
    "src/cart.ts",
    "src/checkout.ts",
    "src/api/orders.ts",
    "src/db/schema.ts",
    "README.md",
];
const WORDS: [&str; 12] = [
    "order", "total", "const", "return", "=> {\n", "}\n", "\"id\":", "await", "cart", "price",
    "naïve", "item",
];
const SKILLS: [(&str, usize); 3] = [("release", 240), ("review", 320), ("slide-deck", 620)];
/// Raw name, length of its instructions, and its tools.
const SERVERS: [(&str, usize, &[&str]); 6] = [
    (
        "playwright",
        0,
        &[
            "browser_snapshot",
            "browser_click",
            "browser_navigate",
            "browser_type",
            "browser_close",
        ],
    ),
    (
        "github",
        500,
        &[
            "search_code",
            "get_pull_request",
            "create_issue",
            "merge_pull_request",
        ],
    ),
    ("postgres", 0, &["query"]),
    ("context7", 200, &["query-docs", "resolve-library-id"]),
    (
        "claude.ai Linear",
        1500,
        &[
            "list_issues",
            "save_issue",
            "list_projects",
            "list_cycles",
            "save_comment",
        ],
    ),
    (
        "plugin:design:figma",
        1100,
        &["get_design_context", "get_screenshot", "get_metadata"],
    ),
];

struct Tool {
    name: &'static str,
    weight: u32,
    result_chars: usize,
    ms: i64,
    error_percent: u32,
}

const fn tool(
    name: &'static str,
    weight: u32,
    result_chars: usize,
    ms: i64,
    error_percent: u32,
) -> Tool {
    Tool {
        name,
        weight,
        result_chars,
        ms,
        error_percent,
    }
}

const TOOLS: [Tool; 11] = [
    tool("Bash", 26, 500, 1800, 6),
    tool("Read", 20, 2600, 40, 1),
    tool("Edit", 14, 120, 60, 4),
    tool("Grep", 7, 500, 90, 0),
    tool("mcp__playwright__browser_snapshot", 6, 5200, 700, 0),
    tool("mcp__playwright__browser_click", 6, 700, 1400, 25),
    tool("mcp__playwright__browser_navigate", 3, 900, 2600, 5),
    tool("mcp__github__search_code", 4, 2000, 1100, 0),
    tool("mcp__github__get_pull_request", 3, 1500, 600, 5),
    tool("mcp__postgres__query", 5, 600, 150, 12),
    tool("mcp__context7__query-docs", 2, 3000, 2100, 0),
];

#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    pub sessions: usize,
    /// The mean number of calls in a session.
    pub calls: usize,
    pub end: Time,
    pub days: i64,
    /// Whether to write what real lines carry and no analysis reads: most of their bytes.
    pub has_ballast: bool,
}

/// Adds the plan's sessions to `home`.
pub fn write_home(home: &Path, plan: Plan) -> io::Result<()> {
    let mut rng = Rng::with_seed(plan.seed);

    for _ in 0..plan.sessions {
        let mut session = Session::new(rng.fork(), plan);
        session.play(rng.usize(plan.calls / 3..=plan.calls * 5 / 3));
        let folder = home
            .join(".claude/projects")
            .join(session.cwd.replace('/', "-"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{}.jsonl", session.id)), &session.text)?;
    }
    let server = json!({"command": "true"});
    let config = json!({
        "mcpServers": {"playwright": server, "github": server, "context7": server, "sentry": server},
        "projects": {PROJECTS[0]: {"mcpServers": {"postgres": server}, "disabledMcpServers": ["sentry"]}},
    });
    fs::write(home.join(".claude.json"), format!("{config:#}\n"))
}

struct Session {
    rng: Rng,
    has_ballast: bool,
    id: String,
    cwd: &'static str,
    model: &'static str,
    now: Time,
    cached: usize,
    uncached: usize,
    text: String,
}

impl Session {
    fn new(mut rng: Rng, plan: Plan) -> Self {
        Self {
            id: uuid(&mut rng),
            cwd: PROJECTS[rng.usize(0..6) / 2 * rng.usize(0..2)],
            model: if rng.u8(0..3) == 0 {
                "claude-sonnet-4-6"
            } else {
                "claude-opus-4-8"
            },
            now: plan.end.plus_ms(-rng.i64(DAY_MS / 8..plan.days * DAY_MS)),
            cached: 11_000,
            uncached: rng.usize(15_000..22_000),
            has_ballast: plan.has_ballast,
            text: String::new(),
            rng,
        }
    }

    fn play(&mut self, calls: usize) {
        self.start_up();
        for call in 0..calls {
            if call % 9 == 0 {
                let prompt = self.prose(160);
                self.uncached += 50;
                self.write(
                    "user",
                    json!({"message": {"role": "user", "content": prompt}}),
                );
            }
            if self.cached > 170_000 {
                self.write("system", json!({"subtype": "compact_boundary"}));
                (self.cached, self.uncached) = (11_000, 25_000);
            }
            self.call();
        }
        let answer = json!({"type": "text", "text": self.prose(200)});
        self.respond(answer, "end_turn");
    }

    fn start_up(&mut self) {
        let full_name =
            |server: &str, tool| format!("mcp__{}__{tool}", server.replace([' ', '.', ':'], "_"));
        let tools: Vec<_> = SERVERS
            .iter()
            .flat_map(|(server, _, tools)| tools.iter().map(|tool| full_name(server, tool)))
            .collect();
        // The same texts in every session, as a client sends them.
        let fixed = |chars| prose(&mut Rng::with_seed(0), chars).replace('\n', " ");
        let instructed = SERVERS.iter().filter(|(_, chars, _)| *chars > 0);
        let (servers, blocks): (Vec<_>, Vec<_>) = instructed
            .map(|&(server, chars, _)| (server, fixed(chars)))
            .unzip();
        let skills = SKILLS
            .map(|(skill, chars)| format!("- {skill}: {}\n", fixed(chars)))
            .concat();
        for attachment in [
            json!({"type": "hook_additional_context", "hookName": "SessionStart", "content": [fixed(600)]}),
            json!({"type": "deferred_tools_delta", "addedNames": tools}),
            json!({"type": "mcp_instructions_delta", "addedNames": servers, "addedBlocks": blocks}),
            json!({"type": "skill_listing", "content": skills}),
        ] {
            self.write("attachment", json!({"attachment": attachment}));
        }
        if let Some((skill, _)) = SKILLS[..2].get(self.rng.usize(0..5)) {
            let typed = format!("<command-name>/{skill}</command-name>");
            self.write(
                "user",
                json!({"message": {"role": "user", "content": typed}}),
            );
        }
    }

    fn call(&mut self) {
        let weighted = TOOLS
            .iter()
            .flat_map(|tool| (0..tool.weight).map(move |_| tool));
        let tool = self
            .rng
            .choice(weighted.collect::<Vec<_>>())
            .unwrap_or(&TOOLS[0]);
        let (id, file) = (self.id("toolu"), self.rng.usize(..FILES.len()));
        let path = format!("{}/{}", self.cwd, FILES[file]);
        let input = match tool.name {
            "Read" => json!({"file_path": path}),
            "Edit" => {
                json!({"file_path": path, "old_string": self.prose(120), "new_string": self.prose(200)})
            }
            "Bash" => {
                json!({"command": (["npm test", "git status", "grep -rn total src"][self.rng.usize(..3)])})
            }
            _ => json!({"query": self.prose(40)}),
        };
        self.respond(
            json!({"type": "tool_use", "id": id, "name": tool.name, "input": input}),
            "tool_use",
        );

        let is_error = self.rng.u32(..100) < tool.error_percent;
        let content = match tool.name {
            _ if is_error => "Error: timed out".to_owned(),
            "Read" => prose(
                &mut Rng::with_seed(file as u64),
                tool.result_chars * (file + 1) / 3,
            ),
            _ => self.prose(tool.result_chars),
        };
        self.uncached += content.len() * 10 / self.rng.usize(23..31);
        self.now = self.now.plus_ms(self.rng.i64(tool.ms / 2..tool.ms * 2));
        let block = json!({"tool_use_id": id, "type": "tool_result", "content": content, "is_error": is_error});
        let mut line = json!({"message": {"role": "user", "content": [block]}});
        if self.has_ballast {
            line["toolUseResult"] = json!({"stdout": content, "stderr": "", "interrupted": false});
            self.write(
                "progress",
                json!({"data": {"type": "hook_progress", "hookEvent": "PostToolUse"}}),
            );
        }
        self.write("user", line);
    }

    fn respond(&mut self, block: Value, stop_reason: &str) {
        let output = self.rng.usize(80..600);
        let usage = json!({
            "input_tokens": 1,
            "cache_creation_input_tokens": self.uncached,
            "cache_read_input_tokens": self.cached,
            "output_tokens": output,
            "cache_creation": {"ephemeral_1h_input_tokens": self.uncached},
        });
        (self.cached, self.uncached) = (self.cached + self.uncached, output);
        self.now = self.now.plus_ms(self.rng.i64(2000..20_000));
        let thinking = self.has_ballast.then(|| json!({"type": "thinking", "thinking": self.prose(400), "signature": "A".repeat(900)}));
        let id = self.id("msg");
        for block in thinking.into_iter().chain([block]) {
            let message = json!({"model": self.model, "id": id, "role": "assistant", "content": [block], "stop_reason": stop_reason, "usage": usage});
            self.write("assistant", json!({"message": message}));
        }
    }

    fn write(&mut self, kind: &str, mut line: Value) {
        line["type"] = kind.into();
        line["timestamp"] = self.now.to_string().into();
        line["cwd"] = self.cwd.into();
        line["sessionId"] = self.id.as_str().into();
        if self.has_ballast {
            for key in ["uuid", "promptId", "sourceToolAssistantUUID"] {
                line[key] = uuid(&mut self.rng).into();
            }
            for (key, value) in [
                ("userType", "external"),
                ("entrypoint", "cli"),
                ("version", "2.1.200"),
                ("gitBranch", "main"),
            ] {
                line[key] = value.into();
            }
        }
        self.text += &format!("{line}\n");
    }

    fn id(&mut self, prefix: &str) -> String {
        format!(
            "{prefix}_01{}",
            (0..22).map(|_| self.rng.alphanumeric()).collect::<String>()
        )
    }

    /// Text of about this many characters.
    fn prose(&mut self, chars: usize) -> String {
        let chars = self.rng.usize(chars / 3..=chars * 5 / 3);
        prose(&mut self.rng, chars)
    }
}

pub fn prose(rng: &mut Rng, chars: usize) -> String {
    let mut text = String::new();
    while text.len() < chars {
        text += WORDS[rng.usize(..WORDS.len())];
        text.push(' ');
    }
    text
}

pub fn uuid(rng: &mut Rng) -> String {
    [8, 4, 4, 4, 12]
        .map(|digits| (0..digits).map(|_| rng.digit(16)).collect::<String>())
        .join("-")
}
