//! As much of a TURN client (RFC 8656) as it takes to bind a channel, with long-term credentials.

use std::{
    io::ErrorKind,
    net::{SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use bytecodec::{DecodeExt, EncodeExt};
use muster_load::service::DEADLINE;
use stun_codec::{
    Message, MessageClass, MessageDecoder, MessageEncoder, Method, TransactionId,
    rfc5389::attributes::{ErrorCode, MessageIntegrity, Nonce, Realm, Username},
    rfc5766::{
        attributes::{ChannelNumber, RequestedTransport, XorPeerAddress, XorRelayAddress},
        methods::{ALLOCATE, CHANNEL_BIND},
    },
};

use self::attribute::Attribute;

const UDP: u8 = 17;
const CHANNEL: u16 = 0x4000;
const RESEND: Duration = Duration::from_millis(200);
/// The length of a ChannelData message's header.
pub(super) const HEADER_BYTES: usize = 4;

#[allow(unreachable_pub, reason = "the macro declares its types public")]
mod attribute {
    use super::*;

    stun_codec::define_attribute_enums!(
        Attribute,
        Decoder,
        Encoder,
        [
            ChannelNumber,
            ErrorCode,
            MessageIntegrity,
            Nonce,
            Realm,
            RequestedTransport,
            Username,
            XorPeerAddress,
            XorRelayAddress
        ]
    );
}

pub(super) struct Account {
    pub(super) user: &'static str,
    pub(super) password: String,
}

/// What goes before `payload_bytes` sent on the channel that [`Client::bind_channel`] bound.
pub(super) fn header(payload_bytes: u16) -> [u8; HEADER_BYTES] {
    (u32::from(CHANNEL) << 16 | u32::from(payload_bytes)).to_be_bytes()
}

pub(super) struct Client<'a> {
    socket: &'a UdpSocket,
    server: SocketAddr,
    account: &'a Account,
    challenge: Option<(Realm, Nonce)>,
}

impl<'a> Client<'a> {
    pub(super) fn new(socket: &'a UdpSocket, server: SocketAddr, account: &'a Account) -> Self {
        Self { socket, server, account, challenge: None }
    }

    /// Returns the relayed address.
    pub(super) fn allocate(&mut self) -> Result<SocketAddr> {
        let answer =
            self.call(ALLOCATE, &[RequestedTransport::new(UDP).into()]).context("Allocate failed")?;
        Ok(answer.get_attribute::<XorRelayAddress>().context("Allocate gave no relayed address")?.address())
    }

    pub(super) fn bind_channel(&mut self, peer: SocketAddr) -> Result<()> {
        let attributes = [ChannelNumber::new(CHANNEL)?.into(), XorPeerAddress::new(peer).into()];
        self.call(CHANNEL_BIND, &attributes).map(drop).context("ChannelBind failed")
    }

    /// A refusal that brings a nonce is answered once: the first request has none, and one can go stale.
    fn call(&mut self, method: Method, attributes: &[Attribute]) -> Result<Message<Attribute>> {
        let mut answer = self.exchange(self.request(method, attributes)?)?;
        if let (MessageClass::ErrorResponse, Some(realm), Some(nonce)) =
            (answer.class(), answer.get_attribute::<Realm>(), answer.get_attribute::<Nonce>())
        {
            self.challenge = Some((realm.clone(), nonce.clone()));
            answer = self.exchange(self.request(method, attributes)?)?;
        }
        match answer.get_attribute::<ErrorCode>() {
            Some(error) => bail!("the server answered {} {:?}", error.code(), error.reason_phrase()),
            None => Ok(answer),
        }
    }

    fn request(&self, method: Method, attributes: &[Attribute]) -> Result<Message<Attribute>> {
        let mut request = Message::new(MessageClass::Request, method, TransactionId::new(rand::random()));
        attributes.iter().for_each(|attribute| request.add_attribute(attribute.clone()));
        if let Some((realm, nonce)) = &self.challenge {
            let user = Username::new(self.account.user.to_owned())?;
            request.add_attribute(user.clone());
            request.add_attribute(realm.clone());
            request.add_attribute(nonce.clone());
            let proof =
                MessageIntegrity::new_long_term_credential(&request, &user, realm, &self.account.password)?;
            request.add_attribute(proof);
        }
        Ok(request)
    }

    fn exchange(&self, request: Message<Attribute>) -> Result<Message<Attribute>> {
        let (id, deadline) = (request.transaction_id(), Instant::now() + DEADLINE);
        let (request, mut buffer) = (MessageEncoder::new().encode_into_bytes(request)?, [0; 2048]);
        self.socket.set_read_timeout(Some(RESEND))?;
        self.socket.send_to(&request, self.server)?;
        while Instant::now() < deadline {
            match self.socket.recv(&mut buffer) {
                Ok(length) => match MessageDecoder::<Attribute>::new().decode_from_bytes(&buffer[..length]) {
                    Ok(Ok(answer)) if answer.transaction_id() == id => return Ok(answer),
                    _ => {}
                },
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    self.socket.send_to(&request, self.server)?;
                }
                Err(error) => return Err(error.into()),
            }
        }
        bail!("the server did not answer within {DEADLINE:?}")
    }
}
