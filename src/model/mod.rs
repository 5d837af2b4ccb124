//! What every client's transcripts are turned into.
//!
//! A record can be seen many times: on several lines, in a fork, in a later sync, on another
//! machine. Each kind has a `merge` that gives the same result in any order, and all of those
//! cases go through it.

mod call;
mod config;
mod edit;
mod events;
pub mod names;
mod note;
mod place;
mod response;
mod session;
pub mod size;

pub use call::{Action, Call, CallResult, Outcome, Request};
pub use config::{ConfigEntry, ConfigScope};
pub use edit::{Change, Edit, Line};
pub use events::{Events, Record, Unique};
pub use note::{Item, ItemKind, Note};
pub use place::{Key, Place, Thread};
pub use response::{Changes, Response, Usage};
pub use session::{Client, Project, Session};
