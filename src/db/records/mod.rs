//! Calls, responses and attachments as rows, and back.

mod attachment;
mod call;
mod lookups;
mod response;
mod stored;

pub use attachment::AttachmentRow;
pub use lookups::Lookups;
pub use response::ResponseRow;
pub use stored::{RowId, Stored};

/// Runs a block once for each kind of record, with a name for its type.
macro_rules! for_each_kind {
    ($kind:ident => $body:block) => {{
        {
            type $kind = $crate::model::Call;
            $body
        }
        {
            type $kind = $crate::model::Response;
            $body
        }
        {
            type $kind = $crate::model::Attachment;
            $body
        }
    }};
}
pub(super) use for_each_kind;
