//! What a studio is promised of the whole service: the backend guide works, and the records keep secrets.

mod guarantees;
mod guide;
mod privacy;
mod receiver;
mod tap;
