//! The numbers of envelopes. A number, once released, never changes.

/// A member's opaque state, for the rest of the room.
pub const POSITION: u16 = 1;
/// Another member's `POSITION`.
pub const PEER_POSITION: u16 = 2;
/// A call to the room's game logic.
pub const RPC_REQUEST: u16 = 3;
/// The one answer to a call.
pub const RPC_RESPONSE: u16 = 4;
/// The first envelope on an encrypted transport.
pub const AUTH: u16 = 5;
/// The one answer to `AUTH`.
pub const AUTH_RESULT: u16 = 6;
/// Creates or joins a room by name.
pub const ROOM_CREATE: u16 = 21;
/// Joins a room by id.
pub const ROOM_JOIN: u16 = 22;
/// A seat is taken.
pub const ROOM_JOINED: u16 = 23;
/// A seat is given up.
pub const ROOM_LEAVE: u16 = 24;
/// Starts the room's traffic.
pub const ROOM_MAP_READY: u16 = 25;
/// A request had no effect.
pub const ROOM_REFUSED: u16 = 256;
/// The member's own id and reconnect token.
pub const SEAT: u16 = 257;
/// Another member is present.
pub const PEER_JOINED: u16 = 258;
/// Another member has gone for good.
pub const PEER_LEFT: u16 = 259;
/// Another member's connection is lost.
pub const PEER_AWAY: u16 = 260;
/// Another member has reconnected.
pub const PEER_BACK: u16 = 261;
/// `ROOM_CREATE` with a label.
pub const ROOM_OPEN: u16 = 262;
/// The room's label.
pub const ROOM_LABEL: u16 = 263;
/// A game message, with its audience and delivery.
pub const SEND: u16 = 264;
/// Another member's game message.
pub const MESSAGE: u16 = 265;
/// Asks for a `PONG`.
pub const PING: u16 = 266;
/// Answers a `PING`.
pub const PONG: u16 = 267;
/// Why the gateway is about to close the connection.
pub const CLOSE: u16 = 268;
/// The first envelope on ENet.
pub const RUDP_JOIN: u16 = 269;
/// Accepts a `RUDP_JOIN`.
pub const RUDP_JOIN_OK: u16 = 270;
/// Refuses a `RUDP_JOIN`.
pub const RUDP_JOIN_REFUSED: u16 = 271;
/// This kind and all above it are the game's own.
pub const FIRST_GAME: u16 = 1024;
