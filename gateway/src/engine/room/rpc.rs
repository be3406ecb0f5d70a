//! Calls to game logic, each of which gets one answer.

use bytes::Bytes;
use muster_shared::{
    Outcome,
    limits::{OPEN_RPCS, ROOM_PAYLOAD_BYTES, ROOM_TEXT_BYTES},
    room::FromGateway,
};

use super::Room;
use crate::engine::{
    calls::OpenCall,
    host::{Host, Line},
    logic::Call,
    seats::Phase,
};

/// An answer that the gateway gives in the game logic's place.
pub(super) fn error(id: u64, outcome: Outcome, detail: &str) -> FromGateway {
    FromGateway::RpcResponse { id, result: Err(format!("{outcome}: {detail}").into()) }
}

impl<H: Host> Room<H> {
    pub(super) fn call(&mut self, place: usize, line: &H::Line, id: u64, method: String, payload: Bytes) {
        if method.len() > ROOM_TEXT_BYTES {
            return line.tell(&error(
                id,
                Outcome::TooLarge,
                &format!("a method may have {ROOM_TEXT_BYTES} bytes"),
            ));
        }
        let (caller, deadline) = (self.seats.members()[place].id, self.host.now() + self.rules.rpc_timeout);
        let Some(number) = self.calls.open(OpenCall { caller, id, deadline }) else {
            let detail = format!("{OPEN_RPCS} calls are open already; wait for an answer");
            return line.tell(&error(id, Outcome::RateLimited, &detail));
        };
        let call = Call { number, method, payload };
        let ran = self.hook(|logic, stage| {
            let members = stage.members;
            logic.rpc(stage, &members[place], &call)
        });
        match ran {
            None => self.fail(number, Outcome::NotFound, "this game has no logic to call"),
            Some(Err(_)) => self.fail(number, Outcome::Unavailable, "the game logic failed"),
            Some(Ok(())) => {}
        }
        self.settle();
    }

    pub(super) fn answer(&mut self, number: u64, result: Result<Bytes, Bytes>) {
        let (Ok(payload) | Err(payload)) = &result;
        if payload.len() > ROOM_PAYLOAD_BYTES {
            self.fail(number, Outcome::TooLarge, "the game logic's answer does not fit an envelope");
        } else if let Some(call) = self.calls.take(number) {
            self.reply(&call, &FromGateway::RpcResponse { id: call.id, result });
        }
    }

    pub(super) fn fail_calls_of(&mut self, place: usize) {
        for call in self.calls.take_all_of(self.seats.members()[place].id) {
            self.fail_call(&call, Outcome::Closed, "you left the room before the answer");
        }
    }

    pub(super) fn fail_call(&self, call: &OpenCall, outcome: Outcome, detail: &str) {
        self.reply(call, &error(call.id, outcome, detail));
    }

    fn fail(&mut self, number: u64, outcome: Outcome, detail: &str) {
        if let Some(call) = self.calls.take(number) {
            self.fail_call(&call, outcome, detail);
        }
    }

    fn reply(&self, call: &OpenCall, answer: &FromGateway) {
        if let Some(line) = self.seats.line_of(call.caller, Phase::Loading) {
            line.tell(answer);
        }
    }
}
