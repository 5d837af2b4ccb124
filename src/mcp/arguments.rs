//! Tools' arguments: a schema with nothing to spare, and errors that say what is allowed.

use crate::{render::plain, usage::Period};
use anyhow::{Result, anyhow};
use rmcp::model::JsonObject;
use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema,
    transform::RecursiveTransform,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{borrow::Cow, path::PathBuf};

const DEFAULT_TOKENS: u32 = 4_000;
/// The argument that every tool takes.
pub const MAX_TOKENS: &str = "max_tokens";
type MaxTokens = Within<1_000, 100_000>;

#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    #[schemars(extend("default" = "week"))]
    pub period: Option<Period>,
    pub project: Option<PathBuf>,
}

/// A whole number in a range. Models often quote their numbers, so that is allowed.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Within<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> TryFrom<Value> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        let number = given.as_f64().or_else(|| given.as_str()?.parse().ok());
        let range = f64::from(MIN)..=f64::from(MAX);
        let number = number.filter(|number| number.fract() == 0.0 && range.contains(number));
        let within = number.map(|number| Self(number as u32));
        within.ok_or_else(|| format!("{given} is not a whole number from {MIN} to {MAX}"))
    }
}

impl<const MIN: u32, const MAX: u32> JsonSchema for Within<MIN, MAX> {
    fn schema_name() -> Cow<'static, str> {
        "Within".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer"})
    }
}

/// A tool's description, and the schema of its arguments.
pub fn describe<T: JsonSchema>() -> (String, JsonObject) {
    let settings = SchemaSettings::default()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true))
        .with_transform(RecursiveTransform(trim));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.entry("properties").or_insert(json!({}))[MAX_TOKENS] = json!({"type": "integer"});
    let description = schema.shift_remove("description").unwrap_or_default();
    let description = description.as_str().unwrap_or_default();
    (description.replace('\n', " "), schema)
}

/// Every session pays for the schema, so it leaves out what tells the model nothing.
fn trim(schema: &mut Schema) {
    for keyword in ["title", "format"] {
        schema.remove(keyword);
    }
    // An optional argument is one that is not required; it need not be nullable as well.
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".to_owned(), types[0].clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}

/// The tool's own arguments, and the tokens that its answer may take.
pub fn parse<T: DeserializeOwned>(given: JsonObject, schema: &JsonObject) -> Result<(T, u64)> {
    let allowed = &schema["properties"];
    let refuse = |cause: String| anyhow!("{}; the arguments are {allowed}", plain(&cause));
    if let Some(unknown) = given.keys().find(|name| allowed.get(name).is_none()) {
        return Err(refuse(format!("unknown argument `{unknown}`")));
    }
    let given = Value::Object(given);
    let tokens = Option::<MaxTokens>::deserialize(&given[MAX_TOKENS])
        .map_err(|error| refuse(format!("{MAX_TOKENS}: {error}")))?;
    let tool = T::deserialize(&given).map_err(|error| refuse(error.to_string()))?;
    Ok((tool, tokens.map_or(DEFAULT_TOKENS, |given| given.0).into()))
}
