//! JSON for scripts.

use std::sync::Arc;

use mlua::{Error, Lua, LuaString, Result, Table, Value};
use serde_json::{Map, Number, Value as Json};

use super::sandbox::Meter;

pub(super) const TEXT_BYTES: usize = 64 * 1024;
const DEPTH: usize = 32;

#[derive(Clone)]
pub(super) struct Codec {
    meter: Arc<Meter>,
    /// The metatable of arrays, which tells an empty one from an empty object.
    array: Table,
}

impl Codec {
    /// Also sets the global `json`.
    pub(super) fn install(lua: &Lua, meter: Arc<Meter>) -> Result<Self> {
        let codec = Self { meter, array: lua.create_table_from([("__metatable", "array")])? };
        let json = lua.create_table()?;
        let own = codec.clone();
        json.set("encode", lua.create_function(move |lua, value| own.encode(lua, &value))?)?;
        let own = codec.clone();
        let decode = move |lua: &Lua, text: LuaString| match parse(&text.as_bytes()) {
            Ok(json) => lua.pack_multi(own.to_lua(lua, &json)?),
            Err(why) => lua.pack_multi((Value::Nil, why)),
        };
        json.set("decode", lua.create_function(decode)?)?;
        let own = codec.clone();
        let array =
            move |lua: &Lua, list: Option<Table>| own.mark(list.map_or_else(|| lua.create_table(), Ok)?);
        json.set("array", lua.create_function(array)?)?;
        json.set("null", Value::NULL)?;
        lua.globals().set("json", json)?;
        Ok(codec)
    }

    pub(super) fn encode(&self, lua: &Lua, value: &Value) -> Result<String> {
        let text = Encoder { lua, codec: self, bytes_left: TEXT_BYTES }.value(value, 0)?.to_string();
        if text.len() > TEXT_BYTES { Err(Error::runtime(too_long())) } else { Ok(text) }
    }

    /// `null` becomes `nil`, since anything else would count as true.
    fn to_lua(&self, lua: &Lua, json: &Json) -> Result<Value> {
        self.meter.check(lua)?;
        match json {
            Json::Null => Ok(Value::Nil),
            Json::Bool(value) => lua.pack(*value),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| lua.pack(number.as_f64()), |whole| lua.pack(whole))
            }
            Json::String(text) => lua.pack(text.as_str()),
            Json::Array(items) => {
                let list = lua.create_table_with_capacity(items.len(), 0)?;
                (1..)
                    .zip(items)
                    .try_for_each(|(index, item)| list.raw_set(index, self.to_lua(lua, item)?))?;
                self.mark(list).map(Value::Table)
            }
            Json::Object(fields) => {
                let table = lua.create_table_with_capacity(0, fields.len())?;
                fields
                    .iter()
                    .try_for_each(|(key, item)| table.raw_set(key.as_str(), self.to_lua(lua, item)?))?;
                Ok(Value::Table(table))
            }
        }
    }

    fn mark(&self, list: Table) -> Result<Table> {
        list.set_metatable(Some(self.array.clone()))?;
        Ok(list)
    }
}

fn parse(text: &[u8]) -> std::result::Result<Json, String> {
    if text.len() > TEXT_BYTES {
        return Err(too_long());
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let json = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    if depth(&json) > DEPTH { Err(too_deep()) } else { Ok(json) }
}

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn too_long() -> String {
    format!("the JSON is over {TEXT_BYTES} bytes")
}

fn too_deep() -> String {
    format!("the JSON nests over {DEPTH} deep")
}

struct Encoder<'a> {
    lua: &'a Lua,
    codec: &'a Codec,
    /// Counted as values are met, since a few tables that share each other can spell an immense text.
    bytes_left: usize,
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<Json> {
        self.spend(1)?;
        Ok(match value {
            _ if value.is_nil() || value.is_null() => Json::Null,
            Value::Boolean(value) => (*value).into(),
            Value::Integer(value) => (*value).into(),
            Value::Number(value) => {
                Number::from_f64(*value).ok_or_else(|| Error::runtime("JSON has no NaN or infinity"))?.into()
            }
            Value::String(text) => self.text(text)?.into(),
            Value::Table(_) if depth == DEPTH => {
                return Err(Error::runtime(too_deep() + ", or holds itself"));
            }
            Value::Table(table) => self.table(table, depth + 1)?,
            other => return Err(Error::runtime(format!("JSON cannot hold a {}", other.type_name()))),
        })
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<Json> {
        self.codec.meter.check(self.lua)?;
        let (mut items, mut fields) = (Vec::new(), Map::new());
        table.for_each(|key: Value, value: Value| {
            let value = self.value(&value, depth)?;
            match key {
                Value::String(key) => drop(fields.insert(self.text(&key)?, value)),
                Value::Integer(index) => items.push((index, value)),
                _ => return Err(bad_keys()),
            }
            Ok(())
        })?;
        if items.is_empty() && table.metatable().as_ref() != Some(&self.codec.array) {
            return Ok(fields.into());
        }
        items.sort_unstable_by_key(|(index, _)| *index);
        if !fields.is_empty() || !items.iter().zip(1..).all(|((index, _), expected)| *index == expected) {
            return Err(bad_keys());
        }
        Ok(items.into_iter().map(|(_, value)| value).collect())
    }

    fn text(&mut self, text: &LuaString) -> Result<String> {
        let bytes = text.as_bytes();
        self.spend(bytes.len())?;
        String::from_utf8(bytes.to_vec()).map_err(|_| Error::runtime("JSON holds only UTF-8 text"))
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| Error::runtime(too_long()))?;
        Ok(())
    }
}

fn bad_keys() -> Error {
    Error::runtime("for JSON, a table's keys must all be strings, or run from 1 without a gap")
}
