//! The join ticket: the API's signed word that one player may take one seat in one room.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::SIGNATURE_LENGTH;

use super::{TicketError, TicketKey, TicketSigner, VERSION, check_signature};
use crate::{
    Epoch, KeyId, Subject, TenantId, Timestamp, Token,
    room::{JOIN_TICKET_PREFIX, RoomId},
    wire::{Malformed, Reader},
};

const KIND_ROOM: u8 = 2;
const ROOM_TICKET_LEN: usize = 160;

public_bytes!(
    /// Tells one join ticket from another. It is no credential.
    TicketId,
    16
);
public_bytes!(
    /// A dedicated server.
    ServerId,
    16
);

impl ServerId {
    /// What the ticket for a gateway's room names in place of a server.
    pub const GATEWAY: Self = Self([0; 16]);
}

/// What a join ticket says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoomClaims {
    /// The room's tenant.
    pub tenant: TenantId,
    /// The ticket, which is spent by admitting it.
    pub id: TicketId,
    /// Where the room is.
    pub audience: ServerId,
    /// The server's registration, or the gateway's life, that the ticket was issued under.
    pub epoch: Epoch,
    /// The room.
    pub room: RoomId,
    /// How many seats it has; zero for a gateway, which counts its own.
    pub capacity: u16,
    /// The player's pseudonym.
    pub subject: Subject,
    /// The first moment at which the ticket is void.
    pub expires_at: Timestamp,
}

impl TicketSigner {
    /// Writes and signs a join ticket.
    pub fn sign_room(&self, claims: &RoomClaims) -> Token {
        let mut bytes = [
            &[VERSION, KIND_ROOM][..],
            self.id.as_bytes(),
            claims.tenant.as_bytes(),
            claims.id.as_bytes(),
            claims.audience.as_bytes(),
            claims.epoch.as_bytes(),
            &claims.room.0.to_be_bytes(),
            &claims.capacity.to_be_bytes(),
            claims.subject.as_bytes(),
            &claims.expires_at.0.to_be_bytes(),
        ]
        .concat();
        bytes.extend_from_slice(self.key.sign(&bytes).as_ref());
        Token::new(format!("{JOIN_TICKET_PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }
}

impl RoomClaims {
    /// The claims of a ticket that one of `keys` signed, whomever it is for and whenever it ends.
    pub(super) fn authentic(text: &str, keys: &[TicketKey]) -> Result<Self, TicketError> {
        let encoded = text.trim().strip_prefix(JOIN_TICKET_PREFIX).ok_or(Malformed)?;
        let mut bytes = [0; ROOM_TICKET_LEN];
        if BASE64_URL_SAFE_NO_PAD.decode_slice(encoded, &mut bytes) != Ok(ROOM_TICKET_LEN) {
            return Err(TicketError::Malformed);
        }
        let (signed, signature) = bytes.split_last_chunk::<SIGNATURE_LENGTH>().ok_or(Malformed)?;
        let (key_id, claims) = parse(signed)?;
        check_signature(keys, key_id, signed, signature)?;
        Ok(claims)
    }
}

fn parse(signed: &[u8]) -> Result<(KeyId, RoomClaims), Malformed> {
    let mut reader = Reader::new(signed);
    if reader.array()? != [VERSION, KIND_ROOM] {
        return Err(Malformed);
    }
    let key_id = KeyId::from_bytes(reader.array()?);
    let claims = RoomClaims {
        tenant: TenantId::from_bytes(reader.array()?),
        id: TicketId(reader.array()?),
        audience: ServerId(reader.array()?),
        epoch: Epoch::from_bytes(reader.array()?),
        room: RoomId(reader.u64()?),
        capacity: u16::from_be_bytes(reader.array()?),
        subject: Subject::from_bytes(reader.array()?),
        expires_at: Timestamp(reader.u64()?),
    };
    Ok((key_id, claims))
}
