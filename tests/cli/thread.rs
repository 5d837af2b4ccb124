//! Builds a thread call by call, with a prompt that grows by exactly what each call adds.

use crate::{home::Home, lines::*};
use serde_json::{Value, json};

/// The tokens that each call is billed for writing.
const OUTPUT: u64 = 20;

pub struct Thread {
    session: String,
    agent: Option<String>,
    lines: Vec<Value>,
    second: u32,
    cached: u64,
    added: u64,
}

impl Thread {
    pub fn new(session: &str) -> Self {
        Self {
            session: session.to_owned(),
            agent: None,
            lines: Vec::new(),
            second: 0,
            cached: 0,
            added: 1000,
        }
    }

    pub fn call(&mut self, tool: &str, input: Value, text: &str) -> &mut Self {
        let id = format!("toolu_{}", self.next_id());
        self.respond(call(&id, tool, input));
        self.added = OUTPUT + text.len().div_ceil(4) as u64;
        self.push(result(&id, text))
    }

    /// Changes the latest line, which after a call is its result.
    pub fn with(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        let line = self.lines.pop().unwrap().with(path, value);
        self.lines.push(line);
        self
    }

    pub fn failed(&mut self) -> &mut Self {
        self.with("message/content/0/is_error", true)
    }

    pub fn read(&mut self, file: &str, text: &str) -> &mut Self {
        self.call("Read", json!({"file_path": file}), text)
    }

    pub fn read_lines(&mut self, file: &str, offset: u64, limit: u64, text: &str) -> &mut Self {
        self.call(
            "Read",
            json!({"file_path": file, "offset": offset, "limit": limit}),
            text,
        )
    }

    pub fn edit(&mut self, file: &str, line: u64) -> &mut Self {
        let patch = json!({"structuredPatch": [{"newStart": line, "lines": ["+x"]}]});
        self.call("Edit", json!({"file_path": file}), "ok")
            .with("toolUseResult", patch)
    }

    pub fn shell(&mut self, command: &str, text: &str) -> &mut Self {
        self.call("Bash", json!({"command": command}), text)
    }

    pub fn compact(&mut self) -> &mut Self {
        self.push(line("system").with("subtype", "compact_boundary"))
    }

    /// Lists MCP tools as loaded.
    pub fn load(&mut self, tools: &[&str]) -> &mut Self {
        self.push(attachment(
            json!({"type": "deferred_tools_delta", "addedNames": tools, "addedLines": tools}),
        ))
    }

    /// Runs an `Explore` subagent, whose transcript goes into `home`.
    pub fn delegate(
        &mut self,
        home: &Home,
        agent: &str,
        work: impl FnOnce(&mut Self),
    ) -> &mut Self {
        self.call("Agent", json!({"subagent_type": "Explore"}), "done")
            .with("toolUseResult", json!({"agentId": agent}));
        let mut subagent = Self {
            agent: Some(agent.to_owned()),
            second: self.second,
            ..Self::new(&self.session)
        };
        work(&mut subagent);
        subagent.save(home);
        self.second = subagent.second;
        self
    }

    /// Ends with a response, so that the last result is carried too.
    pub fn save(&mut self, home: &Home) {
        self.respond(reply(&format!("msg_{}", self.next_id())));
        let name = match &self.agent {
            Some(agent) => format!("{}/subagents/agent-{agent}", self.session),
            None => self.session.clone(),
        };
        home.log(&name, jsonl(self.lines.clone()));
    }

    fn next_id(&self) -> String {
        format!(
            "{}_{}_{}",
            self.session,
            self.agent.as_deref().unwrap_or("main"),
            self.lines.len()
        )
    }

    fn respond(&mut self, line: Value) {
        self.push(line.usage(0, OUTPUT, self.added, self.cached));
        self.cached += self.added;
    }

    fn push(&mut self, line: Value) -> &mut Self {
        self.second += 1;
        let line = line.session(&self.session).second(self.second);
        self.lines.push(match &self.agent {
            Some(agent) => line
                .with("agentId", agent.as_str())
                .with("isSidechain", true),
            None => line,
        });
        self
    }
}

/// A Python file of 40 functions, each ten lines long but `f7`, which has thirty.
pub fn python_module() -> String {
    let function = |n| {
        format!(
            "def f{n}(x):\n{}",
            "    x = x + 1234567890\n".repeat(if n == 7 { 29 } else { 9 })
        )
    };
    (0..40).map(function).collect()
}
