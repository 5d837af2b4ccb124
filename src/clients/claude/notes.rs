//! Notes, and what tells one from another.

use super::{line::Line, tools};
use crate::{
    clients::parse::json::Text,
    model::{Events, Item, ItemKind, Key, Note, Place},
};

/// A command was typed once, however many forks hold its line.
pub fn note_command(line: &Line, text: Option<Text>, place: &Place, events: &mut Events) {
    if let Some(name) = text.and_then(tools::typed_command) {
        let items = vec![Item::new(ItemKind::Command, name, 0)];
        events
            .notes
            .add(note(line, Key::of("command"), items, place.clone()));
    }
}

/// Each session that holds the line has the items in its context.
pub fn add_note(line: &Line, items: Vec<Item>, place: Place, events: &mut Events) {
    if !items.is_empty() {
        let session = Key::of(&place.thread.session);
        events.notes.add(note(line, session, items, place));
    }
}

/// It is identified by its `uuid` within `scope` or, without one, by its session, time and content.
fn note(line: &Line, scope: Key, items: Vec<Item>, place: Place) -> Note {
    let mut note = Note::new(scope, place, items);
    note.key = match line.uuid {
        Some(uuid) => scope.with(&*uuid.get()),
        None => Key::of(&note.place.thread.session)
            .with(note.place.at.0.to_le_bytes())
            .with(note.listing.0.to_le_bytes()),
    };
    note
}
