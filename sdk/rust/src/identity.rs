use curve25519_dalek::MontgomeryPoint;
use muster_shared::{PeerKey, Secret};

/// A peer's static X25519 key pair. A ticket is good only together with it.
#[derive(Clone, Debug)]
pub struct Identity {
    secret: Secret,
    public: PeerKey,
}

impl Identity {
    /// A fresh key pair.
    #[expect(
        clippy::disallowed_methods,
        reason = "the drivers' way to get one; `node` is handed its identity"
    )]
    pub fn generate() -> Self {
        Self::from_secret(*Secret::random(&mut rand::rng()).as_bytes())
    }

    /// The key pair with this private key.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        let public = PeerKey::from_bytes(MontgomeryPoint::mul_base_clamped(secret).to_bytes());
        Self { secret: Secret::from_bytes(secret), public }
    }

    /// What a backend gives as `client_key` when it asks to join on this player's behalf.
    pub fn public_key(&self) -> PeerKey {
        self.public
    }

    pub(crate) fn secret(&self) -> &[u8; 32] {
        self.secret.as_bytes()
    }
}
