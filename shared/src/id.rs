//! Ids. None is a credential, and none stands for a player or a game entity.

use rand::CryptoRng;
use ring::digest::{SHA256, digest};

/// One of the mediator's 256 partitions. All of a session lives in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Shard(pub u8);

impl Shard {
    /// How many shards there are, whatever the number of workers.
    pub const COUNT: usize = 256;
}

public_bytes!(
    /// A game and an environment, such as `demo/dev`.
    TenantId,
    16
);
public_bytes!(
    /// A listed match.
    SessionId,
    16
);
public_bytes!(
    /// One client's try at one listing. Its first byte is its shard.
    AttemptId,
    16
);
public_bytes!(
    /// Names a capability in a datagram. Its first byte is its shard.
    CapabilityId,
    16
);
public_bytes!(
    /// A player's pseudonym: stable within a tenant, so that a host can ban by it.
    Subject,
    16
);
public_bytes!(
    /// Names a ticket signing key.
    KeyId,
    4
);
public_bytes!(
    /// One life of an owner of one-time credentials: a mediator, or a session's host.
    Epoch,
    8
);

impl TenantId {
    /// The id of the tenant with this name, whatever its letter case.
    pub fn of(name: &str) -> Self {
        Self(hash_prefix(name.trim().to_ascii_lowercase().as_bytes()))
    }
}

pub(crate) fn hash_prefix<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let hash = digest(&SHA256, bytes);
    std::array::from_fn(|index| hash.as_ref()[index])
}

macro_rules! sharded {
    ($($name:ident),*) => {$(
        impl $name {
            /// Draws a fresh id that belongs to `shard`.
            pub fn random_in(shard: Shard, rng: &mut impl CryptoRng) -> Self {
                let mut id = Self::random(rng);
                id.0[0] = shard.0;
                id
            }

            /// The shard that owns this id.
            pub const fn shard(&self) -> Shard {
                Shard(self.0[0])
            }
        }
    )*};
}

sharded!(AttemptId, CapabilityId);
