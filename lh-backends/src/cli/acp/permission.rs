//! Answers an agent that asks whether it may use a tool.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome,
    ToolKind,
};
use lh_core::{Access, CallContext, Ruling, ToolCall};

use crate::local::denial::is_confined;

/// Rules by the role, and then by the host's hooks.
pub(super) async fn rule(
    cx: &CallContext,
    kind: ToolKind,
    call: &ToolCall,
    options: &[PermissionOption],
) -> Ruling {
    let is_allowed = match kind {
        _ if cx.access() == Access::ReadWrite => true,
        ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
        // MCP tools, and OpenCode's reads outside the workspace, are of no named kind.
        ToolKind::Execute | ToolKind::Fetch | ToolKind::Other => {
            cx.command_access() == Access::ReadWrite || is_confined(cx)
        }
        _ => false,
    };
    if !is_allowed {
        Ruling::Deny("this role only reads the workspace".into())
    } else if find(options, PermissionOptionKind::AllowOnce).is_none() {
        // An agent may keep a lasting permission in the user's own settings.
        Ruling::Deny("the agent offers no way to allow it only once".into())
    } else {
        match cx.review_call(call).await {
            Ok(None) => Ruling::Allow,
            Ok(Some(_)) => {
                Ruling::Deny("a guard would change it, which this agent cannot do".into())
            }
            Err(reason) => Ruling::Deny(reason),
        }
    }
}

pub(super) fn outcome(ruling: &Ruling, options: &[PermissionOption]) -> RequestPermissionOutcome {
    let kind = match ruling {
        Ruling::Allow => PermissionOptionKind::AllowOnce,
        _ => PermissionOptionKind::RejectOnce,
    };
    find(options, kind).map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    })
}

fn find(options: &[PermissionOption], kind: PermissionOptionKind) -> Option<&PermissionOption> {
    options.iter().find(|option| option.kind == kind)
}
