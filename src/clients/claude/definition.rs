//! A tool's definition, as a request shape, a snapshot or a search's record has it.

use crate::{
    clients::parse::json::{Json, Memo, Parsed, each_field},
    model::{Item, ItemKind},
};
use std::cell::RefCell;

thread_local! {
    /// Definitions are over half of a transcript's bytes, and the same in most sessions.
    static KNOWN: RefCell<Memo<Option<Definition>>> = RefCell::default();
}

#[derive(Clone)]
pub struct Definition {
    name: String,
    /// Of its name, description and schema.
    chars: u64,
    is_deferred: bool,
}

impl Definition {
    pub fn read(json: &mut Json) -> Parsed<Option<Self>> {
        KNOWN.with_borrow_mut(|known| known.read(json, Self::parse))
    }

    fn parse(json: &mut Json) -> Parsed<Option<Self>> {
        let (mut name, mut is_deferred) = (None, false);
        let (mut description, mut input_schema, mut whole) = (0, 0, None);
        each_field!(json {
            "name" => name = json.text()?,
            "description" => description = json.string_chars()?,
            "input_schema" => input_schema = json.written_chars()?,
            // This form holds the description again.
            "schema" => whole = Some(json.written_chars_visiting(
                |key| key == b"defer_loading",
                |is_flag, value| is_deferred |= is_flag && value == b"true",
            )?),
            "defer_loading" => is_deferred = json.is_true()?,
        });
        Ok(name.map(|name| Self {
            name: name.owned(),
            chars: whole.unwrap_or(name.chars() + description + input_schema),
            is_deferred,
        }))
    }

    /// As part of a request. A deferred tool's name is counted where the client announces it.
    pub fn sent(self) -> Item {
        match self.is_deferred {
            true => Item::new(ItemKind::DeferredTool, self.name, 0),
            false => Item::new(ItemKind::ToolDefinition, self.name, self.chars),
        }
    }

    pub fn loaded(self) -> Item {
        Item::new(ItemKind::LoadedTool, self.name, self.chars)
    }
}
