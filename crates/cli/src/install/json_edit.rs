//! This module edits a JSON text through jsonc-parser's syntax tree, so that everything that stays
//! keeps its layout.

use anyhow::{Result, ensure};
use handoff_base::tr_error;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

/// Edits `text`, which holds `old`, to hold `new`.
pub fn rewrite(text: &str, old: &Fields, new: &Fields) -> Result<String> {
    let root = CstRootNode::parse(text, &Default::default())?;
    edit_object(&root.object_value_or_set(), old, new);
    let edited = root.to_string();
    ensure!(
        serde_json::from_str::<Fields>(&edited)? == *new,
        tr_error!("it has a key twice; remove one", "其中有重复的键；请删掉一个")
    );
    Ok(edited)
}

fn edit_object(object: &CstObject, old: &Fields, new: &Fields) {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        if let Some(gone) = object.get(key) {
            gone.remove();
        }
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        let Some(property) = object.get(key) else {
            object.append(key, input(value));
            continue;
        };
        match (&old[key], value, property.object_value(), property.array_value()) {
            (Value::Object(old), Value::Object(new), Some(inner), _) => {
                edit_object(&inner, old, new)
            }
            (Value::Array(old), Value::Array(new), _, Some(inner)) => edit_array(&inner, old, new),
            _ => property.set_value(input(value)),
        }
    }
}

fn edit_array(array: &CstArray, old: &[Value], new: &[Value]) {
    let mut wanted = new.iter().peekable();
    for (element, value) in array.elements().into_iter().zip(old) {
        if wanted.next_if_eq(&value).is_none() {
            element.remove();
        }
    }
    wanted.for_each(|value| _ = array.append(input(value)));
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::Bool(is_on) => CstInputValue::Bool(*is_on),
        Value::Null => CstInputValue::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_and_removing_gives_the_same_bytes() {
        let text = "{\r\n\t\"z\":   1.50,\r\n\t\"list\": [\r\n\t\t\"a\"\r\n\t]\r\n}";
        let old: Fields = serde_json::from_str(text).unwrap();
        let new: Fields =
            serde_json::from_str(r#"{"z":1.5,"list":["a","b"],"line":{"run":"C:\\x \"y\"\n"}}"#)
                .unwrap();
        let added = rewrite(text, &old, &new).unwrap();
        assert!(
            added.contains("\"z\":   1.50,\r\n") && !added.replace("\r\n", "").contains('\n'),
            "{added}"
        );
        assert_eq!(rewrite(&added, &new, &old).unwrap(), text);
    }
}
