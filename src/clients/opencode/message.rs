//! A message and its parts, reduced to sizes and counts.

use super::tools::{Called, ToolPart, time};
use crate::{
    clients::{
        ContentHasher,
        parse::json::{Json, Parsed, Text, Unreadable, each_field},
    },
    model::{Money, Usage},
    time::Time,
};

#[derive(Default)]
pub struct Message {
    pub is_assistant: bool,
    /// A fork's copy keeps it.
    pub created_at: Time,
    has_ended: bool,
    has_failed: bool,
    stopped_for_calls: bool,
    /// Whether it is a compaction's summary.
    pub is_summary: bool,
    pub model: Option<String>,
    /// Whether the provider is OpenCode's own, at which a cost of 0 means free and not unknown.
    pub has_known_prices: bool,
    /// Its own counts, which are those of its last step.
    own: Bill,
    /// One for each request. Only early releases have several in a message.
    steps: Vec<Step>,
    /// The calls since the last step.
    calls: Vec<Called>,
    pub user_chars: u64,
}

pub struct Step {
    pub bill: Bill,
    pub calls: Vec<Called>,
}

#[derive(Clone, Copy, Default)]
pub struct Bill {
    /// `None` where the fields that we know are missing.
    counts: Option<Usage>,
    reasoning: u64,
    total: Option<u64>,
    pub cost: Option<Money>,
}

impl Message {
    pub fn read(bytes: &[u8]) -> Parsed<Self> {
        let (mut message, mut created_at) = (Self::default(), None);
        Json::object(bytes, |json| {
            each_field!(json {
                "role" => message.is_assistant = !json.is("user")?,
                "time" => each_field!(json {
                    "created" => created_at = time(json)?,
                    "completed" => message.has_ended = json.is_present()?,
                }),
                "error" => message.has_failed = json.is_present()?,
                "finish" => message.stopped_for_calls = json.is("tool-calls")?,
                "summary" => message.is_summary = json.is_true()?,
                "modelID" => message.model = json.id()?.map(Text::owned),
                "providerID" => message.has_known_prices = json.is("opencode")?,
                "tokens" => message.own.read_tokens(json)?,
                "cost" => message.own.cost = json.usd()?,
            });
            Ok(())
        })?;
        message.created_at = created_at.ok_or(Unreadable::BadTime)?;
        Ok(message)
    }

    pub fn add_part(
        &mut self,
        bytes: &[u8],
        directory: Option<&str>,
        hasher: ContentHasher,
    ) -> Parsed<()> {
        let (mut kind, mut chars, mut is_ignored) = (None, 0, false);
        let (mut tool, mut bill) = (ToolPart::default(), Bill::default());
        Json::object(bytes, |json| {
            each_field!(json {
                "type" => kind = json.text()?,
                "text" if !self.is_assistant => chars = json.sized_text()?.map_or(0, |(_, chars)| chars),
                "ignored" => is_ignored = json.is_true()?,
                "tool" => tool.name = json.id()?,
                "callID" => tool.id = json.id()?,
                "state" => tool.read_state(json)?,
                "tokens" => bill.read_tokens(json)?,
                "cost" => bill.cost = json.usd()?,
            });
            Ok(())
        })?;
        match kind.map(Text::escaped) {
            Some(b"text") if !is_ignored => self.user_chars += chars,
            Some(b"tool") => tool.add_calls(directory, hasher, &mut self.calls),
            Some(b"step-finish") => {
                let calls = std::mem::take(&mut self.calls);
                self.steps.push(Step { bill, calls });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn is_unfinished(&self) -> bool {
        self.is_assistant && !self.has_ended
    }

    /// Whether the conversation can be followed from here without knowing what came before.
    pub fn is_billed_turn(&self) -> bool {
        self.is_assistant && !self.is_summary && self.own.usage(None).is_some()
    }

    /// Counts the finished responses in a row that yielded less than they should.
    pub fn count_drift(&self, unparsed: &mut u64) {
        if self.is_assistant && self.has_ended && !self.has_failed {
            let has_counts = (self.steps.iter().map(|step| &step.bill))
                .chain([&self.own])
                .any(|bill| bill.counts.is_some());
            let has_calls = self.steps.iter().any(|step| !step.calls.is_empty());
            let lacks_calls = self.stopped_for_calls && !has_calls && self.calls.is_empty();
            match (has_counts, lacks_calls) {
                (false, _) | (_, true) => *unparsed += 1,
                // A response without calls says nothing of how calls are logged.
                _ if self.stopped_for_calls => *unparsed = 0,
                _ => {}
            }
        }
    }

    /// The last has no counts while its request is under way, or if that failed.
    pub fn take_steps(&mut self) -> Vec<Step> {
        let (mut steps, calls) = (
            std::mem::take(&mut self.steps),
            std::mem::take(&mut self.calls),
        );
        let bill = Some(self.own).filter(|_| steps.is_empty());
        let bill = bill.unwrap_or_default();
        if !calls.is_empty() || bill.usage(None).is_some() {
            steps.push(Step { bill, calls });
        }
        steps
    }
}

impl Bill {
    /// `input` leaves out the cache.
    fn read_tokens(&mut self, json: &mut Json) -> Parsed<()> {
        let (mut usage, mut input, mut output) = (Usage::default(), None, None);
        each_field!(json {
            "total" => self.total = json.count()?,
            "input" => input = json.count()?,
            "output" => output = json.count()?,
            "reasoning" => self.reasoning = json.count_or_zero()?,
            "cache" => each_field!(json {
                "read" => usage.cache_read = json.count_or_zero()?,
                "write" => usage.cache_write_5m = json.count_or_zero()?,
            }),
        });
        self.counts = input.zip(output).map(|(input, output)| Usage {
            input,
            output,
            ..usage
        });
        Ok(())
    }

    /// `None` for zeros. Earlier releases passed on the provider's `output`, which but for Google's
    /// includes the reasoning. The total tells, where there is one.
    pub fn usage(&self, model: Option<&str>) -> Option<Usage> {
        let mut usage = self.counts.filter(|&counts| counts != Usage::default())?;
        let lacks_reasoning = match self.total {
            Some(total) => total != usage.prompt() + usage.output,
            None => model.is_some_and(|model| model.contains("gemini")),
        };
        if lacks_reasoning || self.reasoning > usage.output {
            usage.output += self.reasoning;
        }
        Some(usage)
    }
}
