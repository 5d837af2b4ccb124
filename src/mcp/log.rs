//! Log notifications to the client.
#![expect(
    deprecated,
    reason = "MCP is retiring them, but clients of earlier versions show them"
)]

use rmcp::{
    Peer, RoleServer,
    model::{
        JsonObject, LoggingLevel, LoggingMessageNotificationParam, ServerCapabilities,
        SetLevelRequestParams,
    },
};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub type SetLevel = SetLevelRequestParams;

#[derive(Default)]
pub struct Log {
    is_muted: AtomicBool,
}

pub fn offered_in(mut capabilities: ServerCapabilities) -> ServerCapabilities {
    capabilities.logging = Some(JsonObject::new());
    capabilities
}

impl Log {
    pub fn set_level(&self, request: SetLevel) {
        use LoggingLevel::{Debug, Info, Notice, Warning};
        let is_wanted = matches!(request.level, Debug | Info | Notice | Warning);
        self.is_muted.store(!is_wanted, Relaxed);
    }

    pub async fn warn(&self, client: &Peer<RoleServer>, text: String) {
        if !self.is_muted.load(Relaxed) {
            let message = LoggingMessageNotificationParam::new(LoggingLevel::Warning, text.into());
            // It fails only if the client has gone.
            _ = client.notify_logging_message(message).await;
        }
    }
}
