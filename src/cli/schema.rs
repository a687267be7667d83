//! `respline schema`: the stages' parameter structs as a JSON Schema, or as the reference page.

use anyhow::Result;
use clap::Args;
use serde_json::{Map, Value, json};

use super::print;
use crate::load::kinds::{KINDS, Kind};

#[derive(Args)]
pub struct Schema {
    /// Print the reference of the stage kinds as Markdown
    #[arg(long)]
    markdown: bool,
}

impl Schema {
    pub fn run(self) -> Result<u8> {
        if self.markdown {
            let heading =
                "# Stage kinds\n\nThis page is the output of `respline schema --markdown`.\n";
            print::bytes(
                KINDS
                    .iter()
                    .map(section)
                    .fold(heading.to_owned(), |page, section| page + &section)
                    .as_bytes(),
            )?;
        } else {
            print::json(&pipeline_schema())?;
        }
        Ok(0)
    }
}

fn pipeline_schema() -> Value {
    let map = json!({"type": ["object", "null"]});
    let by_kind = KINDS.iter().map(|kind| {
        let mut with = (kind.schema)().to_value();
        // An axis may supply any parameter, so none is required here.
        with.as_object_mut().map(|with| with.remove("required"));
        allow_references(&mut with);
        json!({
            "if": {"properties": {"uses": {"const": kind.name}}, "required": ["uses"]},
            "then": {"properties": {"with": with}},
        })
    });
    let stage = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "uses": {"enum": KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>()},
            "cmd": {"type": "string"}, "files": {}, "env": {}, "pass_env": {}, "versions": {},
            "outputs": {}, "watch": {"type": ["boolean", "string"]},
            "environment": {"type": "string"},
            "with": {}, "inputs": map, "matrix": {}, "exclude": {},
            "gather": {"type": ["string", "array"]},
            "publish": {"type": "string"}, "resources": map, "title": {},
            "audit": {"type": ["boolean", "string"]},
            "optional": {"type": ["boolean", "string"]}, "volatile": {},
        },
        "allOf": by_kind.collect::<Vec<_>>(),
    });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "respline pipeline",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "version": {"enum": [2]},
            "include": {"type": ["string", "array"], "items": {"type": "string"}},
            "params": map, "profiles": map,
            "stages": {"type": "object", "additionalProperties": stage},
        },
    })
}

/// Lets `$name` stand for `schema`'s value and for any value inside it.
fn allow_references(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, inner) in keywords.iter_mut() {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(allow_references)
            }
            ("anyOf" | "oneOf", Value::Array(choices)) => {
                choices.iter_mut().for_each(allow_references)
            }
            ("prefixItems", Value::Array(items)) => items.iter_mut().for_each(allow_references),
            ("items" | "additionalProperties", inner) => allow_references(inner),
            _ => {}
        }
    }
    // Where text is wanted, `5.1` and `true` are taken as they are written.
    let types = keywords.get("type").cloned().unwrap_or_default();
    let mut types = types.as_array().cloned().unwrap_or_else(|| vec![types]);
    if types.contains(&json!("string")) && !keywords.contains_key("enum") {
        types.retain(|name| name != "number" && name != "boolean");
        types.extend([json!("number"), json!("boolean")]);
        keywords.insert("type".into(), types.into());
    }
    let description = keywords.get("description").cloned();
    *schema = json!({"anyOf": [schema.take(), {"type": "string", "pattern": "^\\$"}]});
    schema
        .as_object_mut()
        .zip(description)
        .map(|(schema, description)| schema.insert("description".into(), description));
}

fn section(kind: &Kind) -> String {
    let schema = (kind.schema)().to_value();
    let mut text = format!(
        "\n## `{}`\n\n{}\n",
        kind.name,
        schema["description"].as_str().unwrap_or_default()
    );
    let ports = kind.ports.iter().map(|port| {
        format!(
            "`{}`{}",
            port.name,
            if port.required { "" } else { " (optional)" }
        )
    });
    let ports: Vec<_> = ports
        .chain(kind.any_port.then(|| "any names".to_owned()))
        .collect();
    if !ports.is_empty() {
        text += &format!("\nPorts: {}.\n", ports.join(", "));
    }
    let rows = rows("", &schema);
    if !rows.is_empty() {
        text += &format!("\n| Parameter | Values | Default | Meaning |\n|---|---|---|---|\n{rows}");
    }
    text
}

/// A row for each parameter. A map of documented fields gets a row for each field too.
fn rows(prefix: &str, schema: &Value) -> String {
    let mut text = String::new();
    for (name, property) in schema["properties"].as_object().unwrap_or(&Map::new()) {
        let inner = [
            property,
            &property["items"],
            &property["additionalProperties"],
        ]
        .into_iter()
        .find(|inner| inner["properties"].is_object());
        let documented = |inner: &&Value| {
            inner["properties"].as_object().is_some_and(|fields| {
                fields
                    .values()
                    .any(|field| field["description"].is_string())
            })
        };
        let nested = inner.filter(documented);
        let required = schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into()));
        let default = match &property["default"] {
            _ if required => "required".to_owned(),
            default
                if default.is_null()
                    || nested.is_some()
                    || *default == json!([])
                    || *default == json!({}) =>
            {
                String::new()
            }
            default => format!(
                "`{}`",
                default
                    .to_string()
                    .replace('"', "")
                    .replace(':', ": ")
                    .replace(',', ", ")
            ),
        };
        let meaning = property["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ")
            .replace('|', "\\|");
        text += &format!(
            "| `{prefix}{name}` | {} | {default} | {meaning} |\n",
            values(property)
        );
        text.extend(nested.map(|nested| rows(&format!("{prefix}{name}."), nested)));
    }
    text
}

fn values(schema: &Value) -> String {
    let list = |value: &Value| {
        value
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![value.clone()])
    };
    let mut choices = indexmap::IndexSet::new();
    if let Some(alternatives) = schema.get("anyOf").or(schema.get("oneOf")) {
        choices.extend(list(alternatives).iter().map(values));
    } else if let Some(names) = schema.get("enum").or(schema.get("const")) {
        choices.extend(
            list(names)
                .iter()
                .filter_map(Value::as_str)
                .map(|name| format!("`{name}`")),
        );
    } else {
        choices.extend(list(&schema["type"]).iter().map(|kind| {
            match kind.as_str().unwrap_or_default() {
                "integer" if schema["maximum"].as_f64().is_some_and(|most| most < 1e9) => {
                    format!("{} to {}", schema["minimum"], schema["maximum"])
                }
                "integer" => "whole number".to_owned(),
                "string" => "text".to_owned(),
                "array" => "list".to_owned(),
                "object" => "map".to_owned(),
                other => other.replace("null", ""),
            }
        }));
    }
    choices.shift_remove("");
    Vec::from_iter(choices).join(", ")
}
