//! Reads a request into a type, enforcing what the type's JSON Schema declares.
//!
//! Names, ranges and choices are written once, on the type, and the refusals follow from them.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Code, Error, Result, pointer_to, quoted, suggestion};

/// The schema of `T`, complete in itself.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Reads `value`, which stands at `pointer` in a request's body.
pub fn from_json<T: JsonSchema + DeserializeOwned>(mut value: Value, pointer: &str) -> Result<T> {
    check(&mut value, &schema_of::<T>(), pointer)?;
    serde_json::from_value(value).map_err(|cause| Error::invalid(pointer, cause.to_string()))
}

/// Reads the parameters of a query string, taking each as the type that its field has.
pub fn from_query<T: JsonSchema + DeserializeOwned>(query: &str) -> Result<T> {
    let schema = schema_of::<T>();
    let refuse = |detail: String| Error::new(Code::InvalidRequest, detail);
    let mut fields = Map::new();
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let Some(field) = schema["properties"].get(&*name) else {
            let known = schema["properties"].as_object().into_iter().flat_map(Map::keys);
            let hint = suggestion(&name, known);
            return Err(refuse(format!("Unknown query parameter {}. {hint}", quoted(&name))));
        };
        let typed = serde_json::from_str(&text).ok().filter(|_| !types(field).contains(&"string"));
        if fields.insert(name.to_string(), typed.unwrap_or(text.into())).is_some() {
            return Err(refuse(format!("The query gives {} twice. Keep one.", quoted(&name))));
        }
    }
    from_json(fields.into(), "").map_err(|error| refuse(error.detail))
}

/// The words of a query parameter that has commas between them.
pub fn with_commas(text: Option<&str>) -> Option<Vec<String>> {
    text.map(|text| {
        text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned).collect()
    })
}

fn check(value: &mut Value, schema: &Value, pointer: &str) -> Result<()> {
    let name = || if pointer.is_empty() { "The body".to_owned() } else { quoted(&pointer[1..]) };
    let refuse = |rule: String| Err(Error::invalid(pointer, format!("{} {rule}", name())));

    let allowed = types(schema);
    if allowed.contains(&"integer") {
        // Many languages write every number with a fraction.
        if let Some(whole) = value.as_f64().filter(|x| x.fract() == 0.0 && x.abs() < 1e15) {
            *value = (whole as i64).into();
        }
    }
    if !allowed.is_empty() && !allowed.iter().any(|kind| is_a(value, kind)) {
        let wanted: Vec<_> = allowed.iter().filter_map(|kind| in_words(kind)).collect();
        let given = quoted(&value.to_string());
        return refuse(format!("must be {}, not {given}.", wanted.join(" or ")));
    }
    let words = choices(schema);
    if let Some(word) = value.as_str().filter(|word| !words.is_empty() && !words.contains(word)) {
        return refuse(format!("cannot be {}. {}", quoted(word), suggestion(word, &words)));
    }
    if let Some(form) = forms(schema).find(|form| types(form).iter().any(|kind| is_a(value, kind)))
    {
        return if value.is_string() && !words.is_empty() {
            Ok(())
        } else {
            check(value, form, pointer)
        };
    }

    let (size, unit) = match &*value {
        Value::Array(items) => (Some(items.len() as f64), " items"),
        Value::String(text) => (Some(text.chars().count() as f64), " characters"),
        other => (other.as_f64(), ""),
    };
    type Holds = fn(&f64, &f64) -> bool;
    let bounds: [(&str, &str, Holds); 8] = [
        ("minimum", "be at least", f64::ge),
        ("maximum", "be at most", f64::le),
        ("exclusiveMinimum", "be more than", f64::gt),
        ("exclusiveMaximum", "be less than", f64::lt),
        ("minItems", "have at least", f64::ge),
        ("maxItems", "have at most", f64::le),
        ("minLength", "have at least", f64::ge),
        ("maxLength", "have at most", f64::le),
    ];
    for (keyword, rule, holds) in bounds {
        if let Some((size, bound)) = size.zip(schema[keyword].as_f64())
            && !holds(&size, &bound)
        {
            return refuse(format!("must {rule} {bound}{unit}, not {size}."));
        }
    }

    match value {
        Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
            check(item, &schema["items"], &format!("{pointer}/{index}"))
        }),
        Value::Object(fields) => check_fields(fields, schema, pointer),
        _ => Ok(()),
    }
}

fn check_fields(fields: &mut Map<String, Value>, schema: &Value, pointer: &str) -> Result<()> {
    let Some(declared) = schema["properties"].as_object() else {
        let each = &schema["additionalProperties"];
        return fields
            .iter_mut()
            .try_for_each(|(name, value)| check(value, each, &pointer_to(pointer, name)));
    };
    // A null stands for a field that is left out.
    fields.retain(|name, value| !(value.is_null() && declared.contains_key(name)));
    for (name, value) in fields.iter_mut() {
        let pointer = pointer_to(pointer, name);
        let field = declared.get(name).ok_or_else(|| {
            let hint = suggestion(name, declared.keys());
            Error::invalid(&pointer, format!("Unknown field {}. {hint}", quoted(name)))
        })?;
        check(value, field, &pointer)?;
    }
    match strings(&schema["required"]).find(|name| !fields.contains_key(*name)) {
        Some(name) => {
            Err(Error::invalid(&pointer_to(pointer, name), format!("`{name}` is required.")))
        }
        None => Ok(()),
    }
}

fn forms(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

/// The strings in a keyword that holds one or a list.
fn strings(keyword: &Value) -> impl Iterator<Item = &str> {
    let items = keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

fn types(schema: &Value) -> Vec<&str> {
    let mut types: Vec<_> = strings(&schema["type"]).chain(forms(schema).flat_map(types)).collect();
    types.dedup();
    types
}

fn choices(schema: &Value) -> Vec<&str> {
    let own = strings(&schema["enum"]).chain(strings(&schema["const"]));
    own.chain(forms(schema).flat_map(choices)).collect()
}

fn is_a(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || (kind == "integer" && !number.is_f64()),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

fn in_words(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "a string",
        "array" => "a list",
        "object" => "an object",
        _ => return None,
    })
}
