//! Rooms.

pub(crate) mod login;
mod registry;

pub(crate) use self::login::Applicant;

#[derive(Default)]
pub(crate) struct Rooms {
    pub(crate) registry: registry::Registry,
}
