//! What Claw Code's tools do, and how it wraps MCP calls.

use crate::{
    clients::ContentHasher,
    clients::parse::{
        content::ResultFlags,
        input::Input,
        json::{Json, Text, each_field},
    },
    model::{Action, CallInput, names},
};

/// Models spell these in other ways too (`GlobSearch`), and the client lets them.
const TOOLS: [(&str, Action); 11] = [
    ("bash", Action::Shell),
    ("PowerShell", Action::Shell),
    ("read_file", Action::Read),
    ("write_file", Action::Edit),
    ("edit_file", Action::Edit),
    ("glob_search", Action::Search),
    ("grep_search", Action::Search),
    ("Agent", Action::Subagent),
    ("Skill", Action::Skill),
    ("ListMcpResourcesTool", Action::Resource),
    ("ReadMcpResourceTool", Action::Resource),
];
/// Ends a field that was cut for the file. The model saw all of it.
const CUT_MARK: &str = "[truncated for session JSONL]";

pub fn call(
    id: String,
    name: &str,
    input: &str,
    hasher: ContentHasher,
    directory: Option<&str>,
) -> CallInput {
    // Early releases put the stream's empty first input before the real one.
    let input = input
        .strip_prefix("{}")
        .filter(|rest| !rest.is_empty())
        .unwrap_or(input);
    let own = TOOLS.iter().find(|(own, _)| folded(own).eq(folded(name)));
    let (tool, input) = match is_wrapper(name).then(|| unwrapped(input)).flatten() {
        Some(inner) => inner,
        None => (
            own.map_or(name, |(own, _)| own).to_owned(),
            Input::of_text(input),
        ),
    };
    let mut call = CallInput {
        id,
        tool: tool.into(),
        chars: input.chars,
        hash: hasher.hash(input.json),
        ..CallInput::default()
    };
    // `read_file` counts lines from 0.
    let offset = input.offset.map(|offset| offset + u64::from(own.is_some()));
    Input { offset, ..input }.describe(own.map(|(_, action)| *action), directory, &mut call);
    call
}

pub fn is_wrapper(name: &str) -> bool {
    ["mcp", "mcptool"]
        .iter()
        .any(|wrapper| folded(name).eq(wrapper.bytes()))
}

fn folded(name: &str) -> impl Iterator<Item = u8> {
    let letters = name.bytes().filter(|byte| !b"_-".contains(byte));
    letters.map(|byte| byte.to_ascii_lowercase())
}

/// The tool and input inside `MCP {server, tool}` or `MCPTool {qualifiedName}`.
fn unwrapped(wrapper: &str) -> Option<(String, Input<'_>)> {
    let (mut server, mut tool, mut input) = (None, None, None);
    let is_whole = Json::object(wrapper.as_bytes(), |json| {
        each_field!(json {
            "server" => server = json.id()?,
            "tool" | "qualifiedName" => tool = json.id()?.or(tool),
            "arguments" => input = Some(Input::read(json)?),
        });
        Ok(())
    })
    .is_ok();
    let tool = tool.map(Text::get)?;
    let name = match server {
        _ if tool.starts_with(names::MCP_PREFIX) => tool.into_owned(),
        server => names::mcp_tool(&server?.get(), &tool),
    };
    // An input that was cut still names its tool, if the name came first.
    let input = input.unwrap_or_else(|| {
        if is_whole {
            Input::empty()
        } else {
            Input::of_text(wrapper)
        }
    });
    Some((name, input))
}

pub fn flags(output: &str) -> ResultFlags {
    let refusals = ["denied by", "requires approval", "permission"];
    ResultFlags {
        denial: (output.starts_with("tool '")
            && refusals.iter().any(|words| output.contains(words)))
            || output.starts_with("PreToolUse hook"),
        // The `MCP` wrapper reports a failure in its output alone.
        failure: output.starts_with('{') && output.contains("\n  \"status\": \"error\""),
        oversized: output.ends_with(CUT_MARK),
    }
}
