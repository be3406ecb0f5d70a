//! What a script can do to its room. Each method only queues an effect.

use std::sync::Arc;

use bytes::Bytes;
use mlua::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, LuaString, Result, Table, Value};

use super::{
    Desk,
    arguments::{Kind, Options, This, Who, body, relabel},
};
use crate::{
    engine::logic::{Audience, Effect},
    script::{backend::clean_path, game::reason},
};

/// Carrying effects out is not metered, and one broadcast is work for every member.
const EFFECTS_PER_HOOK: usize = 4096;
/// More than an effect takes besides its body.
const EFFECT_BYTES: usize = 512;
const OPEN_BACKEND_CALLS: usize = 32;

type Text = Option<LuaString>;

pub(super) fn install(lua: &Lua, room: &Table, desk: &Arc<Desk>) -> Result<()> {
    let methods = Methods { lua, object: room, desk };
    methods.add("member", |desk, _, (_, id): (This, Value)| desk.members.raw_get::<Value>(id))?;
    methods.add("send", |desk, lua, (_, to, kind, text, options): (This, Who, Kind, Text, Options)| {
        if options.except.is_some() {
            return Err(Error::runtime("`except` is only for a broadcast"));
        }
        desk.send(lua, Audience::One(to.0), kind, text, &options)
    })?;
    methods.add("broadcast", |desk, lua, (_, kind, text, options): (This, Kind, Text, Options)| {
        desk.send(lua, Audience::AllBut(options.except), kind, text, &options)
    })?;
    methods.add("kick", |desk, lua, (_, who, why): (This, Who, Text)| {
        desk.queue(lua, 0, Effect::Kick(who.0, reason(why.as_ref())))
    })?;
    methods.add("close", |desk, lua, (_, why): (This, Text)| {
        desk.queue(lua, 0, Effect::Close(reason(why.as_ref())))
    })?;
    methods.add("set_label", |desk, lua, (This(room), changes): (This, Table)| {
        let current = desk.papers.lock().label.clone().unwrap_or_default();
        let label = relabel(current, &changes)?;
        desk.queue(lua, 0, Effect::Relabel(label.clone()))?;
        desk.show_label(lua, &room, &label)
    })?;
    methods.add(
        "backend",
        |desk, lua, (_, path, data, callback): (This, LuaString, Value, Option<Function>)| {
            desk.ask(lua, clean_path(&path.as_bytes()).map_err(Error::runtime)?, &data, callback)
        },
    )
}

pub(super) fn install_answers(lua: &Lua, object: &Table, desk: &Arc<Desk>, call: u64) -> Result<()> {
    let methods = Methods { lua, object, desk };
    [("answer", true), ("fail", false)].into_iter().try_for_each(|(name, is_ok)| {
        methods.add(name, move |desk, lua, (_, text): (This, Text)| {
            let payload = body(text)?;
            let bytes = payload.len();
            desk.queue(
                lua,
                bytes,
                Effect::Answer { call, result: if is_ok { Ok(payload) } else { Err(payload) } },
            )
        })
    })
}

struct Methods<'a> {
    lua: &'a Lua,
    object: &'a Table,
    desk: &'a Arc<Desk>,
}

impl Methods<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        method: impl Fn(&Desk, &Lua, A) -> Result<R> + Send + 'static,
    ) -> Result<()> {
        let desk = self.desk.clone();
        self.object
            .raw_set(name, self.lua.create_function(move |lua, arguments| method(&desk, lua, arguments))?)
    }
}

impl Desk {
    fn send(&self, lua: &Lua, to: Audience, Kind(kind): Kind, text: Text, options: &Options) -> Result<()> {
        let body = body(text)?;
        self.queue(lua, body.len(), Effect::Send { to, kind, body, delivery: options.delivery })
    }

    fn ask(&self, lua: &Lua, path: &str, data: &Value, callback: Option<Function>) -> Result<()> {
        let data = self.json.encode(lua, data)?;
        let callback = callback.map_or_else(|| lua.create_function(|_, ()| Ok(())), Ok)?;
        let (question, body) = {
            let mut papers = self.papers.lock();
            if papers.callbacks.len() >= OPEN_BACKEND_CALLS {
                return Err(Error::runtime(format!(
                    "the room has {OPEN_BACKEND_CALLS} backend calls open already"
                )));
            }
            papers.questions += 1;
            (papers.questions, Bytes::from(format!(r#"{{"room":"{}","body":{data}}}"#, papers.room)))
        };
        self.queue(lua, body.len(), Effect::AskBackend { question, path: path.into(), body })?;
        self.papers.lock().callbacks.insert(question, callback);
        Ok(())
    }

    fn queue(&self, lua: &Lua, body_bytes: usize, effect: Effect) -> Result<()> {
        if self.papers.lock().effects.len() >= EFFECTS_PER_HOOK {
            return Err(self
                .meter
                .exhaust(lua, &format!("one hook asked for over {EFFECTS_PER_HOOK} actions")));
        }
        self.meter.hold(lua, EFFECT_BYTES + body_bytes)?;
        self.papers.lock().effects.push(effect);
        Ok(())
    }
}
