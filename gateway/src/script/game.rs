//! One room's run of a script.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use mlua::{Error, Lua, LuaString, Table, Value};
use muster_shared::{Outcome, room::Person};

use super::{
    program::{Hooks, Instance, Script},
    room::{Room, person},
    sandbox::Fault,
};
use crate::engine::logic::{Admission, Call, Debt, Effect, Failure, Logic, Member, Message, Reply, Stage};

const REASON_BYTES: usize = 200;

pub(super) struct Game {
    script: Arc<Script>,
    /// Started by the first hook, so that even the script's top level runs on the room's own task.
    running: Option<(Room, Instance)>,
}

impl Game {
    pub(super) fn new(script: Arc<Script>) -> Self {
        Self { script, running: None }
    }

    /// Runs `work` under the limits. Its effects reach the stage only if it succeeds.
    fn run<T>(
        &mut self,
        stage: &mut Stage<'_>,
        hook: &str,
        work: impl FnOnce(&Lua, &Hooks, &Room) -> mlua::Result<T>,
    ) -> Result<T, Failure> {
        self.try_run(stage, work).map_err(|Fault { failure, why }| {
            self.script.journal.failed(stage.id, hook, failure, &why);
            failure
        })
    }

    fn try_run<T>(
        &mut self,
        stage: &mut Stage<'_>,
        work: impl FnOnce(&Lua, &Hooks, &Room) -> mlua::Result<T>,
    ) -> Result<T, Fault> {
        let (room, Instance { sandbox, hooks, .. }) = match &mut self.running {
            Some(running) => running,
            none => none.insert(start(&self.script, stage)?),
        };
        let (result, took) = sandbox.run(|lua| {
            room.show(lua, stage)?;
            work(lua, hooks, room)
        });
        self.script.journal.ran(took);
        match result {
            Ok(_) => stage.effects.extend(room.take_effects()),
            Err(_) => room.discard_effects(),
        }
        result
    }
}

fn start(script: &Script, stage: &Stage<'_>) -> Result<(Room, Instance), Fault> {
    let instance = script.start(Some(stage.id))?;
    let Instance { sandbox, json, .. } = &instance;
    Ok((Room::new(&sandbox.lua, sandbox.meter.clone(), json.clone(), stage)?, instance))
}

impl Logic for Game {
    fn create(&mut self, stage: &mut Stage<'_>, by: &Person) -> Result<Admission, Failure> {
        self.run(stage, "create", |lua, hooks, room| match &hooks.create {
            Some(hook) => admission(hook.call((&room.table, person(lua, by)?))?),
            None => Ok(Admission::Accept),
        })
    }

    fn join(&mut self, stage: &mut Stage<'_>, member: &Member) -> Result<Admission, Failure> {
        self.run(stage, "join", |lua, hooks, room| {
            let Some(hook) = &hooks.join else { return Ok(Admission::Accept) };
            let verdict = hook.call((&room.table, room.member(lua, member)?)).and_then(admission);
            if !matches!(verdict, Ok(Admission::Accept)) {
                room.forget(member)?;
            }
            verdict
        })
    }

    fn ready(&mut self, stage: &mut Stage<'_>, member: &Member) -> Result<(), Failure> {
        self.run(stage, "ready", |lua, hooks, room| {
            hooks.ready.as_ref().map_or(Ok(()), |hook| hook.call((&room.table, room.member(lua, member)?)))
        })
    }

    fn leave(&mut self, stage: &mut Stage<'_>, member: &Member, why: Outcome) -> Result<(), Failure> {
        self.run(stage, "leave", |lua, hooks, room| {
            let table = room.member(lua, member)?;
            room.forget(member)?;
            hooks.leave.as_ref().map_or(Ok(()), |hook| hook.call((&room.table, table, why.as_str())))
        })
    }

    fn message(&mut self, stage: &mut Stage<'_>, from: &Member, message: &Message) -> Result<bool, Failure> {
        if self.running.as_ref().is_some_and(|(_, instance)| instance.hooks.message.is_none()) {
            return Ok(true);
        }
        self.run(stage, "message", |lua, hooks, room| {
            let Some(hook) = &hooks.message else { return Ok(true) };
            let verdict: Value =
                hook.call((&room.table, room.member(lua, from)?, message_table(lua, message)?))?;
            Ok(verdict == Value::Boolean(true))
        })
    }

    fn rpc(&mut self, stage: &mut Stage<'_>, from: &Member, call: &Call) -> Result<(), Failure> {
        let is_handled = self.run(stage, "rpc", |lua, hooks, room| {
            let Some(hook) = &hooks.rpc else { return Ok(false) };
            hook.call((&room.table, room.member(lua, from)?, room.call(lua, call)?)).map(|()| true)
        })?;
        if !is_handled {
            let result = Err(Bytes::from_static(b"this game takes no calls"));
            stage.effects.push(Effect::Answer { call: call.number, result });
        }
        Ok(())
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.script.tick
    }

    fn tick(&mut self, stage: &mut Stage<'_>, elapsed: Duration) -> Result<(), Failure> {
        self.run(stage, "tick", |_, hooks, room| {
            hooks.tick.as_ref().map_or(Ok(()), |hook| hook.call((&room.table, elapsed.as_secs_f64())))
        })
    }

    fn backend(&mut self, stage: &mut Stage<'_>, question: u64, reply: Reply) -> Result<(), Failure> {
        self.run(stage, "backend", |lua, _, room| {
            room.take_callback(question).map_or(Ok(()), |callback| callback.call(reply_table(lua, reply)?))
        })
    }

    fn debt(&self) -> Option<Debt> {
        self.running.as_ref().map(|(_, instance)| instance.sandbox.meter.debt())
    }
}

/// Only `true` admits, so that a path which returns nothing lets nobody in.
fn admission((verdict, why): (Value, Value)) -> mlua::Result<Admission> {
    match verdict {
        Value::Boolean(true) => Ok(Admission::Accept),
        Value::Boolean(false) => Ok(Admission::Refuse(reason(why.as_string()))),
        other => Err(Error::runtime(format!(
            "the hook returned {}; return true to admit, or false and a reason to refuse",
            other.type_name()
        ))),
    }
}

/// The start of a script's text for a player.
pub(super) fn reason(text: Option<&LuaString>) -> String {
    let Some(bytes) = text.map(LuaString::as_bytes) else { return String::new() };
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(REASON_BYTES + 4)]);
    text[..text.floor_char_boundary(REASON_BYTES)].to_owned()
}

fn message_table(lua: &Lua, message: &Message) -> mlua::Result<Table> {
    let table = lua.create_table_with_capacity(0, 3)?;
    table.raw_set("kind", message.kind)?;
    table.raw_set("body", lua.create_string(&message.body)?)?;
    table.raw_set("to", message.to.map(|to| to.0.get()))?;
    Ok(table)
}

fn reply_table(lua: &Lua, reply: Reply) -> mlua::Result<Table> {
    let table = lua.create_table_from([("ok", matches!(reply, Ok((200..300, _))))])?;
    match reply {
        Ok((status, body)) => {
            table.raw_set("status", status)?;
            table.raw_set("body", lua.create_string(body)?)?;
        }
        Err(why) => table.raw_set("error", why)?,
    }
    Ok(table)
}
