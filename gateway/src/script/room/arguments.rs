//! What scripts pass to the room's methods, checked.

use std::num::NonZeroU64;

use bytes::Bytes;
use mlua::{Error, FromLua, Lua, LuaString, Result, Table, Value};
use muster_shared::{
    limits::ROOM_PAYLOAD_BYTES,
    room::{Delivery, Label, ParticipantId, kind::FIRST_GAME},
};

use crate::script::journal::one_line;

/// The `self` of a method.
pub(super) struct This(pub(super) Table);

/// A member, or their id.
pub(super) struct Who(pub(super) ParticipantId);

pub(super) struct Kind(pub(super) u16);

pub(super) struct Options {
    pub(super) delivery: Delivery,
    pub(super) except: Option<ParticipantId>,
}

impl FromLua for This {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        match value {
            Value::Table(table) => Ok(Self(table)),
            _ => Err(Error::runtime("call this with `:`, not `.`")),
        }
    }
}

impl FromLua for Who {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        let id = match value {
            Value::Table(member) => member.raw_get("id")?,
            other => other,
        };
        let id = whole(&id).and_then(NonZeroU64::new);
        id.map(|id| Self(ParticipantId(id)))
            .ok_or_else(|| Error::runtime("expected a member, or a member's id"))
    }
}

impl FromLua for Kind {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        let kind = whole(&value).filter(|kind| *kind >= FIRST_GAME);
        kind.map(Self).ok_or_else(|| Error::runtime(format!("a game's kind is {FIRST_GAME} to {}", u16::MAX)))
    }
}

impl FromLua for Options {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        let mut options = Self { delivery: Delivery::Reliable, except: None };
        let Some(table) = Option::<Table>::from_lua(value, lua)? else { return Ok(options) };
        table.for_each(|name: LuaString, value: Value| {
            match (&*name.as_bytes(), value) {
                (b"best_effort", Value::Boolean(true)) => options.delivery = Delivery::BestEffort,
                (b"best_effort", Value::Boolean(false)) => {}
                (b"except", value) => options.except = Some(Who::from_lua(value, lua)?.0),
                (name, _) => return Err(bad_field(name, "best_effort (a boolean) and except (a member)")),
            }
            Ok(())
        })?;
        Ok(options)
    }
}

pub(super) fn body(text: Option<LuaString>) -> Result<Bytes> {
    let Some(text) = text else { return Ok(Bytes::new()) };
    let (bytes, most) = (text.as_bytes(), ROOM_PAYLOAD_BYTES);
    if bytes.len() > most {
        return Err(Error::runtime(format!("the body has {} bytes, over the limit of {most}", bytes.len())));
    }
    Ok(Bytes::copy_from_slice(&bytes))
}

pub(super) fn relabel(mut label: Label, changes: &Table) -> Result<Label> {
    changes.for_each(|name: LuaString, value: Value| {
        match (&*name.as_bytes(), value) {
            (b"map", Value::String(map)) => label.map = map.to_str()?.to_owned(),
            (b"mode", Value::String(mode)) => label.mode = mode.to_str()?.to_owned(),
            (b"open", Value::Boolean(open)) => label.open = open,
            (b"capacity", value) => label.capacity = whole(&value).unwrap_or(0),
            (name, _) => {
                return Err(bad_field(name, "map and mode (strings), capacity, and open (a boolean)"));
            }
        }
        Ok(())
    })?;
    label.check("").map_err(Error::runtime)?;
    Ok(label)
}

fn whole<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    let from_float = || value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64);
    value.as_i64().or_else(from_float)?.try_into().ok()
}

fn bad_field(name: &[u8], known: &str) -> Error {
    Error::runtime(format!(
        "`{}` is unknown or of the wrong type; the table may hold {known}",
        one_line(name)
    ))
}
